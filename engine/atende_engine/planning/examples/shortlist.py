"""The few plans that the embedded model may choose from."""

from collections.abc import Sequence
from itertools import takewhile

from atende_engine.actions.action import is_tool
from atende_engine.actions.replies import interrupt_for_input, respond_to_user
from atende_engine.actions.task import Step, Task
from atende_engine.planning.examples.examples import CHOICES, Example, Shape
from atende_engine.planning.examples.finder import EMAIL, PHONE, ExampleFinder, Match
from atende_engine.shapes import Json

MAX_SHAPES = 3
MARGIN = 0.3
"""How far below the best a shape may score and still be offered, as a share of the best's score."""
RESUMING = 0.5
"""Added to a shape that goes on with the step that stopped to ask."""


async def shortlist(
    finder: ExampleFinder,
    examples: Sequence[Example],
    task: Task,
    finished: Sequence[Step],
    known: str,
    *,
    for_end_user: bool,
) -> list[Example]:
    """The likest example of each of the best shapes, the best first. `known` is what else may hold a value."""
    matches = await finder.matches(task.own_words, examples)
    if task.exchanges:
        dropped = _dropped(finished)
        matches = [each._replace(score=each.score + RESUMING * _resumes(each.example, dropped)) for each in matches]
        # The reply may be no answer at all, but a change of mind or a call for a person.
        for match in await finder.matches(task.exchanges[-1].answer, examples):
            if match.example.actions == {respond_to_user.name}:
                matches.append(match._replace(score=match.score * (1 + RESUMING)))

    lacking = _lacking(f"{task.own_words}\n{known}"[:10_000], for_end_user=for_end_user)
    best: dict[Shape, Match] = {}
    for match in sorted(matches, key=lambda match: (-match.score, -match.likeness)):
        example = match.example
        is_fillable = lacking.isdisjoint(
            name for move in example.shape if not is_tool(move.action) for name in move.open
        )
        asks_again = has_just_asked(finished) and interrupt_for_input.name in example.actions
        if is_fillable and not asks_again and (task.exchanges or not example.then):
            best.setdefault(example.shape, match)
    ranked = list(best.values())[:MAX_SHAPES]
    return [match.example for match in ranked if match.score >= ranked[0].score - MARGIN * abs(ranked[0].score)]


def has_just_asked(finished: Sequence[Step]) -> bool:
    return bool(finished) and finished[-1].action == interrupt_for_input.name


def _dropped(finished: Sequence[Step]) -> list[Step]:
    """The work that the last plan had left, if one of its actions stopped to ask. Its answer was skipped last."""
    if not finished or finished[-1].status != "skipped":
        return []
    return list(
        takewhile(lambda step: step.status == "skipped" and step.action != respond_to_user.name, finished[-2::-1])
    )


def _resumes(example: Example, dropped: Sequence[Step]) -> bool:
    def kind(action: str, params: Json) -> list[object]:
        return [action, *map(params.get, CHOICES)]

    kinds = [kind(action, params) for step in example.steps for action, params in step.items()]
    return bool(dropped) and all(kind(step.action, step.params) in kinds for step in dropped)


def _lacking(text: str, *, for_end_user: bool) -> set[str]:
    """The params that nothing in the text could fill. An end user's own address is on record."""
    has_email = bool(EMAIL.search(text))
    found = {
        "protocol": any(map(str.isdigit, EMAIL.sub("", text))),
        "contact": has_email or PHONE.search(text),
        "to": has_email or for_end_user,
    }
    return {name for name, is_there in found.items() if not is_there}
