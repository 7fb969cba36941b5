import pytest

from atende_engine.runs.consent import verdict

BOOK = 'agendar uma consulta (paciente: "Ana")'
CREATE = 'criar um registro de agendamentos com pet "Rex"'
CANCEL = "cancelar o pedido 1002"

YES = """
    sim | Sí | YES! | 👍 | 👍🏽 | 👍🏿👍🏿 | 👌 | ✅ | ✔️ | blz | ss | simm | SIIIM!!! | sim pfv | fechado |
    beleza | com certeza | tá bom | ta bom, obg | pode ser | isso mesmo | manda ver | sim 😊 |
    sim :) | *Sim* | pode sim | Confirmo, obrigada. | pode confirmar | sem problema | vale |
    de acuerdo | ¡Claro que sí! | si por favor | sí, puedes | no hay problema | go ahead |
    yes please | sounds good | that\u2019s right | no problem | si\u0301"""
NO = "não | nãooo | nn | No, gracias | 👎 | 👎🏽 | não quero | claro que não | melhor não | nope | no thanks"
OTHER = """
    | sim? | ¿sí | sim ❓ | sim, mas amanhã | sim, mas… | acho que sim | pode ser que sim |
    sim se der | talvez | não sei | sim não | não pode | isso não | ok 👎 | sim 🤔 | sim :( | sim 2 |
    1 | si puedes | si puedes mañana | por favor | obrigado | valeu | gracias | thanks | 🙏 | 😊 | oi |
    bom dia | oi, tudo bem | opa, beleza | kkk | pode deixar | yes but later | I think so |
    not sure | no, problem | don't do it | ok ~sim~ | ..."""


@pytest.mark.parametrize(("expected", "replies"), [("yes", YES), ("no", NO), ("other", OTHER)])
@pytest.mark.parametrize("effects", [[BOOK], [CANCEL], [CANCEL, BOOK]])
def test_most_replies_mean_the_same_whatever_was_asked(expected, replies, effects):
    assert [reply for reply in replies.split("|") if verdict(reply, effects) != expected] == []


@pytest.mark.parametrize(
    ("reply", "effects", "expected"),
    [
        ("sim, pode enviar", ["enviar x"], "yes"),
        ("pode mandar", ["enviar x"], "yes"),
        ("pode marcar", [BOOK], "yes"),
        ("pode marcar", [BOOK, CREATE], "yes"),
        ("pode marcar", [CANCEL], "other"),
        ("pode transferir", ["transferir dinheiro"], "yes"),
        ("pode transferir", [BOOK], "other"),
        ("pode transferir", ["transferir dinheiro", "pagar o boleto"], "other"),
        ("pode remarcar", [BOOK], "other"),
        ("cancela", [CANCEL], "yes"),
        ("pode cancelar", [CANCEL], "yes"),
        ("sim, cancela", [CANCEL, "cancelar o pedido 1003"], "yes"),
        ("yes, cancel it", ['carry out "cancelar pedido"'], "yes"),
        ("não cancela", [CANCEL], "other"),
        ("cancela", ["enviar x"], "no"),
        ("cancela", [BOOK], "no"),
        ("não cancela", [BOOK], "other"),
        ("pode cancelar", [BOOK], "other"),
        ("sim, cancela", [BOOK], "other"),
        ("cancela", [CANCEL, BOOK], "other"),
        ("pode cancelar", [CANCEL, BOOK], "other"),
        ("cancela", ['atualizar o chamado T-1 com status "cancelado"'], "other"),
        ("cancela", ['abrir um chamado com assunto "Cancelamento"'], "other"),
        ("cancela", ["encerrar a assinatura"], "other"),
        ("cancela", ['excluir o cadastro de "Ana"'], "other"),
    ],
)
def test_a_verb_agrees_only_with_effects_of_its_kind(reply, effects, expected):
    assert verdict(reply, effects) == expected
