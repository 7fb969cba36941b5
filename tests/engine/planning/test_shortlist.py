import json

import pytest

from atende_engine.actions.catalogue import BUILT_IN
from atende_engine.models.chat import Prompt
from atende_engine.models.embedded.chat import EmbeddedChat
from atende_engine.models.embedded.weights import fetch_weights
from atende_engine.planning.examples.examples import EXEMPLIFIED, written_examples
from atende_engine.planning.examples.finder import ExampleFinder, shortlist
from atende_engine.planning.examples.schemas import shaped_schema
from atende_engine.planning.plans import checked
from atende_engine.runs.requests import PlannedStep
from atende_engine.runs.task import Exchange, Step, Task

EXAMPLES = written_examples(BUILT_IN, for_end_user=False)
ASKED = [Step(step_number=1, action="interruptForInput", params={}, status="completed", speech="question")]
PAUSED = [
    Step(step_number=number, action=action, params={}, status="skipped")
    for number, action in enumerate(["followupNotify", "respondToUser"], 1)
]


@pytest.fixture(scope="module")
def offered(embedder):
    finder = ExampleFinder(embedder)

    async def offered(request, answer=None, finished=(), known=""):
        task = Task(instructions=request, exchanges=[Exchange(question="?", answer=answer)] if answer else [])
        best = await shortlist(finder, EXAMPLES, task, finished, known, for_end_user=False)
        return [" ".join(move.action for move in example.shape) for example in best]

    return offered


@pytest.mark.parametrize("for_end_user", [True, False])
def test_every_example_is_a_valid_plan(for_end_user):
    for example in written_examples(BUILT_IN, for_end_user=for_end_user):
        steps = [PlannedStep(action=name, params=params) for step in example.steps for name, params in step.items()]

        assert checked(steps, {action.name: action for action in BUILT_IN}) or example.issues


def test_every_action_that_any_business_has_is_in_an_example():
    """One with none is offered for every request, and the small model takes it when in doubt."""
    assert {action.name for action in BUILT_IN if not action.is_listed} <= EXEMPLIFIED


async def test_a_request_in_two_parts_is_offered_the_whole_plan(offered):
    assert (await offered("Finaliza o 2210 e avisa ze@example.com que deu certo"))[0] == "updateTicket sendEmail"


async def test_a_ticket_is_changed_only_once_its_number_is_known_and_is_asked_for_once(offered):
    assert await offered("Fecha aquele chamado") == ["interruptForInput"]
    assert await offered("Fecha aquele chamado", "2210", ASKED) == ["updateTicket"]
    assert not {"interruptForInput", "updateTicket"} & set(await offered("Fecha aquele chamado", "não sei", ASKED))


async def test_an_action_that_stopped_to_ask_goes_on_unless_the_asker_gives_up(offered):
    assert await offered("deixa pra quarta", "14h", PAUSED) == ["followupNotify"]
    assert "respondToUser" in await offered("deixa pra quarta", "esquece, não precisa", PAUSED)


async def test_the_grammar_holds_a_model_to_a_whole_plan_with_its_references():
    export = next(each for each in EXAMPLES if "exportToSpreadsheet" in each.actions).after(1)
    chart = next(each for each in EXAMPLES if "presentVisualBlocksV2" in each.actions).after(1)
    schemas = [shaped_schema(shapes, BUILT_IN, ()) for shapes in ([export.shape, chart.shape], [()])]
    chat = EmbeddedChat(str((await fetch_weights("HuggingFaceTB/SmolLM2-135M-Instruct")).file))
    try:
        replies = [await chat.complete(Prompt("Copy the JSON.", export.shown(), each, 200)) for each in schemas]
    finally:
        await chat.close()

    first, second = json.loads(replies[0].text)["steps"]
    assert first["action"] == "queryDatabase"
    assert "{{2.rows}}" in json.dumps(second)
    assert json.loads(replies[1].text)["steps"] == []
