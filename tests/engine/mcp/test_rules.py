"""Rules on the tools of a real MCP server."""

from atende_engine.rules.rule import NewRule
from tests.standins.replies import plan


def transfer(value):
    return "banco.transferir", {"para": "Bia", "valor": value}


async def add_rule(business, **fields):
    await business.engine.runs.rules.create(business.customer, NewRule(name="r", **fields))


async def test_a_refused_call_never_reaches_the_server(business, bank):
    await add_rule(business, action="banco.transferir", when="params.valor > 200", then="refuse")
    results = [await business.run_plan(transfer(value)) for value in (200, 200.01, 201)]
    assert [result.error_code for result in results] == [None, "refused_by_rule", "refused_by_rule"]
    assert bank.transfers == [{"para": "Bia", "valor": 200}]


async def test_a_rule_on_a_read_knows_who_asks(business, bank):
    await add_rule(business, action="banco.saldo", when="user.phone == null", then="refuse")
    for phone, code in ((None, "refused_by_rule"), ("+5511987654321", None)):
        result = await business.run_plan(("banco.saldo", {}), on_behalf_of={"ref": "usr_ana", "phone": phone})
        assert result.error_code == code
    assert len(bank.calls) == 1


async def test_allow_does_not_let_a_model_send_a_failed_effect_again(business, bank):
    await add_rule(business, action="banco.transferir", then="allow")
    business.model.script(plan(transfer(5000)), plan(transfer(5000)))
    result = await business.run("Transfira 5000 para a Bia")
    assert (result.interrupted, len(bank.transfers)) == (True, 1)
