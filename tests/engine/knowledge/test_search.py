from unittest.mock import Mock

import pytest

from atende_engine.core.words import words
from atende_engine.knowledge import search
from atende_engine.knowledge.documents import DocumentChange
from atende_engine.knowledge.search import SearchIndex

SHOP = {
    "Animais": "Cães e gatos são bem-vindos nas nossas unidades.",
    "Reembolso": "Devolvemos os valores pagos em até sete dias após a desistência.",
    "Estacionamento": "Há garagem gratuita para veículos dos clientes.",
    "Pagamento": "O boleto vence todo dia dez, e o cliente pode usar o Pix.",
    "Entrega": "O motoboy vai levar o pedido de volta se ninguém atender.",
    "Senha": "Para trocar a senha, abra o aplicativo e toque em meu perfil.",
    "Shipping": "We are shipping orders to Portugal with the postal service.",
}


async def titles(index, audience, query):
    return [chunk.title for chunk in await index.search(audience, query, 5)]


async def test_a_question_finds_its_document_with_no_word_in_common(add, index, end_user):
    for title, text in SHOP.items():
        await add(title, text)
    for question, title in {
        "Posso ir com o meu cachorro?": "Animais",
        "Onde deixo o carro?": "Estacionamento",
        "Can I get my money back?": "Reembolso",
        "¿Puedo ir con mi perro?": "Animais",
    }.items():
        assert not set(words(question)) & set(words(f"{title} {SHOP[title]}"))
        assert (await titles(index, end_user, question))[0] == title


async def test_a_code_is_found_among_look_alikes(add, index, end_user):
    for code in ("XK41", "XK14", "KX41"):
        await add(code, f"O produto {code} está em estoque.")
    assert (await titles(index, end_user, "tem xk14?"))[0] == "XK14"


@pytest.mark.parametrize("written", ["KTR-{}", "KTR{}", "ktr {}", "KTR-{}-B"])
async def test_a_code_is_found_however_either_side_writes_it(add, index, end_user, written):
    for title, number in {"Mesa": 1239, "Cadeira": 1293, "Sofá": 2193}.items():
        await add(title, f"O produto {written.format(number)} está em estoque.")
    for query in ("KTR1293", "tem o ktr 1293?", "KTR-1293"):
        first, second, _ = await index.search(end_user, query, 5)
        assert (first.title, first.score > second.score + 0.15) == ("Cadeira", True)


async def test_a_code_with_marks_between_its_digits_is_found_without_them(add, index, end_user):
    for code in ("84.71-30", "84.17-30", "48.71-03"):
        await add(code, "Este produto está em estoque.")
    first, second, _ = await index.search(end_user, "847130", 5)
    assert (first.title, first.score > second.score + 0.15) == ("84.71-30", True)


async def test_unseen_text_changes_no_result_or_score(add, index, operator, end_user, other_customer):
    await add("Pagamento", SHOP["Pagamento"])
    await add("Senha", SHOP["Senha"])
    before = await index.search(end_user, "desconto no boleto", 5)
    await add("Margem", "The desconto of the boleto is at most 30%.", "internal")
    await add("Alheio", "Desconto no boleto: 5%.", owner=other_customer)
    after = await index.search(end_user, "desconto no boleto", 5)
    assert [(chunk.text, pytest.approx(chunk.score, abs=1e-3)) for chunk in before] == [
        (chunk.text, chunk.score) for chunk in after
    ]
    assert set(await titles(index, operator, "desconto no boleto")) == {"Margem", "Pagamento", "Senha"}


async def test_a_change_takes_effect_at_once_on_every_server(add, documents, db, embedder, customer, end_user):
    elsewhere = SearchIndex(db, embedder)
    document = await add("Preço", "Custa dez reais.")
    for visibility, text, seen in [
        ("public", "Custa vinte reais.", True),
        ("internal", "Custa vinte reais.", False),
        ("public", "Custa vinte reais.", True),
    ]:
        change = DocumentChange(title="Preço", text=text, visibility=visibility, expected_revision=document.revision)
        await elsewhere.search(end_user, "preço", 5)
        document = await documents.replace(customer.id, document.id, change)
        assert [chunk.text for chunk in await elsewhere.search(end_user, "preço", 5)] == ([text] if seen else [])
    await documents.delete(customer.id, document.id)
    assert await elsewhere.search(end_user, "preço", 5) == []


async def test_with_nothing_to_see_no_model_is_needed(add, db, operator, end_user):
    modelless = SearchIndex(db, embedder=None)
    assert await modelless.search(operator, "preço", 5) == []
    await add("Margem", "Trinta por cento.", "internal")
    assert await modelless.search(end_user, "margem", 5) == []


async def test_a_full_cache_drops_its_oldest_and_still_answers(add, db, embedder, operator, end_user, monkeypatch):
    monkeypatch.setattr(search, "CACHE_BYTES", 4000)
    monkeypatch.setattr(search, "Corpus", build := Mock(wraps=search.Corpus))
    index = SearchIndex(db, embedder)
    await add("Pagamento", SHOP["Pagamento"])
    for audience, builds in ((operator, 1), (end_user, 2), (operator, 3), (operator, 3)):
        assert await titles(index, audience, "boleto") == ["Pagamento"]
        assert build.call_count == builds


async def test_a_stray_word_in_common_does_not_beat_the_same_meaning(add, index, end_user):
    for title, text in SHOP.items():
        await add(title, text)
    assert "levar" in SHOP["Entrega"]
    assert (await titles(index, end_user, "Posso levar meu cachorro?"))[0] == "Animais"
