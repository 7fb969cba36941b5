"""What is embedded of a record, and of a query."""

import re
from hashlib import sha256
from typing import NamedTuple

from atende_engine.knowledge.chunking import WINDOW_CHARACTERS, windows
from atende_engine.records.collections import Collection
from atende_engine.records.record import Record
from atende_engine.records.visible import VisibleCollection

EMBED_SECONDS = 15
"""How long a write or a search waits for the embedder before it goes on with words alone."""
MAX_CHARACTERS = 4 * WINDOW_CHARACTERS

_NOT_PROSE = re.compile(r"[\d/@]")


class Description(NamedTuple):
    text: str

    @classmethod
    def of(cls, collection: Collection, record: Record) -> "Description":
        """The operator and end users share one embedding, so a public record's has only what end users may read."""
        [shown] = VisibleCollection(collection, collection.end_user_access == "public").shown([record])
        values = (each for value in shown.data.values() for each in (value if isinstance(value, list) else [value]))
        return cls(", ".join(filter(None, (prose(each) for each in values if isinstance(each, str))))[:MAX_CHARACTERS])

    @property
    def digest(self) -> str:
        return sha256(self.text.encode()).hexdigest()[:32]

    @property
    def windows(self) -> list[str]:
        """The model makes little of a bare name such as "Ração" until it is told what kind of thing that is.

        A brand drowns the rest, so the first word, which mostly says what the thing is, is also embedded alone.
        """
        texts = [*windows(self.text), *re.findall(r"^\w{3,}", self.text)]
        return [f"products: {text}" for text in dict.fromkeys(texts)]


def prose(text: str) -> str:
    """Without capitals, codes, amounts and links, which blur a short text's meaning."""
    return " ".join(word for word in text[:MAX_CHARACTERS].lower().split() if not _NOT_PROSE.search(word))
