"""The planner's prompt: a fixed part derived from the actions, and then what belongs to this run."""

import json
from collections.abc import Sequence
from functools import lru_cache
from string import Template

from atende_engine.actions.action import Action
from atende_engine.actions.context import RunContext
from atende_engine.actions.mail import send_email
from atende_engine.actions.replies import interrupt_for_input
from atende_engine.actions.task import Step
from atende_engine.models.asking import prompt_text, quoted
from atende_engine.models.chat import Prompt
from atende_engine.runs.example_finder import ExampleFinder
from atende_engine.runs.examples import EXEMPLIFIED, own_examples, written_examples
from atende_engine.runs.planner_schema import binding_schema, shaped_schema, small_schema
from atende_engine.runs.shortlist import has_just_asked, shortlist
from atende_engine.runs.situation import EMBEDDED, data_outline

SYSTEM = Template(prompt_text(__package__, "planner"))

MAX_OUTLINES = 12


async def hosted_prompt(run: RunContext, actions: tuple[Action, ...], situation: str) -> Prompt:
    system = _system(actions, for_end_user=run.audience.end_user is not None, embedded=False)
    data = data_outline(await run.records.collections(), await run.queries.tags())
    lines = [data, f"Now: {run.now:%A %Y-%m-%dT%H:%M}", *await _own_address(run, actions), situation]
    return Prompt(system, "\n".join(lines), small_schema(actions), 4096)


async def embedded_prompt(
    run: RunContext, actions: tuple[Action, ...], situation: str, finder: ExampleFinder
) -> Prompt:
    for_end_user, names = run.audience.end_user is not None, {action.name for action in actions}
    collections, tags = await run.records.collections(), await run.queries.tags()
    own = [each for each in own_examples(collections, tags, for_end_user=for_end_user) if each.actions <= names]
    examples = written_examples(actions, for_end_user=for_end_user) + own
    earlier = [said.text for said in await run.messages(EMBEDDED.messages + 1) if said.run_id != run.run_id]
    known = "\n".join([*earlier, *map(str, run.task.variables.values())])
    best = await shortlist(finder, examples, run.task, run.finished, known, for_end_user=for_end_user)
    best = [example.after(len(run.finished)) for example in best]

    if has_just_asked(run.finished):
        names.remove(interrupt_for_input.name)
    offered = [action for action in actions if action.name in names]
    used = [json.loads(move.fixed) for each in best for move in each.shape]
    if best and not any(_has_run(step) for step in run.finished):
        schema = shaped_schema([each.shape for each in best], offered, names - EXEMPLIFIED)
        tags = [tag for tag in tags if any(fixed.get("tag") == tag.name for fixed in used)]
    else:
        choices: dict[str, list[object]] = {
            "collection": [each.name for each in collections],
            "tag": [tag.name for tag in tags],
            **{wish: [True] if any(wish in fixed for fixed in used) else [] for wish in ("handoff", "end")},
        }
        schema = binding_schema(offered, choices)
    lines = [
        data_outline([each for each in collections if each.writable][:MAX_OUTLINES], tags[:MAX_OUTLINES]),
        *(example.shown() for example in reversed(best)),
        *await _own_address(run, actions if any(send_email.name in each.actions for each in best) else ()),
        situation,
    ]
    return Prompt(_system(actions, for_end_user=for_end_user, embedded=True), "\n".join(lines), schema, 400)


def _has_run(step: Step) -> bool:
    """Once one has, what is missing is no longer an example's whole plan."""
    return step.status != "skipped" and step.action != interrupt_for_input.name


async def _own_address(run: RunContext, actions: Sequence[Action]) -> list[str]:
    emails = await run.records.own_emails() if run.audience.end_user and send_email in actions else []
    return [f"Their e-mail: {quoted(email)}" for email in emails[:1]]


@lru_cache(maxsize=256)
def _system(actions: tuple[Action, ...], *, for_end_user: bool, embedded: bool) -> str:
    examples = written_examples(actions, for_end_user=for_end_user)
    return SYSTEM.substitute(
        asker="one of its clients, who may see and change only their own records" if for_end_user else "its own staff",
        actions="\n".join(_line(action, embedded) for action in actions),
        examples="\n".join(example.shown(params_as_text=not embedded) for example in examples if example.basic),
    )


def _line(action: Action, embedded: bool) -> str:
    """The embedded model gets one short line an action; a hosted one is also told of the params and the result."""
    required = action.parameters.get("required", [])
    names = (name if name in required else f"{name}?" for name in action.planned_parameters)
    line = f"- {action.name}({', '.join(names)}): {action.description}"
    if embedded:
        return line
    notes = [f"{name}: {text}" for name, each in action.planned_parameters.items() if (text := each.get("description"))]
    result = [field.alias or name for name, field in action.result.model_fields.items()]
    return " ".join([line, *notes, f"Gives {quoted(result)}."])
