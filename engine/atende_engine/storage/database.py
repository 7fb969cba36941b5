"""What the engine asks of a database.

There are no open transactions. Code reads, decides, and commits a list of statements as one; a statement that carries
the assumption (`WHERE revision = ?`) guards the rest with `or_raise`. So nobody holds the writer while thinking, and
statements from different packages can share one commit. SQL uses `?`, and only what SQLite and PostgreSQL both accept.
"""

from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence, Sized
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

T = TypeVar("T")
Value = str | int | float | bytes | None
Dialect = Literal["sqlite", "postgres"]

NO_CUSTOMER = ""
"""The key of a commit that is no one customer's, such as a sweep. It excludes no customer's commits."""


class Row(Protocol):
    def __getitem__(self, column: str, /) -> Any: ...


class Statement(NamedTuple):
    sql: str
    rows: Sequence[Sequence[Value]]
    """The statement runs once for each row of arguments."""
    refusal: Exception | None = None
    invalidates_cache: bool = False
    """Whether it changes something that `Database.recall` may have kept."""
    wakes: Callable[[], None] | None = None
    """Called once the commit has been tried, even if its caller has been cancelled."""

    def or_raise(self, refusal: Exception) -> "Statement":
        """Undo the whole commit and raise `refusal` if this changes no row or breaks a constraint."""
        return self._replace(refusal=refusal)


def sql(text: str, *args: Value) -> Statement:
    return Statement(text, (args,))


def places(values: Sized) -> str:
    """A `?` for each, to go in `IN (…)`.

    In a commit, pad the values to a fixed number: on PostgreSQL, each text becomes a stored function.
    """
    return ", ".join("?" * len(values))


def wake_after(statements: Iterable[Statement]) -> None:
    for statement in statements:
        if statement.wakes:
            statement.wakes()


class Database(Protocol):
    dialect: Dialect
    exclusive: bool
    """Whether no other server can be using it, so that work found in progress at start-up is a dead server's."""

    async def fetch(self, query: str, *args: Value) -> Sequence[Row]:
        """Read what has been committed."""

    async def recall(self, key: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        """What `read` gives, kept (unless it is None) until a statement `invalidates_cache`. Do not change it.

        It is never behind this server's commits, nor behind another's that came before the last `refresh`.
        """

    async def refresh(self) -> None:
        """Make `recall` forget what other servers have changed. Every call and job starts with this."""

    async def commit(self, customer_id: str, *statements: Statement) -> None:
        """Apply all the statements or none, and return once they are on disk.

        One customer's commits take turns, so a guard may read any row of that customer's, and of no other.
        """

    async def scrub(self) -> None:
        """Rid the files of what has been deleted, as far as this store lets a client. Slow."""
