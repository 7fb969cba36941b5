"""What an import is to write, in an order that lets it be committed a little at a time."""

import json
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from atende_engine.core.types import Json
from atende_engine.records.bookings import Booked
from atende_engine.records.constraints import Claims
from atende_engine.records.contacts import Contact

BATCH_WRITES = 200
BATCH_CHARACTERS = 256 * 1024


class Replaced(NamedTuple):
    """What a record had when its row was checked. Of its fields, only those that the row changes."""

    data: Json
    lead_id: str | None
    external_id: str | None


class Write(NamedTuple):
    row: int | None
    """Its row in the file, which a deletion lacks."""
    id: str
    record: str | None = None
    """As JSON. None deletes it."""
    replaced: Replaced | None = None
    """None for a new record."""
    contacts: Sequence[Contact] = ()
    """To give to a lead."""
    unheld: Sequence[Contact] = ()
    """The contacts for which a lead is made, since no lead had them."""


class Batch(BaseModel):
    is_of_owners: bool = False
    """Whether it makes the leads that the rows of another collection belong to."""
    groups: list[list[Write]]
    """The writes of a group are committed together."""


def batches(groups: Iterable[list[Write]], *, is_of_owners: bool = False) -> Iterator[str]:
    """Each a `Batch`, as JSON."""
    taken: list[list[Write]] = []
    writes = characters = 0
    for group in groups:
        if writes >= BATCH_WRITES or characters >= BATCH_CHARACTERS:
            yield json.dumps({"is_of_owners": is_of_owners, "groups": taken})
            taken, writes, characters = [], 0, 0
        taken.append(group)
        writes += len(group)
        characters += sum(len(write.record or "") for write in group)
    if taken:
        yield json.dumps({"is_of_owners": is_of_owners, "groups": taken})


def in_groups(writes: Sequence[Write], taken: Claims, stored: Claims) -> Iterator[list[Write]]:
    """A write comes after those whose value or time it takes over. Those that swap are in one group."""
    by_id = {write.id: write for write in writes}
    needs = _needs(taken, stored, by_id)
    # Checking a commit's bookings takes in all the time between the first and the last.
    starts = {each.record_id: each.start for each in taken.booked}
    seen: set[str] = set()
    placed: set[str] = set()
    awaited: set[str] = set()
    group: list[Write] = []
    for first in sorted(by_id, key=lambda id: starts.get(id, 0)):
        path = [] if first in seen else [(first, iter(needs.get(first, ())))]
        seen.add(first)
        while path:
            id, left = path[-1]
            if needed := next((each for each in left if each not in seen), None):
                seen.add(needed)
                path.append((needed, iter(needs.get(needed, ()))))
                continue
            path.pop()
            placed.add(id)
            group.append(by_id[id])
            awaited.discard(id)
            awaited.update(each for each in needs.get(id, ()) if each not in placed)
            if not awaited:
                yield group
                group = []


def _needs(taken: Claims, stored: Claims, writes: Mapping[str, Write]) -> dict[str, list[str]]:
    """For a record, the ids of those that give up what it takes."""
    needs: defaultdict[str, list[str]] = defaultdict(list)
    values, times = taken.frees_values & writes.keys(), taken.frees_time & writes.keys()
    holders = {each.digest: each.record_id for each in stored.values if each.record_id in values}
    for value in taken.values:
        if holder := holders.get(value.digest):
            needs[value.record_id].append(holder)
    freed: list[Booked] = sorted(each for each in stored.booked if each.record_id in times)
    longest = max((each.end - each.start for each in freed), default=0)
    for place, start, end, id in taken.booked:
        near = freed[bisect_right(freed, (place, start - longest)) : bisect_left(freed, (place, end))]
        needs[id] += [each.record_id for each in near if each.end > start]
    return needs
