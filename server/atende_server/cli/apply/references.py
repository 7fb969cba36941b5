"""A business file refers to a resource by its name, and the API by its id."""

from collections.abc import Collection

from atende_engine.core.errors import Invalid, did_you_mean
from atende_engine.core.types import Json
from atende_server.cli.apply.entry import Entry
from atende_server.cli.client import Api


def no_such(noun: str, name: str, known: Collection[str]) -> str:
    return f'there is no {noun} "{name}"{did_you_mean(name, known)}'


class References:
    """The stored resources of one kind."""

    def __init__(self, api: Api, kind: type[Entry]) -> None:
        self._noun = kind.noun
        self._stored = [(name, stored) for stored in api.listed(kind.route) if (name := kind.label_of(stored))]

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self._stored]

    def named(self, name: str) -> Json:
        found = [stored for label, stored in self._stored if label == name]
        if len(found) > 1:
            raise Invalid(f'the server has {len(found)} {self._noun}s named "{name}"; rename all but one')
        if not found:
            raise Invalid(no_such(self._noun, name, self.names))
        return found[0]

    def id_of(self, name: str) -> str:
        return str(self.named(name)["id"])

    def name_of(self, id: str | None) -> str | None:
        return next((name for name, stored in self._stored if stored["id"] == id), None)
