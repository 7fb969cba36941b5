"""The action that says which times can be booked."""

from datetime import date

from pydantic import Field

from atende_engine.actions.action import Effect, Params, Result, action
from atende_engine.actions.context import RunContext, Services
from atende_engine.core.types import Json, Key
from atende_engine.records.view import RecordsView
from atende_engine.tenancy.audience import Audience

MAX_SLOTS = 50


class FindSlots(Params):
    collection: Key = Field(description="A collection that takes bookings.")
    first: date = Field(alias="from", description="The first day, as YYYY-MM-DD.", lt=date(9000, 1, 1))
    to: date | None = Field(default=None, description="The last day; by default the first.", lt=date(9000, 1, 1))
    where: Json = Field(
        default_factory=dict, description="The place, such as a branch, and the minutes if a field holds them."
    )
    moving: Key | None = Field(default=None, description="The id of a booking being moved, whose time counts as free.")


class SlotsFound(Result):
    slots: list[Json] = Field(description="The earliest first, each with its `start`, its `end` and its place.")
    truncated: bool = Field(description=f"Whether there are more than these {MAX_SLOTS}.")


async def _takes_bookings(services: Services, audience: Audience) -> bool:
    return any(each.collection.booking for each in await RecordsView(services.records, audience).collections())


@action("findFreeSlots", effect=Effect.READ, end_user=True, is_listed=_takes_bookings)
async def find_free_slots(params: FindSlots, run: RunContext) -> SlotsFound:
    """Find the times that are free to book. Nothing else knows them: do not work them out from hours or records."""
    days = params.first, params.to or params.first
    slots = await run.records.free_slots(
        params.collection, params.where, *days, now=run.now, count=MAX_SLOTS + 1, moving=params.moving
    )
    return SlotsFound(slots=slots[:MAX_SLOTS], truncated=len(slots) > MAX_SLOTS)
