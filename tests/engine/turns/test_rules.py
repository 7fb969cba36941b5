"""Rules at the gate, in turns and in runs of the API."""

from zoneinfo import ZoneInfo

import pytest
from babel import Locale

from atende_engine.core.errors import Conflict, Invalid
from atende_engine.knowledge.documents import NewDocument
from atende_engine.models.profile import EMBEDDED
from atende_engine.records.collections import NewCollection
from atende_engine.records.display import Display
from atende_engine.records.records import RecordChange, RecordFilter
from atende_engine.rules.messages import filled
from atende_engine.rules.rule import NewRule
from atende_engine.runs.journal import Journal
from atende_engine.storage.postgres import PostgresDatabase
from atende_engine.storage.sqlite import SqliteDatabase
from atende_engine.storage.tables import Paging
from atende_engine.turns.approvals import ApprovalDecision, ApprovalFilter
from tests.standins.replies import answer, plan, small_talk

ANA = {"on_behalf_of": {"ref": "ana", "phone": "+5511987654321"}}
SHIPPED = "Um pedido que já saiu não pode ser alterado. A devolução custa R$ 15,00."
FIELDS = {"item": {"type": "string"}, "status": {"type": "string"}, "valor": {"type": "number"}, "custo": {}}


class Shop:
    def __init__(self, front):
        self.front, self.customer, self.records = front, front.customer, front.engine.data.records

    async def rule(self, then, name=None, **fields):
        return await self.front.engine.runs.rules.create(self.customer, NewRule(name=name or then, then=then, **fields))

    async def protect_shipped(self):
        when = 'operation != "create" && before.status == "enviado"'
        await self.rule("refuse", collection="pedidos", when=when, message=SHIPPED)

    async def order(self, **data):
        """One of the person who writes to the channel."""
        await self.front.propose(creating(item="Ração"))
        await self.front.hear("sim", answer("Feito."))
        [order] = await self.orders()
        await self.change(order.id, **data)
        return order.id

    async def change(self, id, **data):
        held = await self.records.get(self.customer, "pedidos", id)
        change = RecordChange(expected_revision=held.revision, data=held.data | data, lead_id=held.lead_id)
        await self.records.replace(self.customer, "pedidos", id, change)

    async def orders(self):
        return (await self.records.page(self.customer, "pedidos", Paging(), RecordFilter())).data

    async def approve(self, *script):
        self.front.model.script(*script)
        approvals = self.front.engine.talk.approvals
        [pending] = (await approvals.page(self.customer.id, Paging(), ApprovalFilter(status="pending"))).data
        await approvals.decide(self.customer, pending.id, ApprovalDecision(approve=True))
        return [write.summary for write in pending.writes]

    async def last_steps(self):
        run = await self.front.engine.runs.api.graph(self.customer, (await self.front.runs())[0].id)
        return [(node.step.status, node.step.rule, node.step.error_code) for node in run.nodes]


def creating(**data):
    return "formFlowCrud", {"operation": "create", "collection": "pedidos", "data": data}


def cancelling(id):
    data = {"status": "cancelado"}
    return "formFlowCrud", {"operation": "update", "collection": "pedidos", "recordId": id, "data": data}


def note(text):
    return "note", {"text": text}


@pytest.fixture
async def shop(front):
    seen = ["item", "status", "valor"]
    orders = NewCollection(
        name="pedidos",
        schema={"properties": FIELDS},
        end_user_access="own",
        end_user_readable=seen,
        end_user_writable=seen,
    )
    await front.engine.data.records.collections.create(front.customer, orders)
    await front.open()
    return Shop(front)


@pytest.mark.parametrize("said", [SHIPPED, "Pronto, cancelei o seu pedido."])
async def test_a_refusal_reaches_the_person_whatever_the_model_says(front, shop, said):
    id = await shop.order(status="enviado")
    await shop.protect_shipped()

    assert await front.hear("cancele", plan(cancelling(id)), answer(said), answer(said)) == SHIPPED

    assert (await shop.last_steps())[0] == ("failed", "refuse", "refused_by_rule")
    assert (await shop.orders())[0].data["status"] == "enviado"


