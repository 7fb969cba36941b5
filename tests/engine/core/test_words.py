import pytest

from atende_engine.core.words import language_of, terms, words


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("portuguese", "Informação informacao INFORMAÇÕES informacoes"),
        ("portuguese", "cancelar cancelamento cancelado"),
        ("portuguese", "carência carencias care\u0302ncia"),
        ("portuguese", "hospital hospitais"),
        ("portuguese", "cartão cartoes"),
        ("portuguese", "viagem viagens"),
        ("spanish", "cancelación cancelacion cancelaciones"),
        ("english", "refund refunds refunded"),
    ],
)
def test_forms_of_a_word_are_one_term(language, forms):
    *same, other = terms(words(f"{forms} boleto"), language)
    assert len(set(same)) == 1
    assert other not in same


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("O plano não cobre isso", "portuguese"),
        ("El plan no cubre los lentes", "spanish"),
        ("The plan does not cover it", "english"),
        ("Boleto", "portuguese"),
    ],
)
def test_a_text_is_stemmed_in_its_own_language(text, language):
    assert language_of(words(text)) == language
