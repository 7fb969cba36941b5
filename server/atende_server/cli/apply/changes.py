"""What must change for a server to match a business folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from atende_engine.core.errors import AtendeError, Unavailable
from atende_engine.core.types import Json
from atende_server.cli.apply.entry import Entry
from atende_server.cli.apply.folder import Folder, Section
from atende_server.cli.apply.references import References, no_such
from atende_server.cli.apply.source import Place, YamlSource
from atende_server.cli.client import Api


@dataclass(frozen=True)
class Change:
    kind: type[Entry]
    label: str
    place: Place = ()
    entry: Entry | None = None
    stored: Json = field(default_factory=dict)
    fields: list[str] = field(default_factory=list)

    @property
    def verb(self) -> Literal["create", "update", "delete"]:
        return "delete" if self.entry is None else "update" if self.stored else "create"

    def __str__(self) -> str:
        fields = f" ({', '.join(self.fields)})" if self.fields else ""
        return f'{self.verb} {self.kind.noun} "{self.label}"{fields}'

    def make(self, api: Api, source: YamlSource) -> str | None:
        if self.entry:
            with _blaming(source, self.place):
                return self.entry.send(api, self.stored)
        api.call("DELETE", f"{self.kind.route}/{self.stored['id']}")
        return None


def change_to(entry: Entry, stored: Json | None, place: Place, source: YamlSource) -> Iterator[Change]:
    """The change that makes `stored` match `entry`, if one is needed."""
    with _blaming(source, place):
        fields = entry.differences(stored) if stored else []
        if stored and not fields:
            return
        entry.check()
    yield Change(type(entry), source.written((*place, entry.named_by)), place, entry, stored or {}, fields)


def changes_to_lists(folder: Folder, api: Api | None) -> list[Change]:
    """Deletions come last, and in reverse, so that nothing refers to what is gone. No `api`: nothing is stored yet."""
    changes: list[Change] = []
    deletions: list[Change] = []
    everything = [entry for section in folder.sections for entry in section.entries]
    for section in folder.sections:
        if not (section.entries or section.kind.is_deleted_when_left_out):
            continue  # The key need not have the scopes for a kind that the file does not use.
        with _blaming(folder.source, (section.key,)):
            stored = _stored_by_label(section, api) if api else {}
        for index, entry in enumerate(section.entries):
            with _blaming(folder.source, (section.key, index)):
                entry.look_ahead(api, stored.get(entry.label), everything)
            changes += change_to(entry, stored.pop(entry.label, None), (section.key, index), folder.source)
        kind = section.kind
        deletions[:0] = [Change(kind, label, stored=left) for label, left in stored.items() if kind.is_ours(left)]
    return changes + deletions


def with_known_names(changes: list[Change], folder: Folder, api: Api | None) -> list[Change]:
    """`changes`, unless one refers to a name that neither the file nor the server has."""
    in_file = {section.kind: {entry.label for entry in section.entries} for section in folder.sections}
    for change in changes:
        for place, kind, name in change.entry.references() if change.entry else ():
            if name not in in_file[kind] and name not in (stored := References(api, kind).names if api else []):
                at, known = (*change.place, *place), [*in_file[kind], *stored]
                raise folder.source.mistake(at, no_such(kind.noun, folder.source.written(at), known))
    return changes


def _stored_by_label(section: Section, api: Api) -> dict[str, Json]:
    kind = section.kind
    return {label: stored for stored in kind.stored(api, section.entries) if (label := kind.label_of(stored))}


@contextmanager
def _blaming(source: YamlSource, place: Place) -> Iterator[None]:
    try:
        yield
    except Unavailable:
        raise  # No line of the file is at fault.
    except AtendeError as error:
        raise source.refusal(place, error.message) from None
    except OSError as error:
        raise source.mistake(place, f"cannot read the file: {error.strerror}") from None
