"""The records that an import's rows are checked against. They stay as JSON, which takes a third of the memory."""

import sys
from collections.abc import Iterator, Mapping

from atende_engine.records.record import Record


class StoredRecords(Mapping[str, Record]):
    """By id."""

    def __init__(self) -> None:
        self._bodies: dict[str, bytes] = {}

    def add(self, body: bytes) -> str:
        """Gives its id."""
        id = sys.intern(Record.model_validate_json(body).id)
        self._bodies[id] = body
        return id

    def __getitem__(self, id: str) -> Record:
        return Record.model_validate_json(self._bodies[id])

    def __iter__(self) -> Iterator[str]:
        return iter(self._bodies)

    def __len__(self) -> int:
        return len(self._bodies)
