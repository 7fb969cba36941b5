"""The effects that wait for a yes, and the one question that covers them."""

from pydantic import BaseModel, Field

from atende_engine.actions.action import Pause, Question
from atende_engine.core.language import Language, say
from atende_engine.core.types import Json


class PreparedEffect(BaseModel):
    step_number: int
    action: str
    params: Json
    summary: str
    notes: Json = Field(default_factory=dict)
    """What its action worked out, which it is given again so that it does exactly that."""
    is_reworded: bool = False
    """Whether an earlier version wrote the summary, so that today's would differ for the same effect."""
    rule: str | None = None
    """The name of the rule that makes it wait."""
    message: str | None = None
    """That rule's message, filled in with what the asker may read."""
    wording: str | None = None
    """That rule's own summary, for telling the asker what became of the effect."""
    needs_approval: bool = False
    """Whether that rule wants an operator's yes, and not the asker's."""

    @property
    def own_question(self) -> str | None:
        return None if self.needs_approval else self.message

    def goes_with(self, other: "PreparedEffect") -> bool:
        """Whether one question, to one person, can cover both."""
        return self.needs_approval == other.needs_approval and not (self.own_question or other.own_question)


class Confirmation(BaseModel):
    """A yes covers exactly these effects."""

    effects: list[PreparedEffect]
    is_given: bool = False
    is_approved: bool = False
    """Whether it was an operator who gave it."""

    @property
    def summaries(self) -> list[str]:
        return [effect.summary for effect in self.effects]

    def of_step(self, step_number: int) -> PreparedEffect | None:
        return next((effect for effect in self.effects if effect.step_number == step_number), None)

    def covers(self, effect: PreparedEffect) -> bool:
        shown = self.of_step(effect.step_number)
        if not (shown and (self.is_approved if effect.needs_approval else self.is_given)):
            return False
        is_same = shown.summary == effect.summary or shown.is_reworded
        return is_same and effect.message in (None, shown.message)

    def question(self, language: Language) -> Question:
        first, *others = self.summaries
        listed = "\n".join("• " + "\n  ".join(summary.splitlines()) for summary in self.summaries)
        text = say("confirm_several", language, effects=listed) if others else say("confirm", language, effect=first)
        text = text if others else self.effects[0].own_question or text
        return Question(question=text, context="confirmation", options=[say("yes", language), say("no", language)])


class NeedsConfirmation(Pause):
    def __init__(self, confirmation: Confirmation, language: Language) -> None:
        super().__init__(confirmation.question(language))
        self.confirmation = confirmation
