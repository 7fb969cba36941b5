"""What a person is told of a request that a rule sends to an operator."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from babel.dates import format_skeleton

from atende_engine.channels.jelou import ActionRequired, TurnReply
from atende_engine.channels.rendering import render
from atende_engine.core.language import Language, say
from atende_engine.runs.run import Run
from atende_engine.turns.replies import Answer, ProposedWrite, joined


def awaiting(answer: Answer, approval_id: str, language: Language) -> Answer:
    reasons = dict.fromkeys(write.message or "" for write in answer.writes)
    return _notice(answer, language, [*reasons, _about("awaits_approval", answer.writes, language)], approval_id)


def still_awaiting(answer: Answer, approval_id: str, same: Sequence[ProposedWrite], language: Language) -> Answer:
    rest = say("rest_not_done", language) if len(answer.fingerprints) > len(same) else ""
    return _notice(answer, language, [_about("still_awaits_approval", same, language), rest], approval_id)


def left_undone(answer: Answer, why: str, language: Language) -> Answer:
    """In place of a question or a request whose run is being ended. `why` names a text."""
    return _notice(answer, language, [say(why, language)])


def rejection(writes: Sequence[ProposedWrite], language: Language) -> str:
    return _about("not_approved", writes, language)


def expiry(asked_at: str, time_zone: str, language: Language) -> str:
    """It does not say what the request was: a new message would keep that beyond its retention."""
    day = format_skeleton("MMMMd", datetime.fromisoformat(asked_at), ZoneInfo(time_zone), locale=language)
    return say("approval_expired", language, day=day)


def undone(writes: Sequence[ProposedWrite], run: Run) -> list[ProposedWrite]:
    completed = [(step.action, step.params) for step in run.finished if step.status == "completed"]
    return [write for write in writes if (write.action, write.params) not in completed]


def approval(writes: Sequence[ProposedWrite], run: Run) -> str:
    """Nothing if the run asks the operator again, as it does when what they approved has changed meanwhile."""
    if not (left := undone(writes, run)) or (run.failure and run.failure.code == "effect_unknown"):
        return _about("approved", writes, run.language)
    if run.awaits_operator and not any(step.status == "failed" for step in run.finished):
        return ""
    return _about("approved_but_not_done", left, run.language)


def opened_by(text: str, answer: Answer, language: Language) -> Answer:
    return answer.with_outputs(joined(render(text, (), (), language), answer.reply.outputs), is_foreign=True)


def in_words(writes: Sequence[ProposedWrite]) -> str:
    return "; ".join(write.wording or write.summary or write.action for write in writes)


def _about(text: str, writes: Sequence[ProposedWrite], language: Language) -> str:
    return say(text, language, effects=in_words(writes))


def _notice(answer: Answer, language: Language, sentences: Sequence[str], approval_id: str | None = None) -> Answer:
    outputs = render(" ".join(filter(None, [answer.done, *sentences])), (), (), language)
    reply = TurnReply(
        status="action_required" if approval_id else "completed",
        outputs=outputs,
        signals=[ActionRequired(action_id=approval_id, name="approval")] if approval_id else [],
    )
    return Answer(reply=reply, run_id=answer.run_id, language=language, is_notice=True)
