"""Going through an audience's records by their values."""

from atende_engine.errors import Invalid
from atende_engine.records.record import Record
from atende_engine.records.view import RecordsView
from atende_engine.shapes import Json


async def equal_to(view: RecordsView, name: str, wanted: Json, limit: int) -> list[Record]:
    """The oldest records that have these values, whatever the case of a text."""
    visible = await view.collection(name)
    wanted = visible.as_declared(wanted)
    owner = str(wanted.pop("lead_id")) if "lead_id" in wanted and not view.is_end_user else None
    if owner == "":
        return []
    unseen = wanted.keys() - {"id", *visible.readable}
    found: list[Record] = []
    async for page in view.scan(name, owner):
        unseen = {field for field in unseen if not any(field in record.data for record in page)}
        found += (each for each in page if all(_same(each.flat.get(key), value) for key, value in wanted.items()))
        if len(found) >= limit:
            break
    if unseen:  # "None found" would be a wrong answer to a misspelt field.
        raise Invalid(f"data: cannot filter by {', '.join(sorted(unseen))}; use {', '.join(visible.readable)}")
    return found[:limit]


def _same(stored: object, wanted: object) -> bool:
    if isinstance(stored, str) and isinstance(wanted, str):
        return stored.casefold() == wanted.casefold()
    return stored == wanted
