"""What spotlight asks of a database's full-text search."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from atende_engine.storage.database import Row

BATCH = 2000
"""How many entries are indexed in one commit, so that other writes get their turn."""


class SearchTerm(NamedTuple):
    text: str
    """Letters and digits alone, so nothing in it is query syntax. A space parts words that follow one another."""
    is_prefix: bool = False


Clauses = Sequence[Sequence[SearchTerm]]
"""A text matches if it has a term of every clause."""


class SpotlightIndex(Protocol):
    async def index_newest(self, customer_id: str) -> bool:
        """Indexes a batch of what waits, the newest first, and tells whether more may be left."""

    async def find(self, customer_id: str, kind: str, clauses: Clauses, run_id: str, limit: int) -> Sequence[Row]:
        """`kind`, `id`, `conversation_id` and `text` of what matches, but for the messages of the run.

        The newest come first. A ranking that counts words over every customer would let one affect another's results.
        """
