"""What a hosted model is told of the business's hours, and of what waits for its staff."""

from collections.abc import Iterator

from atende_engine.actions.context import RunContext
from atende_engine.models.asking import clipped, quoted

CLOSED_DAYS_SHOWN = 30
SUMMARY_CHARACTERS = 1000

_WEEK = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def opening_hours(run: RunContext) -> Iterator[str]:
    customer = run.audience.customer
    if customer.hours:
        days = zip(_WEEK, customer.hours.week, strict=True)
        week = (f"{day} {', '.join(spans).replace('-', ' to ') or 'closed'}" for day, spans in days)
        yield f"Opening hours: {'; '.join(week)}."
    if closed := sorted(day for day in customer.closed_on if day >= run.now.date()):
        listed = ", ".join(f"{day:%A %Y-%m-%d}" for day in closed[:CLOSED_DAYS_SHOWN])
        yield f"Closed all day on: {listed}{', and on some later days' if closed[CLOSED_DAYS_SHOWN:] else ''}."


def open_or_closed(run: RunContext) -> Iterator[str]:
    customer, now = run.audience.customer, run.now
    if not (customer.hours or customer.closed_on):
        return
    is_open, opens = customer.schedule.is_open(now), customer.schedule.next_opening(now)
    next_opening = f" It next opens on {opens:%A %Y-%m-%d} at {opens:%H:%M}." if opens else ""
    yield f"The business is {'open' if is_open else 'closed'} now.{next_opening}"
    if run.audience.channel_id and not is_open:
        yield (
            'Help as usual. If they need a person, still set "handoff", but do not say that one is coming now:'
            " a sentence on when the staff are back is added for you."
        )


def waiting_for_staff(run: RunContext) -> Iterator[str]:
    waiting = run.task.waiting
    if waiting.person_since:
        yield (
            f"Since {run.local(waiting.person_since):%A %Y-%m-%d %H:%M} they are waiting for a person, and the staff"
            " know. Go on helping, and hand off again only if their latest message asks for a person."
        )
    if waiting.approvals:
        yield (
            "When they last wrote, these requests of theirs were waiting for the staff's approval, and were NOT done."
            " Do not give their steps again. They will be told the outcome. If they no longer want one, use"
            " withdrawRequest. To change one, withdraw it and then make the new request."
        )
        for number, summary in enumerate(waiting.approvals.values(), 1):
            yield f"- {quoted(clipped(summary, SUMMARY_CHARACTERS))} (request {number})"
