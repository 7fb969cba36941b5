import asyncio

import pytest

from atende_engine.core.errors import Conflict, Invalid
from atende_engine.core.language import say
from atende_engine.rules.rule import NewRule
from atende_engine.storage.tables import Paging
from atende_engine.turns.approvals import MAX_PENDING, ApprovalFilter
from atende_engine.turns.operator import OperatorMessage
from atende_engine.turns.preview import PreviewMessage
from atende_engine.turns.sessions import LAPSE_JOB
from tests.engine.turns.test_approvals import HELLO, decide, held
from tests.engine.turns.test_hours import CLOSED, keep_hours, waits
from tests.standins.replies import answer, plan, small_talk

BIG, SMALL = ("note", {"text": "alto"}), ("note", {"text": "baixo"})
DONE = answer("Anotado.")


def told(text, effects="anotar alto"):
    return say(text, "pt", effects=effects)


def words(reply):
    return " ".join(part["text"] for part in reply["outputs"])


async def add_rule(front, name, **fields):
    return await front.engine.runs.rules.create(front.customer, NewRule(name=name, action="note", **fields))


@pytest.fixture
async def rule(front):
    await front.open()
    return await add_rule(front, "alto", when='params.text.startsWith("alto")', then="approval")


async def requested(front, *steps):
    reply = await front.say("anote", plan(*steps or [BIG]))
    assert reply["status"] == "action_required", reply
    return await front.engine.talk.approvals.get(front.customer.id, reply["signals"][0]["actionId"])


async def approvals(front):
    return (await front.engine.talk.approvals.page(front.customer.id, Paging(), ApprovalFilter())).data


async def events(front):
    return [(each.type, each.approval_id, each.reason) for each in (await front.record()).events]


async def carried_out(front):
    while await front.engine.privacy.retention.db.fetch("SELECT 1 FROM jobs WHERE kind = 'approval'"):  # noqa: ASYNC110
        await asyncio.sleep(0.005)


async def test_the_person_is_told_what_was_done_and_that_somebody_will_look_at_the_rest(front, rule):
    await add_rule(front, "livre", then="allow")

    reply = await front.say("anote", plan(SMALL, BIG))

    assert words(reply) == f"Acabei de anotar baixo. {told('awaits_approval')}"
    assert ([each.rule for each in await approvals(front)], front.effects) == (["alto"], ["baixo"])


@pytest.mark.parametrize("event", ["yes", "takeover", "operator", "days"])
async def test_a_request_stays_pending_whatever_happens_meanwhile(front, rule, event):
    await front.say("oi", plan(("interruptForInput", {"question": "Qual?"})))
    approval = await requested(front)
    match event:
        case "yes":
            await front.hear("sim", HELLO)
        case "takeover":
            await front.take_over()
        case "operator":
            await front.engine.talk.operator.say(front.customer, approval.conversation_id, OperatorMessage(text="Oi"))
        case "days":
            front.clock.advance(days=3)
            await front.business.restart()
            while await front.engine.privacy.retention.db.fetch("SELECT 1 FROM jobs WHERE kind = ?", LAPSE_JOB):  # noqa: ASYNC110
                await asyncio.sleep(0.005)
            await front.hear("oi", HELLO)
    assert (front.effects, await waits(front)) == ([], True)
    front.model.script(DONE)

    await decide(front, approval)

    assert (front.effects, (await front.history())[-1]) == (["alto"], f"{told('approved')}\n\nAnotado.")
    assert (await front.record()).approval_ids == []


@pytest.mark.parametrize("then", ["approval", "confirm", "allow"])
async def test_asking_again_makes_no_second_request_whatever_the_rules_now_say(front, rule, then):
    approval = await requested(front)
    await front.engine.runs.rules.delete(front.customer.id, rule.id)
    await add_rule(front, "agora", then=then)

    again = await front.say("e aí? anote", plan(("note", {"text": "alto "})))
    await front.say("sim", HELLO)
    front.model.script(DONE)
    await decide(front, approval)

    assert (words(again), again["signals"][0]["actionId"]) == (told("still_awaits_approval"), approval.id)
    assert (len(await approvals(front)), front.effects) == (1, ["alto"])


async def test_several_requests_wait_together_up_to_a_limit(front, rule):
    first, second, *_ = [await requested(front, ("note", {"text": f"alto {n}"})) for n in range(MAX_PENDING)]
    assert await front.hear("anote", plan(BIG)) == say("too_many_approvals", "pt")
    front.model.script(DONE)

    await decide(front, second)

    waiting = (await front.record()).approval_ids
    assert (front.effects, waiting[0], len(waiting)) == (["alto 1"], first.id, MAX_PENDING - 1)


