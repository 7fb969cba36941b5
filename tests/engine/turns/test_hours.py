import pytest

from atende_engine.core.language import say
from atende_engine.models.chat import ModelError
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.customers import CustomerChange
from atende_engine.turns.listing import ConversationFilter
from atende_engine.turns.operator import OperatorMessage
from atende_engine.turns.preview import PreviewMessage
from tests.engine.turns.test_approvals import decide, held
from tests.engine.turns.test_handoffs import HANDOFF, HELLO, NO_MATCH, SILENCE, outside
from tests.standins.replies import answer, plan, small_talk

MORNINGS = {"tue": ["08:00-11:00"], "thu": ["08:30-11:00"]}
"""The clock starts on Tuesday 10 March, at noon."""
CLOSED = say("closed", "pt", when="quinta-feira, 12 de março, às 08:30")


async def keep_hours(front, hours=MORNINGS, **fields):
    change = CustomerChange(expected_revision=front.customer.revision, name="Loja", hours=hours, **fields)
    front.customer = await front.engine.tenancy.customers.replace(front.customer.id, change)


async def waits(front):
    page = await front.engine.talk.operator.page(front.customer.id, Paging(), ConversationFilter(needs_person=True))
    return bool(page.data)


async def by_the_agent(front, site):
    await front.open()
    return await front.say("quero uma pessoa", HANDOFF), []


async def by_the_offer(front, site):
    await front.open()
    for _ in range(2):
        await front.say("tem azul?", answer("", used=(), unanswered=True))
    return await front.say("sim"), []


async def by_the_router(front, site):
    await front.route()
    front.verdicts += [NO_MATCH, NO_MATCH, ("a", 0.9)]
    await front.say("?")
    return await front.say("?"), []


async def by_a_failure(front, site):
    await front.open()
    return await front.say("oi", ModelError("spent", code="budget_exceeded")), [say("could_not_finish", "pt")]


async def by_an_external_agent(front, site):
    await front.open(external={"url": site.url})
    site.script(outside({"type": "handoff_requested"}), outside(outputs=[{"type": "text", "text": "Olá!"}]))
    return await front.say("quero uma pessoa"), ["De fora."]


@pytest.mark.parametrize("hand_off", [by_the_agent, by_the_offer, by_the_router, by_a_failure, by_an_external_agent])
async def test_a_handoff_out_of_hours_says_so_and_waits_while_the_agent_goes_on(front, site, hand_off):
    await keep_hours(front)

    reply, before = await hand_off(front, site)

    assert [part["text"] for part in reply["outputs"]] == [*before, CLOSED]
    assert [signal["type"] for signal in reply["signals"]] == ["handoff_requested"]
    assert await front.hear("oi", HELLO) == "Olá!"
    front.clock.advance(days=30)
    assert (await waits(front), (await front.record()).status) == (True, "with_agent")


@pytest.mark.parametrize(
    ("fields", "language", "said"),
    [
        ({"hours": {"tue": ["13:00-18:00"]}}, "pt", "volta hoje às 13:00."),
        ({}, "es", "vuelve el jueves 12 de marzo, a las 08:30."),
        ({"closed_on": ["2026-03-12"]}, "en", "back on Tuesday, March 17, at 08:00."),
        ({"texts": {"closed": "Fechado {hoje}.", "handing_off": "Já **chamo**."}}, "pt", "Fechado {hoje}."),
    ],
)
async def test_the_closed_text_says_when_it_opens_unless_the_customer_has_its_own(front, fields, language, said):
    await keep_hours(front, **fields)
    await front.open()

    [part] = (await front.say("pessoa", plan(("respondToUser", {"handoff": True}), language=language)))["outputs"]

    assert said in part["text"]


@pytest.mark.parametrize(
    ("act", "still_waits"), [("release", False), ("reply", False), ("take_over", False), ("notice", True)]
)
async def test_a_request_waits_until_an_operator_deals_with_it(front, act, still_waits):
    await keep_hours(front)
    await front.open()
    await front.say("quero uma pessoa", HANDOFF)

    if act in ("reply", "notice"):
        message = OperatorMessage(text="Oi!", silence=act == "reply")
        await front.engine.talk.operator.say(front.customer, (await front.record()).id, message)
    else:
        await getattr(front, act)()

    assert bool((await front.record()).person_requested_at) == still_waits


