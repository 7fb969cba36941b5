import pytest

from atende_engine.core.language import say
from tests.standins.replies import answer, plan, question_plan, small_talk

NOTE = (plan(("note", {"text": "a"})), answer("Anotado."))
THANKS = small_talk("Obrigado.")


@pytest.fixture
async def choices(front):
    """A router's member has asked a question with buttons."""
    await front.route()
    front.verdicts.append(("a", 0.9))
    [part] = (await front.say("anote", question_plan("Qual cor?", "Azul", "Verde")))["outputs"]
    assert (part["text"], [choice["label"] for choice in part["choices"]]) == ("Qual cor?", ["Azul", "Verde"])
    return part["choices"]


@pytest.mark.parametrize("way", ["id", "label", "number"])
async def test_a_choice_resumes_the_run_with_no_classifier_and_no_judge(front, choices, way):
    await front.business.restart()

    assert await front.hear((choices[1] | {"number": "2"})[way], THANKS) == "Obrigado."
    assert 'They replied: "Verde' in front.model.prompts[-1].user
    assert (len(await front.runs()), await front.outcomes()) == (1, [("classified", "a"), ("session", "a")])


async def test_an_answer_in_the_persons_own_words_resumes_the_run(front, choices):
    await front.say("a cor do mar", {"answers": True}, THANKS)

    assert "a cor do mar" in front.model.prompts[-1].user
    assert [run.status for run in await front.runs()] == ["completed"]


async def test_a_change_of_subject_is_routed_as_a_new_message_and_the_pause_lapses(front, choices):
    front.verdicts += [("b", 0.9), ("b", 0.1)]

    await front.say("abrem sábado?", {"answers": False}, small_talk("Sim."))
    await front.say("Verde", small_talk("Como?"))

    assert (await front.outcomes())[1:] == [("reclassified", "b"), ("sticky", "b")]
    assert [run.error_code for run in await front.runs()] == [None, None, "lapsed"]


@pytest.mark.parametrize(("hours", "runs"), [(23, 1), (24, 2)])
async def test_a_pause_lasts_a_day(front, choices, hours, runs):
    front.clock.advance(hours=hours)
    front.verdicts.append(("a", 0.9))

    await front.say("Verde", *NOTE)

    assert len(await front.runs()) == runs


async def test_a_pause_lapses_when_a_person_takes_over(front, choices):
    await front.take_over()
    await front.release()
    front.verdicts.append(("b", 0.7))

    await front.say("Verde", small_talk("Como?"))

    assert (await front.outcomes())[-1] == ("classified", "b")


async def test_a_picture_leaves_the_question_open(front, choices):
    assert await front.hear(None) == say("text_only", "pt")
    await front.say("Verde", THANKS)

    assert [run.status for run in await front.runs()] == ["completed"]


@pytest.mark.parametrize(("word", "effects"), [("1", ["a"]), ("pode sim", ["a"]), ("não", [])])
async def test_a_write_that_needs_a_yes_waits_for_it(front, word, effects):
    await front.open()
    await front.say("anote", *NOTE)
    assert front.effects == []

    assert (await front.hear(word) == "Anotado.", front.effects) == (bool(effects), effects)
