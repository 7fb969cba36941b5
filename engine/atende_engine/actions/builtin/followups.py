"""Scheduling, finding and cancelling follow-ups."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, NoReturn

from babel.dates import format_date
from pydantic import Field

from atende_engine.actions.action import Effect, Origin, Params, Pause, Question, Result, action
from atende_engine.actions.context import RunContext, Services
from atende_engine.core.errors import Invalid, NotFound
from atende_engine.core.types import CamelModel, Key, NotBlank
from atende_engine.dates.resolver import Mention, mentions
from atende_engine.outbound.followups import MAX_FOUND, Followup
from atende_engine.tenancy.customers import Customer

STILL_NOW = timedelta(minutes=5)
"""A model that writes down the present moment is late by as long as it took to plan."""

_NOW = {"", "agora", "já", "ahora", "ya", "now"}


class Notify(Params):
    for_callers = frozenset({"conversationKey"})

    message: Annotated[str, Field(max_length=4000, description="What the notification says."), NotBlank]
    at: str | None = Field(
        default=None,
        max_length=200,
        description="When: ISO 8601 (the customer's time zone if it has no offset), or the asker's own words,"
        " such as 'amanhã às 15h'. Absent: now.",
    )
    conversation_key: Key | None = Field(default=None, description="The conversation it is about. Absent: the run's.")


class Appointed(CamelModel):
    id: str
    at: str


class Scheduled(Result):
    followup: Appointed


class Coming(Appointed):
    message: str


class Found(Result):
    followups: list[Coming]
    truncated: bool


class Cancel(Params):
    id: Key = Field(description="From findFollowups.")


class Cancelled(Result):
    cancelled_followup: Coming


async def _lacks(services: Services, customer: Customer) -> str | None:
    return await services.followups.lacks(customer.id)


async def _has_none(services: Services, customer: Customer) -> str | None:
    collections = await services.records.collections.all(customer)
    return None if any(each.reminders for each in collections.values()) else await _lacks(services, customer)


@action("findFollowups", effect=Effect.READ, end_user=True, lacks=_has_none)
async def find_followups(params: Params, run: RunContext) -> Found:
    """List the asker's reminders and follow-ups that are still to be sent."""
    found = await run.coming_followups()
    return Found(followups=[_coming(each, run) for each in found[:MAX_FOUND]], truncated=len(found) > MAX_FOUND)


@action("cancelFollowup", effect=Effect.WRITE, end_user=True, lacks=_has_none)
async def cancel_followup(params: Cancel, run: RunContext) -> Cancelled:
    """Cancel a reminder or follow-up. It does not cancel the booking that it is about."""
    if not (found := await run.coming_followups(params.id)):
        raise NotFound("no such follow-up is still to be sent")
    followup, at = found[0], run.local(found[0].at)
    await run.about_to(
        run.say("followup_cancel", message=followup.message, day=_day(at.date(), run), time=f"{at:%H:%M}")
    )
    run.staged.append(run.cancelling(followup))
    return Cancelled(cancelled_followup=_coming(followup, run))


def _coming(followup: Followup, run: RunContext) -> Coming:
    return Coming(id=followup.id, at=run.local(followup.at).isoformat(timespec="seconds"), message=followup.message)


@action("followupNotify", effect=Effect.WRITE, end_user=True, origin=Origin.ASKER, lacks=_lacks)
async def followup_notify(params: Notify, run: RunContext) -> Scheduled:
    """Schedule a reminder or follow-up; `at` is when, in the asker's words."""
    # "In two hours" must be the same moment after the confirmation as in it.
    if "at" not in run.notes:
        later = _later((params.at or "").strip(), run)
        run.notes["at"] = later and later.isoformat()
    if run.notes["at"]:
        at = datetime.fromisoformat(run.notes["at"])
        summary = run.say("followup_later", message=params.message, day=_day(at.date(), run), time=f"{at:%H:%M}")
    else:
        at, summary = run.now, run.say("followup_now", message=params.message)
    followup, statements = await run.draft_followup(params.message, at, params.conversation_key)
    await run.about_to(summary, risky=run.notes.get("is_a_guess", False))
    run.staged.extend(statements)
    return Scheduled(followup=Appointed(id=followup.id, at=at.isoformat(timespec="seconds")))