async def test_a_model_that_insists_is_stopped_and_the_person_hears_the_rule(front, shop):
    id = await shop.order(status="enviado")
    await shop.protect_shipped()
    reply = await front.say("cancele", *[plan(cancelling(id))] * 3)
    assert (reply["outputs"][0]["text"], reply.get("signals")) == (SHIPPED, None)


async def test_an_order_that_ships_while_the_question_waits_is_not_cancelled(front, shop):
    id = await shop.order()
    await shop.protect_shipped()
    await front.propose(cancelling(id))
    await shop.change(id, status="enviado")

    assert await front.hear("sim", answer(SHIPPED)) == SHIPPED
    assert (await shop.orders())[0].data["status"] == "enviado"


async def test_an_order_that_ships_just_before_the_commit_is_not_cancelled(business, shop, monkeypatch):
    id = await shop.order()
    await shop.protect_shipped()
    save = Journal.save

    async def ship_first(journal, run, *also):
        if any(step.took_effect for step in run.finished):
            await shop.change(id, status="enviado")
        await save(journal, run, *also)

    monkeypatch.setattr(Journal, "save", ship_first)
    result = await business.run_plan(cancelling(id))

    assert (result.error_code, result.final_answer.message) == ("refused_by_rule", SHIPPED)
    assert (await shop.orders())[0].data["status"] == "enviado"


async def test_a_collections_rule_covers_deleting_a_record_or_its_owner(business, shop):
    id = await shop.order(status="enviado")
    await shop.protect_shipped()
    for collection, record in (("Pedidos", id), ("leads", (await shop.orders())[0].lead_id)):
        step = "formFlowCrud", {"operation": "delete", "collection": collection, "recordId": record}
        assert (await business.run_plan(step)).error_code == "refused_by_rule"


async def test_a_lead_made_on_the_side_is_a_write_but_allows_nothing(business, front, shop):
    await shop.rule("allow", collection="leads")
    await front.propose(creating(item="Ração"))

    await shop.rule("confirm", collection="leads", when='operation == "create"', message="Posso guardar seus dados?")
    question = (await business.run_plan(creating(item="Ração"), **ANA)).final_answer.message
    assert question.startswith("Posso guardar seus dados?\nVou ")
    assert "Ração" in question

    await shop.rule("refuse", collection="leads", when="before == null && after.email == null")
    own = "formFlowCrud", {"operation": "update", "collection": "leads", "data": {"name": "Ana"}}
    for step in (creating(item="Ração"), own):
        assert (await business.run_plan(step, **ANA)).error_code == "refused_by_rule"


async def test_another_spelling_of_the_params_gets_past_no_rule(business, shop):
    when = 'params.operation == "list" && params.collection == "pedidos" && params.data.valor == 7'
    await shop.rule("refuse", action="formFlowCrud", when=when)
    step = "formFlowCrud", {"operation": "LIST", "collection": "Pedidos", "data": {"Valor": "7"}}
    result = await business.run_plan(step)
    assert (result.error_code, result.feasibility_analysis.warnings) == ("refused_by_rule", [])


@pytest.mark.parametrize(("reply", "notes"), [("sim", ["a", "b", "c"]), ("não", ["a"]), ("talvez", ["a"])])
async def test_a_callers_plan_pauses_for_a_rules_question(business, front, shop, reply, notes):
    await shop.rule("confirm", action="note", when='params.text == "b"', message="Anoto {params.text}?")
    paused = await business.run_plan(note("a"), note("b"), note("c"))
    assert (paused.final_answer.message, paused.steps[1].rule, front.effects) == ("Anoto b?", "confirm", ["a"])

    result = await business.answer(paused, reply)

    assert (front.effects, result.interrupted) == (notes, reply == "talvez")
    assert [step.step_number for step in result.steps] == list(range(1, len(result.steps) + 1))


async def test_an_approval_with_nobody_to_ask_is_a_refusal_that_is_not_resumed(business, front, shop):
    rule = await shop.rule("approval", action="note")
    result = await business.run_plan(note("a"), conversation_key="k", **ANA)
    await front.engine.runs.rules.delete(front.customer.id, rule.id)

    assert (await business.run(intent_id=result.intent_id)).error_code == "refused_by_rule"
    assert front.effects == []


