"""A collection as one audience sees it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from atende_engine.core.types import Json
from atende_engine.core.words import words
from atende_engine.records.collections import Collection
from atende_engine.records.record import Record


@dataclass(frozen=True)
class VisibleCollection:
    collection: Collection
    is_narrowed: bool
    """Whether it is an end user's sight of it. The operator also reads and writes fields that are not declared."""

    @property
    def name(self) -> str:
        return self.collection.name

    @property
    def description(self) -> str:
        return self.collection.description

    @property
    def is_personal(self) -> bool:
        """Whether its records depend on which end user asks."""
        return self.is_narrowed and self.collection.end_user_access != "public"

    @property
    def shows_undeclared(self) -> bool:
        return not self.is_narrowed or self.collection.is_wholly_public

    @property
    def readable(self) -> dict[str, Json]:
        """Each field's schema, by its name."""
        return self._fields(self.collection.readable)

    @property
    def writable(self) -> dict[str, Json]:
        return self._fields(self.collection.writable)

    @property
    def required(self) -> list[str]:
        """What this audience must give for a new record."""
        writable, rules = self.writable, self.collection.rules
        return [name for name in rules.required if name in writable and name not in rules.defaults]

    def shown(self, records: Iterable[Record]) -> list[Record]:
        if not self.is_narrowed:
            return list(records)
        names = self.collection.readable
        hidden: Json = {"external_id": None}
        if self.collection.end_user_access == "public":
            hidden["lead_id"] = None
        if self.collection.is_wholly_public:
            return [record.model_copy(update=hidden) for record in records]
        return [
            record.model_copy(update=hidden | {"data": {key: record.data[key] for key in names if key in record.data}})
            for record in records
        ]

    def as_declared(self, data: Json) -> Json:
        """Forgive what has only one meaning: the case and accents of a name or a choice, and 7 for "7"."""
        fields = self.readable | self.writable
        return self.coerced({spelt_as(name, fields): value for name, value in data.items()})

    def coerced(self, data: Json) -> Json:
        """The values as declared, and the names as they are."""
        fields = self.readable | self.writable
        return {name: _as_declared(value, fields.get(name, {})) for name, value in data.items()}

    def _fields(self, open_to_end_users: list[str]) -> dict[str, Json]:
        declared = self.collection.rules.fields
        return {name: declared.get(name, {}) for name in open_to_end_users} if self.is_narrowed else declared


def spelt_as(written: str, known: Iterable[str]) -> str:
    """The one known name that differs from this at most in case, accents and punctuation; or else this."""
    wanted = "".join(words(written))
    alike = [name for name in known if "".join(words(name)) == wanted]
    return alike[0] if wanted and len(alike) == 1 else written


def _as_declared(value: object, field: Json) -> object:
    if field.get("type") == "string" and type(value) in (int, float):
        value = str(value)
    if not isinstance(value, str):
        return value
    # Three decimals could be a Brazilian thousand.
    if field.get("type") in ("integer", "number") and re.fullmatch(r"-?\d{1,15}(\.\d\d?)?", value):
        return float(value) if "." in value else int(value)
    # Punctuation may be all that tells "A+" from "A-".
    choices = [each for each in field.get("enum", ()) if isinstance(each, str) and len(each) == len(value)]
    chosen = spelt_as(value, choices)
    return chosen if re.sub(r"[\w ]", "", chosen) == re.sub(r"[\w ]", "", value) else value
