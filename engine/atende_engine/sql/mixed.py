"""Fields that hold numbers and words, such as prices with a "Sob consulta" among them.

SQLite counts a text as 0 in an average, and as more than any number. So the words get a column of their own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from atende_engine.sql.copies import SourceTable
from atende_engine.sql.query import Query, identifier, tokens_of
from atende_engine.sql.sandbox import Rows


class MixedQuery:
    """A query that sorts rows with no number last, and shows the words where it selects such a field as it is."""

    def __init__(self, query: Query, tables: Sequence[SourceTable]) -> None:
        self.query = query
        self._places: list[int] = []
        """For each column of words that was added to the result, the column that it fills."""
        columns = [column for table in tables for column in table.columns]
        words = {column.words_of.lower(): column.name for column in columns if column.words_of}
        if not words:
            return
        tokens = _with_nulls_last(tokens_of(query.sql))
        # Of a name that several tables have, only SQLite can tell which is meant.
        names = [column.name.lower() for column in columns]
        self._add_words(tokens, {name: other for name, other in words.items() if names.count(name) == 1})
        self.query = replace(query, sql="".join(tokens))

    def with_words(self, rows: Rows) -> Rows:
        if not self._places:
            return rows
        width = len(rows.columns) - len(self._places)
        for row in rows.rows:
            for place, words in zip(self._places, row[width:], strict=True):
                if words is not None:
                    row[place] = words
        filled = [row[:width] for row in rows.rows]
        return rows.model_copy(update={"columns": rows.columns[:width], "rows": filled})

    def _add_words(self, tokens: list[str], words: Mapping[str, str]) -> None:
        keys = [_key(token) for token in tokens]
        if keys[0] != "select" or keys.count("select") > 1:
            return
        start = 1 + (keys[1:2] in (["distinct"], ["all"]))
        items: list[list[str]] = [[]]
        depth = 0
        for end in range(start, len(keys)):
            depth += (keys[end] == "(") - (keys[end] == ")")
            if not depth and keys[end] == "from" and keys[end - 1] != "distinct":
                break
            if not depth and keys[end] == ",":
                items.append([])
            else:
                items[-1].append(keys[end])
        else:
            return
        if any(item[-1:] == ["*"] for item in items):
            return
        for place, item in enumerate(items):
            name, *alias = item[2:] if item[1:2] == ["."] and item[2:] else item or [""]
            if (other := words.get(name.strip("`[]"))) and (not alias or alias[0] == "as"):
                tokens[end - 1] += f", {identifier(other)} "
                self._places.append(place)


def _with_nulls_last(tokens: list[str]) -> list[str]:
    """Or else the cheapest product would be one that has no price."""
    keys = [*map(_key, tokens), ")"]
    sorting: set[int] = set()
    depth = 0
    for index, key in enumerate(keys):
        is_frame = depth > 0 and key in ("rows", "range", "groups") and keys[index - 1] not in ("by", ",", ".")
        if depth in sorting and (key in (",", ")", "limit") or is_frame):
            if keys[index - 2] != "nulls":
                tokens[index - 1] += " NULLS LAST "
            if key != ",":
                sorting.remove(depth)
        elif key == "by" and keys[index - 1] == "order":
            sorting.add(depth)
        depth += (key == "(") - (key == ")")
    return tokens


def _key(token: str) -> str:
    return token.strip().lower()
