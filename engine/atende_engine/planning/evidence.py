"""What a model's words are checked against, and the plain sentence that code says when they fail."""

import asyncio
from collections.abc import Mapping, Sequence

from atende_engine.actions.action import Action, Effect
from atende_engine.actions.builtin.replies import effects_done, has_failed, refusals_told, untold
from atende_engine.actions.context import RunContext
from atende_engine.answers.checks import Fault, faults
from atende_engine.answers.evidence import Evidence, Words
from atende_engine.conversations.conversations import Message
from atende_engine.core.language import Language, say
from atende_engine.models.asking import clipped, quoted
from atende_engine.planning.sent import Sent
from atende_engine.runs.task import Citation, Responded, Step

CHECKED_AT_ONCE = 5000
"""Up to this many characters are checked on the event loop: a thread would cost more."""


def evidence_of(
    run: RunContext,
    actions: Mapping[str, Action],
    language: Language,
    *,
    history: Sequence[Message] = (),
    sent: Sent | None = None,
    texts: Sequence[str] = (),
    results: Sequence[str] = (),
    earlier: Sequence[Step] = (),
) -> Evidence:
    """The run's own words and effects, with what else its model was shown."""
    task, profile, recent = run.task, run.model.profile, untold(run.finished)
    said = [
        (clipped(each.text, profile.message_characters), each.created_at) for each in history if each.role == "user"
    ]
    told = run.finished[: len(run.finished) - len(recent)]
    effects = {name for name, action in actions.items() if action.effect in (Effect.WRITE, Effect.OUTSIDE)}

    def shown(value: object) -> str:
        return clipped(quoted(value), profile.result_characters)

    def deeds(steps: Sequence[Step]) -> list[str]:
        return [f"{s.action} {s.summary} {shown(s.params)} {shown(s.result)}" for s in steps if s.took_effect]

    return Evidence(
        now=run.now,
        language=language,
        said=[Words(text, run.local(at)) for text, at in (*said, *task.own_messages)],
        texts=[
            task.agent_instructions,
            quoted(task.variables),
            *(clipped(each.text, profile.message_characters) for each in history if each.role != "user"),
            *(f"{each.question}\n{each.guidance or ''}" for each in task.exchanges),
            *texts,
        ],
        files=[*sent.texts, *sent.places] if sent else (),
        has_pictures=bool(sent and sent.pictures),
        results=results,
        done=deeds(recent),
        done_earlier=deeds([*earlier, *told]),
        failed=[
            f"{step.action} {shown(step.params)} {step.error or ''}"
            for step in recent
            if step.action in effects and step.status != "completed"
        ],
        errors=[step.error for step in run.finished if step.error],
        awaits_person=bool(task.waiting.person_since),
        awaits_approval=bool(task.waiting.approvals),
    )


async def faults_of(message: str, evidence: Evidence, *, hands_off: bool = False) -> list[Fault]:
    said = (words.text for words in evidence.said)
    read = (message, *evidence.texts, *evidence.files, *evidence.results, *evidence.done, *said)
    if sum(map(len, read)) <= CHECKED_AT_ONCE:
        return faults(message, evidence, hands_off=hands_off)
    return await asyncio.to_thread(faults, message, evidence, hands_off=hands_off)


def plain_answer(
    run: RunContext, language: Language, found: Sequence[Fault] = (), *, handoff: bool = False
) -> Responded:
    """What is sure to be true. A promise of a person is made true, where a person can be called."""
    recent, kinds = untold(run.finished), {fault.kind for fault in found}
    handoff = handoff or ("handoff" in kinds and bool(run.audience.channel_id))
    effects = [step for step in recent if step.took_effect]
    refusal = refusals_told(recent)
    if handoff:
        ending = "handing_off"
    elif refusal:
        ending = ""
    elif has_failed(recent):
        ending = "could_not_finish"
    elif effects:
        ending = ""
    elif "deed" in kinds or any(exchange.is_declined for exchange in run.task.exchanges[-1:]):
        ending = "unchanged"
    else:
        ending = "cannot_do" if "handoff" in kinds else "dont_know"
    sentences = [effects_done(effects, language), refusal, ending and run.audience.customer.say(ending, language)]
    if "deed" in kinds and (waiting := run.task.waiting.approvals):
        sentences.append(say("still_awaits_approval", language, effects="; ".join(waiting.values())))
    return Responded(
        message=" ".join(filter(None, sentences)),
        sources=[Citation(step_number=step.step_number) for step in effects],
        unanswered=ending in ("dont_know", "could_not_finish"),
        handoff=handoff,
    )