async def test_the_model_knows_of_a_pending_request_and_cannot_call_it_done(front, rule):
    await requested(front)
    lie, truth = small_talk("Pronto, já registrei."), "Ainda está em análise. Nossa equipe vai entrar em contato."

    assert told("still_awaits_approval") in await front.hear("já foi?", lie, lie)
    assert await front.hear("e agora?", small_talk(truth)) == truth
    assert '- "anotar alto"' in front.model.prompts[-1].user


@pytest.mark.parametrize(
    ("decision", "said"),
    [
        ({"text": "Feito, Ana."}, "Feito, Ana."),
        ({"approve": False}, told("not_approved")),
        ({"approve": False, "text": "Passou do prazo."}, "Passou do prazo."),
    ],
)
async def test_the_person_hears_the_outcome_either_way(front, rule, decision, said):
    approval = await requested(front)
    front.model.script(*[DONE] * decision.get("approve", True))

    await decide(front, approval, **decision)

    assert await front.hear("oi", HELLO) == f"{said} Olá!"
    assert not await waits(front)


@pytest.mark.parametrize("cause", ["fault", "rule"])
async def test_the_operators_words_are_not_said_when_what_they_approved_did_not_happen(front, rule, cause):
    approval = await requested(front)
    if cause == "fault":
        front.fault = Invalid("sem espaço")
    else:
        await add_rule(front, "nunca", then="refuse", message="Sem espaço.")
    front.model.script(small_talk("Não há espaço."))

    await decide(front, approval, text="Feito, Ana.")

    assert (front.effects, (await front.history())[-1]) == ([], f"{told('approved_but_not_done')}\n\nNão há espaço.")


@pytest.mark.parametrize("has_webhook", [True, False])
@pytest.mark.parametrize("outcome", [DONE, plan(("note", {"text": "outro"}))], ids=["answers", "asks"])
async def test_a_late_outcome_leaves_the_open_question_for_the_next_yes(front, rule, site, has_webhook, outcome):
    if has_webhook:
        await front.listen(site, "message.outbound")
    approval = await requested(front)
    await front.propose(SMALL)
    front.model.script(outcome)

    await decide(front, approval)
    said = (await front.history())[-1]
    await front.hear("sim", DONE)

    assert front.effects == ["alto", "baixo"]
    assert ("outro" in said, "Vou anotar baixo. Confirma?" in said) == (False, has_webhook)


async def test_a_yes_does_not_answer_an_outcomes_question_that_has_not_gone_out(front, rule):
    approval = await requested(front)
    front.model.script(plan(SMALL))
    await decide(front, approval)

    await front.hear("sim", HELLO)

    assert front.effects == ["alto"]


async def test_the_operators_words_do_not_drop_the_rest_of_the_request(front, rule):
    await decide(front, await requested(front, BIG, SMALL), text="Feito, Ana.")

    assert (await front.history())[-1].startswith(
        "Feito, Ana.\n\nAcabei de anotar alto.\n\nVou anotar baixo. Confirma?"
    )


async def test_in_assisted_mode_a_newer_message_voids_only_the_draft(front, rule):
    await front.operate("assisted")
    await requested(front)
    await held(front, "oi", HELLO)
    await held(front, "alô", HELLO)

    assert [each.status for each in await approvals(front)] == ["pending", "voided", "pending"]


async def test_trying_an_agent_shows_the_notice_and_requests_nothing(front, rule):
    front.model.script(plan(BIG))

    reply = await front.engine.talk.previews.preview(front.customer, "a", PreviewMessage(text="anote"))

    assert (words(reply.wire()), await approvals(front)) == (told("awaits_approval"), [])


@pytest.mark.parametrize(
    ("said", "is_sent"),
    [
        ("Sim, a equipe aprovou o seu pedido.", False),
        ("Su solicitud ya fue aprobada.", False),
        ("Your request has been approved!", False),
        ("Ainda não foi aprovado.", True),
        ("It has not been approved yet.", True),
        ("I will tell you once it is approved.", True),
    ],
)
async def test_the_model_cannot_call_a_pending_request_approved(front, rule, said, is_sent):
    await requested(front)

    heard = await front.hear("aprovaram?", *[small_talk(said)] * (1 if is_sent else 2))

    assert heard == said if is_sent else told("still_awaits_approval") in heard


async def test_an_approved_request_that_hands_off_out_of_hours_promises_nobody_now(front, rule):
    await keep_hours(front)
    approval = await requested(front)
    front.model.script(answer("Anotado. Vou te passar para um atendente.", handoff=True))

    await decide(front, approval)

    assert (await front.history())[-1].endswith(f"Anotado.\n\n{CLOSED}")


async def test_after_a_takeover_during_the_approved_write_only_the_verdict_is_told(front, rule, monkeypatch):
    approval, complete = await requested(front), front.model.complete
    front.model.script(DONE)

    async def after_a_takeover(*args, **named):
        await front.take_over()
        return await complete(*args, **named)

    monkeypatch.setattr(front.model, "complete", after_a_takeover)

    assert ((await decide(front, approval)).outcome, front.effects) == ("stopped", ["alto"])
    assert (await front.history())[-1] == told("approved")