@pytest.mark.parametrize(
    ("message", "asked"),
    [
        ("Cancelo {after.item}, de R$ {before.valor}?", "Cancelo Ração, de R$ 89,90?"),
        ("Cancelo, e perdemos {before.custo}?", "Vou atualizar"),
    ],
)
async def test_a_question_has_only_what_the_person_may_read(front, shop, message, asked):
    id = await shop.order(valor=89.9, custo="segredo")
    await shop.rule("confirm", collection="pedidos", message=message)
    question = await front.hear("cancele", plan(cancelling(id)))
    assert question.startswith(asked)
    assert "segredo" not in question


def test_a_number_after_a_currency_sign_has_its_cents_whatever_its_name():
    display = Display("pt", Locale("pt", "BR"), ZoneInfo("UTC"), "BRL")
    message = "R$ {after.n}, €{after.n} e {after.n} kg"

    assert filled(message, {"after": {"n": 489.9}}, display) == "R$ 489,90, €489,90 e 489,9 kg"


async def test_a_yes_does_not_cover_a_question_whose_figure_has_changed(front, shop):
    id = await shop.order(valor=10)
    await shop.rule("confirm", collection="pedidos", message="A multa é de {before.valor}. Cancelo?")
    await front.hear("cancele", plan(cancelling(id)))
    await shop.change(id, valor=90)
    assert await front.hear("sim") == "A multa é de 90. Cancelo?"


async def test_a_rule_added_during_a_pause_binds_and_the_persons_yes_is_no_approval(front, shop):
    await front.propose(note("a"))
    await shop.rule("approval", action="note")
    await front.say("sim")
    assert front.effects == []

    assert await shop.approve(answer("Anotado.")) == ["anotar a"]
    assert front.effects == ["a"]


async def test_each_effect_of_a_round_waits_for_whom_its_rule_names(front, shop):
    await shop.rule("allow", action="note", when='params.text == "livre"')
    await shop.rule("approval", action="note", when='params.text.startsWith("caro")')
    steps = map(note, ["livre", "comum", "caro 1", "livre", "caro 2", "outro"])

    assert await front.hear("anote", plan(*steps)) == "Acabei de anotar livre.\n\nVou anotar comum. Confirma?"
    await front.say("sim")
    assert front.effects == ["livre", "comum"]

    assert await shop.approve() == ["anotar caro 1", "anotar caro 2"]
    assert front.effects == ["livre", "comum", "caro 1", "livre", "caro 2"]


async def test_allow_does_not_waive_assisted_mode(front, shop):
    await front.operate("assisted")
    await shop.rule("allow", action="note")
    assert ((await front.say("anote", plan(note("a"))))["status"], front.effects) == ("action_required", [])


async def test_a_read_waits_for_its_yes_and_is_no_effect(business, shop):
    await shop.rule("confirm", action="echo")
    result = await business.run_plan(("echo", {"value": 1}), ("echo", {"value": 2}))
    for echoes in ([], [1]):
        assert (result.interrupted, business.echoes) == (True, echoes)
        result = await business.answer(result, "sim")
    assert [(step.status, step.summary) for step in result.steps[:2]] == [("completed", None)] * 2


async def test_documents_are_not_searched_ahead_of_a_rule_on_the_search(front, shop):
    document = NewDocument(title="Frete", text="O frete custa nove reais.", visibility="public")
    await front.engine.data.documents.create(front.customer.id, document)
    await front.hear("Quanto custa o frete?", small_talk("Olá!"))
    await shop.rule("refuse", action="ragSearch")
    await front.hear("Quanto custa o frete?", small_talk("Olá!"))
    assert ["nove reais" in prompt.user for prompt in front.model.prompts] == [True, False]


async def test_done_has_the_steps_of_this_conversation_only(front, shop):
    when = '!done.exists(s, s.action == "echo" && s.result.value == "ok")'
    await shop.rule("refuse", action="note", when=when, message="Antes preciso conferir o seu código.")
    await front.hear("confira", plan(("echo", {"value": "ok"})), answer("Certo."))

    await front.propose(note("a"))
    assert "código" in await front.hear("anote", plan(note("a")), answer(""), key="bia")


