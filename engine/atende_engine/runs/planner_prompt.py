"""The planner's prompt: a fixed part derived from the actions, and then what belongs to this run."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from string import Template

from atende_engine.actions.action import Action, Effect
from atende_engine.actions.context import RunContext
from atende_engine.actions.knowledge import rag_search
from atende_engine.actions.mail import send_email
from atende_engine.models.asking import prompt_text, quoted
from atende_engine.models.chat import Prompt
from atende_engine.records.collections import LEADS, TICKETS
from atende_engine.runs.examples import EXEMPLIFIED, ExampleFinder, of_form, of_tag, written_examples
from atende_engine.runs.planner_schema import binding_schema, small_schema
from atende_engine.runs.situation import data_outline

SYSTEM = Template(prompt_text(__package__, "planner"))

EXAMPLES_SHOWN = 3
EXAMPLES_OFFERED = 8
"""The embedded model may use only the actions of this many examples, those most like the request."""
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
    forms = [each for each in collections if for_end_user and each.writable and each.name not in (LEADS, TICKETS)]
    own = [example for example in (*map(of_tag, tags), *chain(*map(of_form, forms))) if example.actions <= names]
    closest = await finder.closest(
        run.task, written_examples(actions, for_end_user=for_end_user) + own, EXAMPLES_OFFERED
    )

    likely = {rag_search.name}.union(*(example.actions for example in closest))
    offered = [a for a in actions if a.name in likely or a.name not in EXEMPLIFIED or a.effect is Effect.REPLY]
    tags = [tag for tag in tags if of_tag(tag) in closest]
    choices: dict[str, list[object]] = {
        "collection": [each.name for each in collections],
        "tag": [tag.name for tag in tags],
    }
    for wish in ("handoff", "end"):
        is_likely = any(wish in params for each in closest for step in each.steps for params in step.values())
        choices[wish] = [True] if is_likely else []
    if for_end_user and not run.finished:
        choices["recordId"] = []  # Their own lead needs none, and they can know no other yet.
    lines = [
        data_outline([each for each in collections if each.writable][:MAX_OUTLINES], tags),
        *(example.shown() for example in reversed(closest[:EXAMPLES_SHOWN])),
        *await _own_address(run, offered if closest and send_email.name in closest[0].actions else ()),
        situation,
    ]
    system = _system(actions, for_end_user=for_end_user, embedded=True)
    return Prompt(system, "\n".join(lines), binding_schema(offered, choices), 400)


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
