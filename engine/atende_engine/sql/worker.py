"""The sandbox's process: it runs one query on the tables that it is sent, and ends.

It imports only the standard library, so that it starts in a few milliseconds.
"""

import json
import math
import re
import signal
import sqlite3
import sys
import unicodedata
from io import BufferedIOBase

MAX_SECONDS = 5
MAX_ROWS = 10_000
MAX_VALUE_BYTES = 2 * 2**20
MAX_RESULT_BYTES = 4 * 2**20
WORKING_BYTES = 128 * 2**20
"""What a query may use beyond three times its tables: the tables themselves, a sort of them and an index."""

Cell = str | int | float | None
Stored = Cell | bytes

_EXACT_INTEGERS = 2**53
_ACCENTS = re.compile("[\u0300-\u036f]")
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}


def main() -> None:
    assert isinstance(sys.stdin.buffer, BufferedIOBase)
    order = json.loads(sys.stdin.buffer.readline())
    db = _load(sys.stdin.buffer, order["sizes"])
    _add_functions(db)
    _lock(db)
    # SQLite cannot be interrupted inside one function call. The signal ends the process, even if the server has died.
    signal.setitimer(signal.ITIMER_REAL, order["seconds"])
    try:
        answer = _result(db.execute(order["sql"], order["arguments"]))
    except MemoryError:
        answer = {"limit": "the query needs too much memory; sort, group or join fewer rows"}
    except sqlite3.DataError:
        answer = {"limit": f"the query builds a value of over {MAX_VALUE_BYTES >> 20} MiB"}
    except (sqlite3.Error, ValueError) as error:
        answer = {"error": str(error)[:300]}
    signal.setitimer(signal.ITIMER_REAL, 0)
    sys.stdout.buffer.write(_encoded(answer))


def _load(source: BufferedIOBase, sizes: list[int]) -> sqlite3.Connection:
    """Each table comes as a database of its own. The others are copied into the first: only ten could stay attached."""
    db = sqlite3.connect(":memory:", isolation_level=None)
    if sizes:
        db.deserialize(source.read(sizes[0]))
    db.execute("PRAGMA temp_store = MEMORY")
    db.execute(f"PRAGMA hard_heap_limit = {WORKING_BYTES + 3 * sum(sizes)}")
    for size in sizes[1:]:
        db.execute("ATTACH ':memory:' AS sent")
        db.deserialize(source.read(size), name="sent")
        [(name, definition)] = db.execute("""SELECT printf('"%w"', name), sql FROM sent.sqlite_master""").fetchall()
        db.execute(definition)
        db.execute(f"INSERT INTO main.{name} SELECT * FROM sent.{name}")
        db.execute("DETACH sent")
    return db


def _add_functions(db: sqlite3.Connection) -> None:
    """SQLite's own know the case of ASCII letters only, and its printf gives NULL for a value that is too big."""
    plain = sqlite3.connect(":memory:")
    plain.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)

    def built_in(name: str, *values: Stored) -> Stored:
        result: Stored = plain.execute(f"SELECT {name}({','.join('?' * len(values))})", values).fetchone()[0]
        return result

    def printf(pattern: Stored, *values: Stored) -> Stored:
        if not isinstance(pattern, str):
            return built_in("printf", pattern, *values)
        # An empty result is NULL too; the leading dot tells the two apart.
        if not isinstance(text := built_in("printf", f".{pattern}", *values), str):
            raise OverflowError
        return text[1:]

    def like(*values: Stored) -> Stored:
        return built_in("like", *(folded(value) if isinstance(value, str) else value for value in values))

    db.create_function("like", 2, like)
    db.create_function("like", 3, like)
    db.create_function("lower", 1, lambda value: value.lower() if isinstance(value, str) else built_in("lower", value))
    db.create_function("upper", 1, lambda value: value.upper() if isinstance(value, str) else built_in("upper", value))
    db.create_function("printf", -1, printf)
    db.create_function("format", -1, printf)


def folded(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFD", text)).lower()


def _lock(db: sqlite3.Connection) -> None:
    # The first use of a table-valued function declares its table, which the authorizer would take for a write.
    db.execute("SELECT * FROM json_each('[]'), json_tree('[]')").fetchall()
    db.execute("PRAGMA query_only = ON")
    db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
    db.text_factory = lambda text: text.decode(errors="replace")
    db.set_authorizer(_authorize)


def _authorize(operation: int, _: str | None, name: str | None, *__: str | None) -> int:
    allowed = name not in _UNSAFE_FUNCTIONS if operation == sqlite3.SQLITE_FUNCTION else operation in _READING
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _result(cursor: sqlite3.Cursor) -> dict[str, object]:
    columns = [column[0] for column in cursor.description]
    rows: list[list[Cell]] = []
    room = MAX_RESULT_BYTES
    for stored in cursor:
        if sum(len(value) for value in stored if isinstance(value, str | bytes)) > MAX_RESULT_BYTES:
            return {"limit": f"the query builds a row of over {MAX_RESULT_BYTES >> 20} MiB"}
        row = [_cell(value) for value in stored]
        room -= len(_encoded(row))
        if room < 0 or len(rows) == MAX_ROWS:
            return {"columns": columns, "rows": rows, "truncated": True}
        rows.append(row)
    return {"columns": columns, "rows": rows, "truncated": False}


def _cell(value: Stored) -> Cell:
    """What JSON cannot carry exactly becomes text."""
    match value:
        case bytes():
            return value.hex()
        case int() if abs(value) > _EXACT_INTEGERS:
            return str(value)
        case float() if not math.isfinite(value):
            return str(value)
        case float() if value.is_integer() and abs(value) <= _EXACT_INTEGERS:
            return int(value)
    return value


def _encoded(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


if __name__ == "__main__":
    main()