async def test_an_expression_that_fails_refuses_and_warns(business, front, shop):
    await shop.rule("confirm", action="note", when="params.text > 1", message="Anoto?")
    result = await business.run_plan(note("a"))
    assert (result.error_code, front.effects) == ("refused_by_rule", [])
    assert "Anoto" not in result.final_answer.message
    assert '"confirm"' in result.feasibility_analysis.warnings[0]


async def test_the_model_is_told_the_messages_that_concern_its_asker(front, shop):
    await shop.protect_shipped()
    await shop.rule("refuse", "interna", action="operatorEcho", message="Só a gerência.")
    assert await front.hear("Posso mudar um pedido que saiu?", small_talk(SHIPPED)) == SHIPPED
    system = front.model.prompts[-1].system
    assert (SHIPPED in system, "gerência" in system, "before.status" in system) == (True, False, False)


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"action": "notte"}, r"action: unknown action 'notte' \(did you mean note"),
        ({"collection": "pedido"}, "did you mean pedidos"),
        ({"action": "respondToUser"}, "only speaks"),
        ({"action": "note", "message": "{params.texto}"}, "params has text"),
        ({"collection": "pedidos", "message": "{after.pet}"}, "after has "),
    ],
)
async def test_a_rule_must_name_what_exists(shop, fields, fault):
    with pytest.raises(Invalid, match=fault):
        await shop.rule("refuse", **fields)


async def test_two_rules_cannot_share_a_name(shop):
    await shop.rule("refuse", action="note")
    with pytest.raises(Conflict, match="another rule"):
        await shop.rule("refuse", action="echo")


async def test_done_has_params_as_their_action_understood_them(business, shop):
    when = 'done.exists(s, s.params.operation == "create" && s.params.collection == "pedidos")'
    await shop.rule("refuse", collection="pedidos", when=when)
    step = "formFlowCrud", {"operation": "Create", "collection": "PEDIDOS", "data": {"item": "Ração"}}
    result = await business.run_plan(step, step)
    assert [step.status for step in result.steps[:2]] == ["completed", "failed"]


async def test_a_small_models_answer_is_the_rules_message(business, shop):
    business.model.profile = EMBEDDED
    await shop.rule("refuse", action="note", message="Hoje não anotamos.")
    business.model.script(plan(note("a")), plan("respondToUser"))
    assert (await business.run("anote a")).final_answer.message == "Hoje não anotamos."


async def test_a_run_makes_no_query_for_rules_that_need_none(business, shop, monkeypatch):
    queries = []
    database = SqliteDatabase if not business.store else PostgresDatabase
    fetch = database.fetch

    async def counted(db, query, *args):
        queries.append(query)
        return await fetch(db, query, *args)

    async def reads_of(*tables):
        await business.run_plan(note("a"), conversation_key="k", **ANA)
        queries.clear()
        await business.run_plan(note("a"), conversation_key="k", **ANA)
        return [query for query in queries if any(f"FROM {table} " in query for table in tables)]

    monkeypatch.setattr(database, "fetch", counted)
    await shop.rule("refuse", action="note", when='params.text == "b"')
    assert await reads_of("rules", "steps") == []
    await shop.rule("refuse", "outra", action="note", when="size(done) > 9")
    assert len(await reads_of("rules", "steps")) == 1


@pytest.mark.parametrize("changed", ["record", "rule"])
async def test_an_approval_does_not_cover_a_request_whose_figure_has_changed(front, shop, changed):
    id = await shop.order(valor=250)
    rule = await shop.rule("approval", collection="pedidos", message="O estorno é de {before.valor}.")
    await front.say("cancele", plan(cancelling(id)))
    if changed == "record":
        await shop.change(id, valor=900)
    else:
        await front.engine.runs.rules.delete(front.customer.id, rule.id)
        await shop.rule("approval", collection="pedidos", message="O estorno é de 900.")

    await shop.approve(answer("Cancelei."))

    assert "status" not in (await shop.orders())[0].data
    assert (await front.history())[-1].startswith("O estorno é de 900. Preciso da aprovação")
