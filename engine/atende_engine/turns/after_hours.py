"""What becomes of a handoff, or a request for approval, while the business is closed."""

from datetime import datetime

from babel.dates import format_date

from atende_engine.answers.claims import claims
from atende_engine.answers.handoffs import without_promises
from atende_engine.channels.jelou import ActionRequired, HandoffRequested, Part, TextPart
from atende_engine.channels.rendering import plain_text, render
from atende_engine.channels.whatsapp import for_whatsapp
from atende_engine.core.language import Language, language_of, say
from atende_engine.tenancy.customers import Customer
from atende_engine.turns.replies import Answer, joined

NO_AGENT = "no_agent"
"""The reason of a handoff on a channel that no agent or router answers."""

_DAYS = {"pt": "EEEE, d 'de' MMMM", "es": "EEEE d 'de' MMMM", "en": "EEEE, MMMM d"}


def heeding_hours(answer: Answer, customer: Customer, now: datetime) -> Answer:
    """For an answer as it goes out, whoever wrote it: a draft may be approved long after it was made."""
    reasons = handoff_reasons(answer)
    awaits = answer.is_notice and any(isinstance(signal, ActionRequired) for signal in answer.reply.signals)
    if not (reasons or awaits) or answer.by_operator or answer.reply.error or customer.schedule.is_open(now):
        return answer
    language = answer.language or language_of(customer.locale)
    when = _opening(customer, language, now)
    if awaits:
        away = render(say("staff_away", language, when=when), (), (), language)
        return answer.with_outputs(joined(answer.reply.outputs, away))
    said = _without(customer.say("handing_off", language), answer.reply.outputs)
    if any(claims(plain_text(answer.reply.outputs))) and not any(claims(plain_text(said))) and answer.done:
        said = joined(render(answer.done, (), (), language), said)  # It was told in one sentence with the promise.
    if NO_AGENT in reasons and not customer.texts.closed:
        closed = say("closed_with_no_agent", language, when=when)
    else:
        closed = customer.say("closed", language, when=when)
    return answer.with_outputs(joined(said, render(closed, (), (), language)), is_after_hours=True)


def handoff_reasons(answer: Answer) -> list[str | None]:
    return [signal.reason for signal in answer.reply.signals if isinstance(signal, HandoffRequested)]


def _without(promise: str, parts: list[Part]) -> list[Part]:
    kept: list[Part] = []
    for part in parts:
        if not isinstance(part, TextPart):
            kept.append(part)
            continue
        text = part.text.removesuffix(promise.strip()).removesuffix(for_whatsapp(promise).strip())
        if text := without_promises(text).strip():
            kept.append(part.model_copy(update={"text": text}))
    return kept


def _opening(customer: Customer, language: Language, now: datetime) -> str:
    if not (opens := customer.schedule.next_opening(now)):
        return say("opens_some_day", language)
    is_today = opens.date() == now.astimezone(opens.tzinfo).date()
    day = format_date(opens.date(), _DAYS[language], locale=language)
    return say("opens_today" if is_today else "opens_on", language, day=day, time=f"{opens:%H:%M}")
