"""What a change to a record will do, in the asker's language."""

import re

from atende_engine.core.language import Language, say
from atende_engine.core.types import Json
from atende_engine.records.collections import LEADS, TICKETS
from atende_engine.records.display import DATE, TIME, UUID, Display, as_words, labels, one_line, quoted
from atende_engine.records.record import Record
from atende_engine.records.visible import VisibleCollection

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
_NAMING = re.compile(r"\b(?:nome|nombre|name|t[ií]tulo|title|assunto|asunto|subject|c[oó]digo|code|n[uú]mero|number)\b")
_TELLING_VALUES = 3
_TELLING_LENGTH = 60


def writing(
    visible: VisibleCollection,
    before: Record | None,
    data: Json,
    owner: Record | None,
    display: Display,
    *,
    adds_note: bool,
) -> str:
    """`before` and `owner` must hold only what the asker may see."""
    declared = visible.readable | visible.writable
    display = display.among([*visible.collection.rules.fields, *data, *(before.data if before else ())])
    fields = {name: declared.get(name, {}) for name in _in_order(data) if not (adds_note and name == "notes")}
    if visible.collection.is_built_in:
        fields = {name: {"title": label(visible, name, display.language)} | field for name, field in fields.items()}
    values = [
        f"{title}{':' * isinstance(data[name], bool)} {display.value(data[name], name, fields[name])}"
        for name, title in labels(fields).items()
    ]
    if adds_note:
        values.append(display.say("record_new_note", note=display.value(data["notes"], "notes", {})))
    listed = display.joined(values)
    if owner:
        listed = ", ".join(filter(None, (listed, display.say("record_owner", lead=_lead(owner, display)))))
    if not before:
        kind = visible.name if visible.collection.is_built_in else "other"
        return display.say(f"record_create_{kind}", collection=_title(visible), values=listed)
    return display.say("record_update", record=_named(visible, before, display), values=listed)


def deleting(visible: VisibleCollection, record: Record, display: Display) -> str:
    display = display.among([*visible.collection.rules.fields, *record.data])
    return display.say("record_delete", record=_named(visible, record, display))


def label(visible: VisibleCollection, field: str, language: Language) -> str:
    """A field's name as a person is told it."""
    if title := (visible.readable | visible.writable).get(field, {}).get("title"):
        return str(title)
    return built_in_label(field, language) if visible.collection.is_built_in else field.replace("_", " ")


def built_in_label(field: str, language: Language) -> str:
    return say(f"record_field_{field}", language) if field in _TRANSLATED else field.replace("_", " ")


def _named(visible: VisibleCollection, record: Record, display: Display) -> str:
    if visible.name == LEADS:
        return display.say("record_own_lead") if visible.is_narrowed else _lead(record, display)
    if visible.name == TICKETS and "protocol" in record.data:
        return display.say("record_ticket", protocol=one_line(str(record.data["protocol"])))
    name = display.say("record_a_ticket" if visible.name == TICKETS else "record_other", collection=_title(visible))
    return name + _telling(record, visible.readable, display)


def _lead(record: Record, display: Display) -> str:
    if name := record.data.get("name"):
        return display.say("record_lead", name=quoted(str(name)))
    return display.say("record_a_lead") + _telling(record, {}, display)


def _telling(record: Record, fields: dict[str, Json], display: Display) -> str:
    """The first few values by which a person knows the record, in brackets."""
    names = [name for name in _in_order(record.data) if _tells(record.data[name])][:_TELLING_VALUES]
    if not names:
        return ""
    is_built_in = record.collection in (LEADS, TICKETS)
    titled = {name: {"title": built_in_label(name, display.language)} if is_built_in else {} for name in names}
    schema = {"properties": {name: titled[name] | fields.get(name, {}) for name in names}}
    return " " + display.fields({name: record.data[name] for name in names}, schema)


def _tells(value: object) -> bool:
    if isinstance(value, str):
        return 0 < len(value.strip()) <= _TELLING_LENGTH and not UUID.search(value)
    return type(value) in (int, float)


def _in_order(data: Json) -> list[str]:
    """Names first, then days, times, text, numbers and booleans. JSON from the wire has no order, nor its schema."""

    def rank(name: str) -> tuple[bool | str, ...]:
        text = value if isinstance(value := data[name], str) else ""
        firsts = (_NAMING.search(as_words(name)), DATE.match(text), TIME.match(text), text, not isinstance(value, bool))
        return *(not is_first for is_first in firsts), name

    return sorted(data, key=rank)


def _title(visible: VisibleCollection) -> str:
    return as_words(str(visible.collection.json_schema.get("title") or visible.name.replace("-", " ")))