async def test_asking_again_in_hours_silences_the_agent_and_keeps_the_place_in_the_queue(front):
    await keep_hours(front)
    await front.open()
    await front.say("quero uma pessoa", HANDOFF)
    since = (await front.record()).person_requested_at
    front.clock.advance(hours=45)

    assert await front.hear("e a pessoa?", HANDOFF) == say("handing_off", "pt")
    assert await front.say("alô?") == SILENCE
    front.clock.advance(days=9)
    assert (await waits(front), (await front.record()).person_requested_at) == (True, since)


async def test_a_request_made_in_hours_outlasts_the_silence(front):
    await front.open()
    await front.say("quero uma pessoa", HANDOFF)
    assert (await front.record()).handoff_reason == "the agent asked for a person"

    front.clock.advance(days=9)

    assert (await waits(front), (await front.record()).status) == (True, "with_agent")


@pytest.mark.parametrize(
    ("said", "is_sent"),
    [
        ("Estamos fechados. Abrimos quinta, 12/03, às 8h30.", True),
        ("Às terças atendemos das 8h às 11h. No dia 21 de abril não abrimos.", True),
        ("Abrimos quinta às 9h.", False),
    ],
)
async def test_the_model_knows_the_hours_and_may_say_only_those(front, said, is_sent):
    await keep_hours(front, closed_on=["2026-04-21"])
    await front.open()

    assert (await front.hear("estão abertos?", small_talk(said), small_talk(said)) == said) == is_sent
    assert "is closed now. It next opens on Thursday 2026-03-12 at 08:30." in front.model.prompts[0].user


async def test_the_model_may_say_that_a_person_will_come_once_one_is_awaited(front):
    await keep_hours(front)
    await front.open()
    await front.say("quero uma pessoa", HANDOFF)
    said = "Um atendente vai falar com você na quinta."

    assert await front.hear("e agora?", small_talk(said)) == said
    assert "waiting for a person" in front.model.prompts[-1].user


async def test_a_draft_that_hands_off_goes_by_the_hour_at_which_it_is_approved(front):
    await keep_hours(front)
    await front.open("assisted")
    approval = await held(front, "quero uma pessoa", HANDOFF)
    front.clock.advance(hours=45)

    await decide(front, approval)

    assert ((await front.history())[-1], (await front.record()).status) == (say("handing_off", "pt"), "handed_off")


async def test_trying_an_agent_out_of_hours_shows_the_closed_text(front):
    await keep_hours(front)
    await front.open()
    front.model.script(HANDOFF)

    reply = await front.engine.talk.previews.preview(front.customer, "a", PreviewMessage(text="uma pessoa"))

    assert [part.text for part in reply.outputs] == [CLOSED]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Vou te transferir para um atendente agora. Um momento, por favor!", []),
        (
            "Sinto muito.\nEstou transferindo você para a Dra. Ana. Tenha a nota à mão.",
            ["Sinto muito.\nTenha a nota à mão."],
        ),
        ("I'm transferring you now, please hold.", []),
        ("Entiendo. Te transfiero con un agente.", ["Entiendo."]),
        ("Isso só a equipe resolve.", ["Isso só a equipe resolve."]),
    ],
)
async def test_out_of_hours_nobody_is_said_to_be_coming_now(front, said, kept):
    await keep_hours(front)
    await front.open()

    reply = await front.say("quero uma pessoa", answer(said, used=(), handoff=True))

    assert [part["text"] for part in reply["outputs"]] == [*kept, CLOSED]


async def test_a_deed_told_in_one_sentence_with_the_promise_is_still_told(front):
    await keep_hours(front)
    await front.open()
    await front.propose(("note", {"text": "a"}))

    reply = await front.say("sim", answer("Fiz o que pediu e vou te transferir para um atendente.", handoff=True))

    assert [part["text"] for part in reply["outputs"]] == ["Acabei de anotar a.", CLOSED]


async def test_a_person_who_already_waits_is_not_told_of_a_transfer_now(front):
    await keep_hours(front)
    await front.open()
    await front.say("quero uma pessoa", HANDOFF)
    lie = small_talk("Estou transferindo você para um atendente agora.")

    assert await front.hear("e agora?", lie, lie) == CLOSED
