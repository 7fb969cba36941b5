import asyncio

import pytest

from atende_engine.core.language import say
from atende_engine.models.chat import ModelError
from atende_engine.planning.rounds.prompt import RELEASED
from atende_engine.routing.local.classifiers import LocalClassifiers
from atende_engine.turns.operator import OperatorMessage
from tests.standins.providers import Raw
from tests.standins.replies import answer, plan, small_talk

HELLO = small_talk("Olá!")
HANDOFF = plan(("respondToUser", {"handoff": True}))
SILENCE = {"status": "completed", "outputs": []}
NO_MATCH = ("a", 0.1)


def outside(*signals, outputs=({"type": "text", "text": "De fora."},)):
    return Raw(200, {"status": "completed", "outputs": list(outputs), "signals": list(signals)})


async def test_a_handoff_is_said_and_announced_and_silences_the_agent_until_it_lapses(front, site):
    await front.open(channel={"handoff_minutes": 10})
    await front.listen(site, "handoff.requested")

    reply = await front.say("quero uma pessoa", HANDOFF)
    front.clock.advance(minutes=9)

    assert (reply["outputs"][0]["text"], reply["signals"][0]["type"]) == (say("handing_off", "pt"), "handoff_requested")
    assert await front.say("alô?") == SILENCE
    assert ((await front.record()).status, (await front.history())[-1]) == ("handed_off", "alô?")
    await front.business.until(lambda: site.requests)
    assert site.requests[0].json["data"]["conversation_key"] == "ana"
    front.clock.advance(minutes=1)
    assert await front.hear("oi", HELLO) == "Olá!"


async def test_only_a_release_ends_a_takeover(front):
    await front.open()
    await front.say("oi", HELLO)
    await front.take_over()
    front.clock.advance(days=365)

    assert await front.say("alô?") == SILENCE
    assert (await front.release()).status == "with_agent"
    assert await front.hear("oi", HELLO) == "Olá!"


async def test_the_agent_does_not_talk_over_a_person_who_took_over_while_it_thought(front):
    await front.open()
    turn = asyncio.create_task(front.say("oi", plan(("echo", {"value": 1, "gate": "g"})), answer("Pronto.")))
    await front.business.until(lambda: front.business.echoes)

    await front.take_over()
    front.business.gates["g"].set()

    assert await turn == SILENCE
    assert ((await front.record()).status, await front.history()) == ("taken_over", ["oi"])


async def test_a_persons_message_with_no_webhook_opens_the_next_reply_once(front):
    await front.open()
    await front.say("quero uma pessoa", HANDOFF)

    await front.engine.talk.operator.say(front.customer, (await front.record()).id, OperatorMessage(text="Sou a Bia."))

    assert [await front.hear("alô?"), await front.hear("oi")] == ["Sou a Bia.", ""]


async def test_no_match_asks_and_hands_off_only_the_second_time_in_a_row(front):
    await front.route(sticky=False)
    front.verdicts += [NO_MATCH, ("a", 0.9), NO_MATCH, NO_MATCH]
    asking = say("what_do_you_need", "pt")

    assert [await front.hear("?"), await front.hear("oi", HELLO), await front.hear("?")] == [asking, "Olá!", asking]
    assert (await front.say("?"))["signals"] == [{"type": "handoff_requested", "reason": "no_match"}]


async def test_a_picture_is_not_classified_and_is_no_miss(front):
    await front.route()
    front.verdicts += [NO_MATCH, NO_MATCH]

    assert [await front.hear(None), await front.hear("?")] == [say("text_only", "pt"), say("what_do_you_need", "pt")]
    assert front.classified == ["?"]


async def test_a_fallback_does_not_stick_and_a_goodbye_clears_the_agent(front):
    await front.route(fallback_agent_id="a")
    front.verdicts += [NO_MATCH, ("b", 0.7), ("a", 0.7), ("a", 0.7)]

    for script in (HELLO, HELLO, plan(("respondToUser", {"end": True})), HELLO):
        await front.say("oi", script)

    assert await front.outcomes() == [("fallback", "a"), ("classified", "b"), ("sticky", "b"), ("classified", "a")]


