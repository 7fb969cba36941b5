"""What a change to a record will do, in the asker's language."""

import json

from atende_engine.language import Language, say
from atende_engine.records.collections import LEADS, TICKETS
from atende_engine.records.record import Record
from atende_engine.records.visible import VisibleCollection
from atende_engine.shapes import Json

_TRANSLATED = (
    "name",
    "phone",
    "email",
    "legal_id",
    "address",
    "protocol",
    "subject",
    "description",
    "priority",
    "notes",
)


def writing(
    visible: VisibleCollection,
    before: Record | None,
    data: Json,
    owner: Record | None,
    language: Language,
    *,
    adds_note: bool,
) -> str:
    """`before` must hold only what the asker may see."""
    values = [
        f"{label(visible, name, language)} {say('record_blank', language) if value is None else _quoted(value)}"
        for name, value in data.items()
        if not (adds_note and name == "notes")
    ]
    values.sort()  # The same change must read the same, and JSON from the wire has no order.
    if adds_note:
        values.append(say("record_new_note", language, note=_quoted(data["notes"] or "")))
    if owner:
        values.append(say("record_owner", language, lead=_named(owner, language)))
    listed = ", ".join(values)
    if not before:
        kind = visible.name if visible.collection.is_built_in else "other"
        return say(f"record_create_{kind}", language, collection=visible.name, values=listed)
    is_own_lead = visible.is_narrowed and visible.name == LEADS
    record = say("record_own_lead", language) if is_own_lead else _named(before, language)
    return say("record_update", language, record=record, values=listed)


def deleting(record: Record, language: Language) -> str:
    return say("record_delete", language, record=_named(record, language))


def label(visible: VisibleCollection, field: str, language: Language) -> str:
    """A field's name as a person is told it."""
    if title := (visible.readable | visible.writable).get(field, {}).get("title"):
        return str(title)
    return built_in_label(field, language) if visible.collection.is_built_in else field.replace("_", " ")


def built_in_label(field: str, language: Language) -> str:
    return say(f"record_field_{field}", language) if field in _TRANSLATED else field.replace("_", " ")


def _named(record: Record, language: Language) -> str:
    if record.collection == TICKETS:
        return say("record_ticket", language, protocol=record.data.get("protocol", record.id))
    if record.collection == LEADS:
        return say("record_lead", language, name=_quoted(record.data.get("name", record.id)))
    return say("record_other", language, id=record.id, collection=record.collection)


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