async def test_retention_ends_a_request_and_tells_the_person_without_repeating_it(front, rule):
    await keep_hours(front, hours=None, retention_days=30)
    approval, retention = await requested(front), front.engine.privacy.retention
    front.clock.advance(days=32)

    await retention.sweep()
    await carried_out(front)
    with pytest.raises(Conflict, match="already expired"):
        await decide(front, approval)
    await retention.sweep()

    assert (await approvals(front), await retention.db.fetch("SELECT 1 FROM runs"), await waits(front)) == (
        [],
        [],
        False,
    )
    assert await events(front) == [("expiry", approval.id, None)]
    assert await front.hear("oi", HELLO) == f"{say('approval_expired', 'pt', day='10 de março')} Olá!"
    assert front.effects == []


async def test_out_of_hours_the_person_is_told_when_the_staff_are_back(front, rule):
    await keep_hours(front)
    away = say("staff_away", "pt", when="quinta-feira, 12 de março, às 08:30")

    assert words(await front.say("anote", plan(BIG))) == f"{told('awaits_approval')} {away}"
    assert words(await front.say("anote", plan(BIG))) == f"{told('still_awaits_approval')} {away}"


async def test_a_second_question_says_that_the_first_effect_was_made(front, rule):
    await add_rule(front, "cada", then="confirm", message="Anoto {params.text}?")
    assert await front.hear("anote", plan(SMALL, ("note", {"text": "outro"}))) == "Anoto baixo?"

    assert await front.hear("sim") == "Acabei de anotar baixo.\n\nAnoto outro?"
    assert (await front.hear("sim", DONE), front.effects) == ("Anotado.", ["baixo", "outro"])


async def test_a_person_withdraws_one_request_and_the_staff_can_no_longer_approve_it(front, rule):
    kept, unwanted = await requested(front, ("note", {"text": "alto 1"})), await requested(front)
    question = await front.hear("deixa pra lá", plan(("withdrawRequest", {"request": 2})))
    assert question == f"Vou {told('withdraw')}. Confirma?"

    assert await front.hear("sim", answer("Cancelei a solicitação.")) == "Cancelei a solicitação."
    with pytest.raises(Conflict, match="already withdrawn"):
        await decide(front, unwanted)
    await carried_out(front)

    assert ((await front.record()).approval_ids, front.effects) == ([kept.id], [])
    assert await events(front) == [("withdrawal", unwanted.id, None)]
    assert (await front.engine.runs.api.get(front.customer.id, unwanted.run_id)).status == "failed"
    assert await front.hear("oi", HELLO) == "Olá!"
    assert (await requested(front)).id != unwanted.id


@pytest.mark.parametrize("others", [0, 1])
async def test_a_decision_closes_the_question_of_withdrawing_that_request(front, rule, others):
    first, *rest = [await requested(front, ("note", {"text": f"alto {n}"})) for n in range(others + 1)]
    await front.hear("deixa pra lá", plan(("withdrawRequest", {"request": 1})))
    front.model.script(DONE)
    await decide(front, first)

    heard = await front.hear("sim", *[small_talk("Retirei a solicitação.")] * 2)

    assert ("Retirei" in heard, front.effects) == (False, ["alto 0"])
    assert "They were asked to confirm" not in front.model.prompts[-1].user
    assert (await front.record()).approval_ids == [each.id for each in rest]


@pytest.mark.parametrize("claim", ["Retirei o seu pedido.", "Cancelei a solicitação."])
async def test_an_earlier_withdrawal_does_not_bear_out_that_of_a_request_that_waits(front, rule, claim):
    await requested(front)
    await front.hear("deixa pra lá", plan(("withdrawRequest", {})))
    await front.hear("sim", answer(claim))
    await requested(front)

    assert await front.hear("desisto", small_talk(claim), HELLO) == "Olá!"


async def test_a_withdrawal_keeps_to_its_request_when_another_is_decided_before_the_yes(front, rule):
    first, _, kept = [await requested(front, ("note", {"text": f"alto {n}"})) for n in range(3)]
    await front.hear("deixa pra lá", plan(("withdrawRequest", {"request": 2})))
    await decide(front, first, approve=False)

    await front.hear("sim", answer("Retirei a solicitação."))
    await carried_out(front)

    assert (await front.record()).approval_ids == [kept.id]


async def test_what_code_says_in_the_models_place_is_in_the_rules_own_words(front):
    await front.open()
    await add_rule(front, "alto", then="approval", summary="guardar o recado {params.text}")
    approval, made_up = await requested(front), [small_talk("Pronto, já registrei. Custa R$ 999.")] * 2

    assert told("still_awaits_approval", "guardar o recado alto") in await front.hear("já foi?", *made_up)
    front.model.script(*made_up)
    await decide(front, approval)

    assert (await front.history())[-1].endswith("Acabei de guardar o recado alto.")
