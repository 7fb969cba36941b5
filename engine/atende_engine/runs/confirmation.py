"""When an effect needs the asker's word first, and what counts as that word."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from atende_engine.actions.action import Action, Origin, Pause, Question
from atende_engine.actions.task import Step
from atende_engine.knowledge.words import words
from atende_engine.language import Language, say
from atende_engine.runs.references import referred_steps
from atende_engine.shapes import Json

_YES = frozenset(
    [
        "sim",
        "s",
        "si",
        "yes",
        "y",
        "yep",
        "yeah",
        "ok",
        "okay",
        "confirmo",
        "confirma",
        "confirmar",
        "confirmado",
        "confirm",
        "confirmed",
        "pode",
        "claro",
        "isso",
        "certo",
        "correto",
        "correcto",
        "dale",
        "sure",
        "autorizo",
    ]
)
_NO = frozenset(["nao", "n", "no", "nope", "cancela", "cancelar", "cancele", "cancel", "nunca", "negativo"])
_COURTESY = frozenset(
    [
        "por",
        "favor",
        "please",
        "obrigado",
        "obrigada",
        "gracias",
        "thanks",
        "thank",
        "you",
        "eu",
        "ser",
        "fazer",
        "mesmo",
    ]
)


class Confirmation(BaseModel):
    """The effect that the asker was shown. A yes covers exactly this one."""

    step_number: int
    summary: str
    notes: Json = Field(default_factory=dict)
    is_given: bool = False


class NeedsConfirmation(Pause):
    def __init__(self, confirmation: Confirmation, language: Language) -> None:
        question = say("confirm", language, effect=confirmation.summary)
        super().__init__(
            Question(question=question, context="confirmation", options=[say("yes", language), say("no", language)])
        )
        self.confirmation = confirmation


def verdict(reply: str, effect: str) -> Literal["yes", "no", "other"]:
    """Only a clear yes confirms: "sim, mas para outro número" and "sim?" are something else."""
    said = set(words(reply)) - _COURTESY - set(words(effect)[:1])  # "Pode enviar" repeats the effect's verb.
    if said and said <= _YES and "?" not in reply and all(char.isalpha() or char in " \n,.!" for char in reply):
        return "yes"
    return "no" if said and said <= _NO else "other"


def steps_from_the_world(steps: Sequence[Step], actions: Mapping[str, Action], known: set[int]) -> set[int]:
    """`known` and the steps of a new plan that hold text from the web or a tool, or refer to one that does."""
    found = set(known)
    for step in steps:
        if actions[step.action].origin is Origin.WORLD or referred_steps(step.params) & found:
            found.add(step.step_number)
    return found
