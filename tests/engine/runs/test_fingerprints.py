import pytest

from atende_engine.runs.fingerprints import fingerprint


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ({"pedido": "A1", "valor": 300}, {"valor": 300.0, "pedido": "a1 ", "cupom": None}, True),
        ({"pedido": 7, "motivo": "veio quebrado"}, {"pedido": "7", "motivo": "produto quebrado"}, True),
        ({"data": {"pedido": 7, "Observação": "urgente"}}, {"data": {"pedido": 7}}, True),
        ({"pedido": 7, "valor": 300}, {"pedido": 7, "valor": 300.5}, False),
        ({"pedido": 7, "item": "caneca azul"}, {"pedido": 7, "item": "caneca verde"}, False),
        ({"data": {"motivo": "vacina"}}, {"data": {"motivo": "banho"}}, False),
    ],
)
def test_two_steps_ask_for_the_same_effect_if_only_their_wording_differs(one, other, is_same):
    assert (fingerprint("a", one, {}) == fingerprint("a", other, {})) == is_same