async def test_a_failed_classifier_with_no_fallback_is_retryable(front):
    await front.route()
    front.verdicts += [ModelError("down", code="model_unavailable"), ("a", 0.9)]

    assert (await front.say("oi", id="1"))["error"]["retryable"]
    assert await front.hear("oi", HELLO, id="1") == "Olá!"
    assert await front.history() == ["oi", "Olá!"]


async def test_an_external_agents_signals_take_effect(front, site):
    await front.route(b={"external": {"url": site.url, "variables": ["ticket"]}})
    front.verdicts += [("b", 0.9), ("a", 0.9), ("b", 0.9)]
    saved = {"type": "variables_set", "variables": {"ticket": "A-1042"}}
    site.script(outside(saved, {"type": "conversation_ended"}), outside({"type": "handoff_requested", "queue": "q"}))

    assert (await front.say("um"))["signals"][0] == saved
    await front.say("dois", HELLO)
    await front.say("três")

    assert await front.outcomes() == [("classified", "b"), ("classified", "a"), ("reclassified", "b")]
    assert "A-1042" in front.model.prompts[0].user
    assert site.requests[1].json["context"]["variables"] == {"ticket": "A-1042"}
    assert (await front.say("alô?"), len(site.requests)) == (SILENCE, 2)


async def test_a_button_of_an_external_agent_goes_back_to_it(front, site):
    await front.route(b={"external": {"url": site.url}}, sticky=False)
    front.verdicts.append(("b", 0.9))
    site.script(outside(outputs=[{"type": "choices", "choices": [{"id": "saldo", "label": "Ver saldo"}]}]), outside())
    await front.say("oi")

    assert await front.hear("saldo") == "De fora."
    assert (await front.outcomes())[-1] == ("session", "b")


async def test_an_external_agents_lasting_failure_is_not_tried_anew(front, site):
    await front.open(external={"url": site.url})
    site.script(Raw(401), outside())

    replies = [await front.say("oi", id="1") for _ in range(2)]

    assert ([reply["error"]["code"] for reply in replies], len(site.requests)) == (["auth", "auth"], 1)


async def test_a_picture_is_recorded_as_going_to_the_fallback_or_the_agent_it_sticks_to(front):
    await front.route(fallback_agent_id="a")
    front.verdicts.append(("b", 0.9))

    for text, *script in ([None], ["oi", HELLO], [None]):
        await front.say(text, *script)

    assert await front.outcomes() == [("fallback", "a"), ("classified", "b"), ("sticky", "b")]


@pytest.mark.parametrize(("act", "said"), [("take_over", []), ("release", ["Olá!"])])
async def test_only_a_takeover_during_routing_keeps_the_run_from_starting(front, monkeypatch, act, said):
    await front.route()
    acts = [getattr(front, act)]

    async def classify(*_):
        if acts:
            await acts.pop()()
        return "a", 0.9

    monkeypatch.setattr(LocalClassifiers, "classify", classify)

    await front.hear("oi", HELLO)

    assert (len(await front.runs()), await front.history()) == (len(said), ["oi", *said])


@pytest.mark.parametrize("is_external", [True, False])
async def test_half_an_emoji_from_an_agent_or_its_model_does_not_lose_the_reply(front, site, is_external):
    await front.open(**{"external": {"url": site.url}} if is_external else {})
    site.script(outside(outputs=[{"type": "text", "text": "Oi \ud83d"}]))

    assert await front.hear("oi", small_talk("Oi \ud83d")) == "Oi \ufffd"


@pytest.mark.parametrize("is_released_first", [True, False])
async def test_a_run_is_told_only_of_a_release_that_came_before_it(front, is_released_first):
    await front.open(channel={"handoff_minutes": 10})
    await front.say("quero uma pessoa", HANDOFF)
    front.clock.advance(minutes=11)
    if is_released_first:
        await front.release()
    await front.say("quero trocar", plan(("interruptForInput", {"question": "Qual pedido?"})))
    await front.release()

    assert await front.hear("o de ontem", HELLO) == "Olá!"
    assert (RELEASED in front.model.prompts[-1].user) == is_released_first
