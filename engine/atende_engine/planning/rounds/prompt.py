"""One round's prompt for a hosted model. Its stable parts come first, so that providers can cache them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from string import Template

from atende_engine.actions.action import Action, is_tool
from atende_engine.actions.builtin.replies import respond_to_user
from atende_engine.actions.context import RunContext
from atende_engine.core.types import Json
from atende_engine.dates.resolver import Mention
from atende_engine.models.asking import clipped, prompt_text, quoted
from atende_engine.models.chat import Prompt
from atende_engine.planning.catalogue import TOOLS_HEADING, asker, full_line, full_tool_line
from atende_engine.planning.drafts import closed_object, plan_schema
from atende_engine.planning.rounds.situation import Situation
from atende_engine.planning.rounds.sources import Source, called, fitted, sources_of
from atende_engine.runs.task import Citation, Exchange, Step

SYSTEM = Template(prompt_text(__package__, "round"))
IN_A_TURN = {
    "wishes": ", handoff?, end?",
    "infeasible": "If no action can do what they ask, answer and tell them so.",
    "confirming": "they are asked for you, and it runs only after their yes.",
    "handoffs": '- Set "handoff": true, and tell them, if their latest message asks for a person or only a person can'
    ' help. Without it, nobody will come. Set "end": true when they say goodbye.',
}
OUTSIDE_TURNS = {
    "wishes": "",
    "infeasible": '- No steps, and the reason in "issues", if no action can do what is asked.',
    "confirming": "they are asked for you, where that is needed.",
    "handoffs": "- You cannot pass the conversation to a person.",
}
RELEASED = "(A person on the staff gave the conversation back to you. Any earlier request for a person is settled.)"


@dataclass(frozen=True)
class RoundPrompt:
    prompt: Prompt
    sources: list[Source]
    """In the order of their numbers, from 1."""
    earlier: int
    """How many of them, the first, are of earlier runs."""


def round_prompt(run: RunContext, situation: Situation, *, must_answer: bool) -> RoundPrompt:
    profile, task = run.model.profile, run.task
    recalled = [
        source._replace(heading=f"{_time(run, at)} {source.heading}", citation=Citation(step_number=0))
        for step, at in situation.findings
        for source in sources_of(step)
    ]
    earlier = fitted(recalled, profile.result_characters, profile.findings_characters)
    steps = sorted(run.finished, key=lambda step: step.step_number)
    own = fitted(_distinct([*steps, *situation.searches]), profile.result_characters, profile.results_characters)
    sources = earlier + sorted(own, key=lambda source: source.citation.step_number)
    numbered = [(source, f"[{number}] ") for number, source in enumerate(sources, 1)]

    def lines_of(step: Step, prefix: str = "") -> list[str]:
        return [f"{mark}{prefix}{each.heading} {each.text}" for each, mark in numbered if each.step is step]

    lines = [*_tools(situation.actions), *_history(run, situation), *situation.sent.lines]
    if earlier:
        lines.append("Found and done earlier in the conversation:")
        lines += [line for step, _ in situation.findings for line in lines_of(step)]
    lines += [f"Now: {run.now:%A %Y-%m-%d %H:%M} ({run.audience.customer.time_zone})", *situation.circumstances]
    if task.variables:
        lines.append(f"Variables: {clipped(quoted(task.variables), profile.briefing_characters)}")
    if passages := [line for step in situation.searches for line in lines_of(step)]:
        lines += [
            "The documents were already searched for their words (search again only with other words):",
            *passages,
        ]
    lines.append(f"Request: {quoted(task.instructions or 'Say what was found or done.')} {_time(run, task.asked_at)}")
    exchanges = task.exchanges[-profile.messages :]
    for step in (None, *steps):
        if step:
            lines += lines_of(step, f"Step {step.step_number}: ") or _not_run(step)
        asked = (each for each in exchanges if each.step_number == (step.step_number if step else 0))
        lines += [line for exchange in asked for line in _exchange(run, exchange)]
    lines += map(_reading, situation.dates)
    if not task.instructions:
        lines.append(run.say("answer_in"))
    if must_answer:
        lines.append("No more steps can run. Give respondToUser now, from what you have.")
    else:
        lines.append(f"Your first step is number {len(run.finished) + 1}.")

    offered = (respond_to_user,) if must_answer else situation.actions
    pictures = tuple(situation.sent.pictures)
    prompt = Prompt(_system(run, situation), "\n".join(lines), _schema(offered), profile.reply_tokens, pictures)
    return RoundPrompt(prompt, sources, len(earlier))


def _system(run: RunContext, situation: Situation) -> str:
    audience, room = run.audience, run.model.profile.briefing_characters
    built_in = tuple(action for action in situation.actions if not is_tool(action.name))
    parts = [
        _catalogue(built_in, is_end_user=audience.end_user is not None, in_a_turn=bool(audience.channel_id)),
        situation.data,
        f"The business is {quoted(audience.customer.name)}.",
    ]
    if run.task.agent_instructions:
        parts.append(f"Its instructions to you:\n{clipped(run.task.agent_instructions, room)}")
    return "\n\n".join(parts)


@lru_cache(maxsize=256)
def _catalogue(actions: tuple[Action, ...], *, is_end_user: bool, in_a_turn: bool) -> str:
    lines = [full_line(each) for each in actions if each.speech != "answer"]
    rules = IN_A_TURN if in_a_turn else OUTSIDE_TURNS
    return SYSTEM.substitute(rules, asker=asker(is_end_user=is_end_user), actions="\n".join(lines))


@lru_cache(maxsize=256)
def _tools(actions: tuple[Action, ...]) -> tuple[str, ...]:
    """Not in the system part: another program wrote them, and of a large catalogue they vary with the request."""
    tools = [full_tool_line(action) for action in actions if is_tool(action.name)]
    return (TOOLS_HEADING, *tools) if tools else ()


@lru_cache(maxsize=256)
def _schema(actions: tuple[Action, ...]) -> Json:
    """Providers refuse large schemas and free-form objects, so the params travel as text and are checked here."""
    names = {"type": "string", "enum": [action.name for action in actions]}
    params = {"type": "string", "description": "A JSON object, as text."}
    return plan_schema({"type": "array", "items": closed_object(action=names, params=params)})


def _distinct(steps: Sequence[Step]) -> list[Source]:
    """Two searches often find the same passage."""
    found: dict[object, Source] = {}
    for source in (source for step in steps for source in sources_of(step)):
        found.setdefault((source.heading, source.text) if source.is_passage else source.step.step_number, source)
    return list(found.values())


def _history(run: RunContext, situation: Situation) -> Iterator[str]:
    room, released_at = run.model.profile.message_characters, run.task.released_at
    said = [(each.created_at, f"{each.author}: {quoted(clipped(each.text, room))}") for each in situation.history]
    if said:
        yield "The conversation so far (you are the agent, and an operator is a person on the staff):"
        if released_at >= said[0][0]:
            said.insert(sum(at <= released_at for at, _ in said), (released_at, RELEASED))
    yield from (f"{line} {_time(run, at)}" for at, line in said)


def _not_run(step: Step) -> list[str]:
    if step.speech:
        return []
    if step.status == "skipped":
        return [f"Step {step.step_number}: {called(step)} was NOT run{f': {quoted(step.error)}' if step.error else ''}"]
    return [f"Step {step.step_number}: {called(step)} found only passages that are already shown"]


def _exchange(run: RunContext, exchange: Exchange) -> Iterator[str]:
    question = quoted(clipped(exchange.question, run.model.profile.message_characters))
    yield f"{'They were asked to confirm' if exchange.is_confirmation else 'You asked'}: {question}"
    yield f"They replied: {quoted(exchange.answer)} {_time(run, exchange.at)}"
    if exchange.is_declined:
        yield "(So it was not done. Acknowledge that, and answer whatever else they had asked.)"
    elif exchange.is_confirmation:
        yield "(That was no plain yes, so it was not done. If they still want it, give the steps again.)"
    if exchange.guidance:
        yield f"Further instructions: {quoted(exchange.guidance)}"


def _reading(date: Mention) -> str:
    days = f"{date.start:%A} {date.start}" + (f" to {date.end}" if date.end != date.start else "")
    if date.is_day_guessed:
        return f"({quoted(date.text)} probably means {date.time}, on the day being discussed, or else {days})"
    return f"({quoted(date.text)} probably means {days}{f' {date.time}' if date.time else ''})"


def _time(run: RunContext, at: str) -> str:
    return f"({run.local(at):%a %Y-%m-%d %H:%M})"
