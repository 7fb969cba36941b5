"""What can be told of a query from its words alone."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field

from atende_engine.core.errors import Invalid
from atende_engine.core.types import NotBlank

Sql = Annotated[str, Field(max_length=20_000), NotBlank]

_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
_TOKEN = re.compile(
    rf"""{_COMMENT}|'(?:[^']|'')*'?|"(?:[^"]|"")*"?|`(?:[^`]|``)*`?|\[[^]]*]?|[:@$?]?\w[\w$]*|\S""", re.DOTALL
)


@dataclass(frozen=True)
class Query:
    sql: str
    names: frozenset[str]
    """Every word, in lower case. The tables that it reads are among them."""
    arguments: tuple[str, ...]

    @classmethod
    def read(cls, sql: str) -> Self:
        """Refuse what is plainly not one SELECT, for a clear cause. It is the sandbox that enforces it."""
        tokens = [token for token in _TOKEN.findall(sql) if not token.startswith(("--", "/*"))]
        while tokens[-1:] == [";"]:
            tokens.pop()
        if ";" in tokens:
            raise Invalid("sql: must be a single statement")
        if not tokens or tokens[0].upper() not in ("SELECT", "WITH", "VALUES"):
            raise Invalid("sql: must be a SELECT; it cannot write, attach a database or run a PRAGMA")
        if any(token[0] in "?@$" or (token[0] == ":" and not token[1:].isidentifier()) for token in tokens):
            raise Invalid("sql: an argument is written as :name")
        return cls(
            sql=_TOKEN.sub(lambda match: _for_sqlite(match[0]), sql),
            names=frozenset(token.strip("'\"`[]").lower() for token in tokens),
            arguments=tuple(dict.fromkeys(token[1:] for token in tokens if token[0] == ":")),
        )


def tokens_of(sql: str) -> list[str]:
    """Each with the space before it, so that they can be joined again. A comment counts as a space."""
    spaced = _TOKEN.sub(lambda match: " " if match[0].startswith(("--", "/*")) else match[0], sql)
    ends = [match.end() for match in _TOKEN.finditer(spaced)]
    return [spaced[start:end] for start, end in pairwise([0, *ends])]


def identifier(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


def _for_sqlite(token: str) -> str:
    # SQLite takes an unknown "name" for a text, so a misspelt column would give a wrong result and no error.
    if len(token) > 1 and token[0] == token[-1] == '"':
        return identifier(token[1:-1].replace('""', '"'))
    return " " if token == ";" else token
