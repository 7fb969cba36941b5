"""Finds what is untrue in a model's reply or question."""

from typing import Literal, NamedTuple

from atende_engine.answers.approvals import false_approvals
from atende_engine.answers.deeds import false_deeds
from atende_engine.answers.evidence import Evidence
from atende_engine.answers.handoffs import false_handoffs
from atende_engine.answers.sources import unsupported_figures

MAX_NAMED = 5
"""How many faults of one kind are worth telling the model."""
MAX_QUOTED = 120

Kind = Literal["figure", "deed", "handoff"]

_NOTES: dict[Kind, str] = {
    "figure": '"{}" is in nothing that you were shown: correct it, leave it out, or, if it is a total or a difference, '
    "say so and state the figures that it comes from.",
    "deed": '"{}" says that something was or is being done, but no step did it and no result shows it.',
    "handoff": '"{}" says that a person will take over, but you did not hand off.',
}
_FROM_A_PICTURE = " If you read it in their picture, give it in a short sentence of its own that names the picture."


class Fault(NamedTuple):
    kind: Kind
    note: str
    """A sentence for the model that names the fault."""


def faults(message: str, evidence: Evidence, *, hands_off: bool) -> list[Fault]:
    found: dict[Kind, list[str]] = {
        "figure": unsupported_figures(message, evidence),
        "deed": false_deeds(message, evidence) + false_approvals(message, evidence),
        "handoff": [] if hands_off else false_handoffs(message, evidence),
    }
    notes = _NOTES | {"figure": _NOTES["figure"] + _FROM_A_PICTURE} if evidence.has_pictures else _NOTES
    return [
        Fault(kind, notes[kind].format(quote[:MAX_QUOTED]))
        for kind, quotes in found.items()
        for quote in list(dict.fromkeys(quotes))[:MAX_NAMED]
    ]