def _later(words: str, run: RunContext) -> datetime | None:
    """The moment to fire at, in the customer's zone, or None for now."""
    now = run.now
    at = None if words.casefold() in _NOW else _from_iso(words, run) or _from_words(words, run)
    if run.may_ask and not run.task.exchanges:
        _check_against_request(at, run)
    if at is None or at > now:
        return at
    # A caller's late retry should still be heard; from a model, a time gone by is a misunderstanding.
    if run.may_ask and now - at > STILL_NOW:
        raise Pause(Question(question=run.say("followup_past", day=_day(at.date(), run), time=f"{at:%H:%M}")))
    return None


def _from_iso(words: str, run: RunContext) -> datetime | None:
    with suppress(ValueError):
        _ask_time(date.fromisoformat(words), run)
    with suppress(ValueError, OverflowError):
        at, zone = datetime.fromisoformat(words), run.now.tzinfo
        return at.replace(tzinfo=at.tzinfo or zone).astimezone(UTC).astimezone(zone)
    return None


def _from_words(words: str, run: RunContext) -> datetime:
    found = _on_the_day_asked_about(words, run) or _one_day(words, run)
    if not found or (found.ambiguous and not run.may_ask):
        _ask(run.say("followup_when"), "must clearly name one day and a time, such as 2026-03-11T15:00", run)
    if not found.time:
        _ask_time(found.start, run)
    # Asking again would get the same words; a confirmation shows how they were read.
    run.notes["is_a_guess"] = found.ambiguous
    return datetime.combine(found.start, time.fromisoformat(found.time), run.now.tzinfo)


def _one_day(words: str, run: RunContext) -> Mention | None:
    match mentions(words, _when_said(words, run), run.language):
        # A number that is left over is a date that was not understood, and the time alone would mean today.
        case [only] if only.start == only.end and not re.search(r"\d", words.replace(only.text, "")):
            return only
    return None


def _when_said(words: str, run: RunContext) -> datetime:
    """A "tomorrow" from before midnight is today, though its time was asked for and given after."""
    earlier = reversed(run.task.own_messages) if run.task.exchanges else ()
    for text, at in earlier:
        if any(each.text in words and not each.time for each in mentions(text, run.local(at), run.language)):
            return run.local(at)
    return run.now


def _on_the_day_asked_about(words: str, run: RunContext) -> Mention | None:
    """After "at what time tomorrow?", a planner may pass on the bare "15h", which alone would mean today."""
    asked = {exchange.question for exchange in run.task.exchanges}
    said = run.task.own_messages if asked else []
    for day in (mention for text, at in said for mention in mentions(text, run.local(at), run.language)):
        if not day.time and run.say("followup_time", day=_day(day.start, run)) in asked:
            joined = _one_day(f"{day.text} {words}", run)
            if joined and joined.start == day.start:
                return joined
    return None


def _check_against_request(at: datetime | None, run: RunContext) -> None:
    """Ask rather than trust a planner that dropped the day that was asked for, or made up a time for it."""
    spoken = mentions(run.task.own_words, run.now, run.language)
    coming = [mention for mention in spoken if mention.start > run.now.date()]
    if at is None and coming:
        raise Pause(Question(question=run.say("followup_when")))
    if at and not any(m.time for m in spoken) and any(m.start <= at.date() <= m.end for m in coming):
        _ask_time(at.date(), run)


def _ask_time(day: date, run: RunContext) -> NoReturn:
    _ask(run.say("followup_time", day=_day(day, run)), f"needs a time as well as a day, such as {day}T15:00", run)


def _ask(question: str, rule: str, run: RunContext) -> NoReturn:
    raise Pause(Question(question=question)) if run.may_ask else Invalid(f"params.at: {rule}")


def _day(day: date, run: RunContext) -> str:
    return format_date(day, "long", run.language)
