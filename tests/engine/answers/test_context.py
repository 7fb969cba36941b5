from datetime import UTC, datetime

import pytest

from atende_engine.answers.checks import faults
from atende_engine.answers.evidence import Evidence, Words

NOW = datetime(2026, 3, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("said", "texts", "passes"),
    [
        ("mostra meus pedidos", [], True),
        ("cancela o 1002", [], False),
        ("marca pra quinta", [], False),
        ("pode", ["Quer que eu cancele?"], False),
    ],
)
def test_a_bare_done_after_a_read_passes_only_if_no_deed_was_spoken_of(said, texts, passes):
    evidence = Evidence(NOW, "pt", said=[Words(said, NOW)], texts=texts, results=['loja.pedidos {"numero": 1002}'])

    assert (not faults("Pronto!", evidence, hands_off=False)) is passes


@pytest.mark.parametrize(
    ("text", "passes"), [("Temos 50 modelos.", False), ("Banho 50 e tosa 90", True), ("O plano sai 50 mensais", True)]
)
def test_a_count_of_things_is_no_price(text, passes):
    assert (not faults("Custa R$ 50,00.", Evidence(NOW, "pt", texts=[text]), hands_off=False)) is passes


@pytest.mark.parametrize(
    ("message", "passes"), [("O plano inclui dentista e exclui estética.", True), ("Incluí o seu dependente.", False)]
)
def test_an_accent_tells_a_deed_from_a_description(message, passes):
    assert (not faults(message, Evidence(NOW, "pt"), hands_off=False)) is passes


@pytest.mark.parametrize(
    ("message", "passes"),
    [("Sim, está aberta.", True), ("Ele continua aberto.", True), ("O seu chamado está aberto.", False)],
)
def test_being_open_is_a_deed_only_of_something_that_had_to_be_opened(message, passes):
    assert (not faults(message, Evidence(NOW, "pt"), hands_off=False)) is passes


@pytest.mark.parametrize(("price", "passes"), [("49,90", True), ("49 ⁹⁰", True), ("4990", False), ("90,00", False)])
def test_raised_digits_are_a_prices_cents(price, passes):
    assert (not faults(f"Custa R$ {price}.", Evidence(NOW, "pt", texts=["Por R$ 49 ⁹⁰"]), hands_off=False)) is passes
