"""Why a conversation needed a person, in the few words that the insights count by."""

import re

from atende_engine.channels.jelou import HandoffRequested
from atende_engine.turns.after_hours import NO_AGENT
from atende_engine.turns.replies import Answer
from atende_engine.turns.session import Session

_OWN = {"the agent asked for a person": "asked_for_a_person"} | {
    reason: reason for reason in ("unanswered", "no_match", NO_AGENT)
}
_LABEL = re.compile(r"[^\d@]{1,60}")


def reason_in_turn(answer: Answer, before: Session, now: str) -> str | None:
    """An external agent's reason is kept if it reads as a label. A story about one person would group with nothing."""
    handoff = next((signal for signal in answer.reply.signals if isinstance(signal, HandoffRequested)), None)
    if not handoff or before.is_with_a_person(now):
        return "already_with_a_person" if before.needs_a_person(now) else None
    if answer.gives_up:
        return "failure"
    if answer.unanswered_question:
        return "unanswered"
    reason = " ".join((handoff.reason or "").lower().split())
    return _OWN.get(reason) or (reason if _LABEL.fullmatch(reason) else "other")
