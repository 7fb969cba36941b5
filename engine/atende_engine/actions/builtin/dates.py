"""The action that turns spoken dates into calendar dates."""

import asyncio
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from atende_engine.actions.action import Effect, Origin, Params, Result, action
from atende_engine.actions.context import RunContext
from atende_engine.core.language import language_of
from atende_engine.dates.resolver import Mention, likely_language, mentions
from atende_engine.tenancy.customers import LocaleTag, TimeZone


def _from_iso(value: object) -> object:
    # Left to itself, pydantic would read "20260310" as seconds since 1970.
    return value if isinstance(value, datetime) else datetime.fromisoformat(str(value))


def _plausible(moment: datetime) -> datetime:
    if not 1900 <= moment.year < 2100:
        raise ValueError("must be in the years 1900 to 2099")
    return moment


class DateText(Params):
    for_callers = frozenset({"reference", "timeZone", "locale"})

    text: str = Field(max_length=10_000, description="The words that mention a date, as they were written.")
    reference: Annotated[datetime, BeforeValidator(_from_iso), AfterValidator(_plausible)] | None = Field(
        default=None,
        description="When the text was written, in ISO 8601; local time if it has no offset. Default: now.",
    )
    time_zone: TimeZone | None = Field(default=None, description="The writer's IANA zone. Default: the customer's.")
    locale: LocaleTag | None = Field(default=None, description="Such as pt or pt-BR. Default: told from the text.")


class DatesFound(Result):
    mentions: list[Mention]


@action("analyzeDateMention", effect=Effect.READ, end_user=True, origin=Origin.ASKER)
async def analyze_date_mention(params: DateText, run: RunContext) -> DatesFound:
    """Turn words such as "tomorrow" or "next Friday" into calendar dates."""
    zone = ZoneInfo(params.time_zone or run.audience.customer.time_zone)
    moment = params.reference or run.now
    reference = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    language = language_of(params.locale) if params.locale else likely_language(params.text, run.language)
    return DatesFound(mentions=await asyncio.to_thread(mentions, params.text, reference, language))
