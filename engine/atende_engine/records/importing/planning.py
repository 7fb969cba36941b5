"""Turns a file's rows into batches of writes. Large work goes to a child process, to spare the server's memory and GIL.

The work is given as lines: a `Request`, what the sheet's reader answered, the stored records and the leads' contacts,
with an empty line after each of the last three. The answer is a `Summary`, and then each batch.
"""

import asyncio
import gc
import json
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing
from io import BytesIO
from itertools import islice, takewhile

from pydantic import BaseModel, TypeAdapter, ValidationError

from atende_engine.core.errors import AtendeError, Conflict, Invalid, TooLarge, Unavailable
from atende_engine.core.subprocess import kill, start_python
from atende_engine.core.types import Key
from atende_engine.records.collections import LEADS, TICKETS, Collection
from atende_engine.records.contacts import Contact
from atende_engine.records.importing.bulk import Incoming, Options, Plan
from atende_engine.records.importing.stored import StoredRecords
from atende_engine.records.importing.wording import about_rows
from atende_engine.storage.database import Database
from atende_engine.uploads.child import MAX_MEMORY_BYTES, limit_this_process

KEYS_SHOWN = 1000
MAX_BYTES_IN_A_THREAD = 64 * 1024
MAX_SECONDS = 600
AT_ONCE = 2

_PAGE = 500
_PIECE_BYTES = 2**20
_KEY: TypeAdapter[str] = TypeAdapter(Key)


class Request(BaseModel):
    collection: Collection
    locale: str
    time_zone: str
    now: str
    key_field: str | None
    contact_field: str | None
    options: Options
    import_id: str | None
    """That of the file's earlier imports."""
    removes_missing: bool
    """Whether the records that they made are deleted if no row stands for them."""
    keep_ids: list[str]
    is_preview: bool
    """Then it only finds what would be deleted, and checks no row."""


class Summary(BaseModel):
    created: int = 0
    updated: int = 0
    deleted: int = 0
    deleted_keys: list[str] = []
    shared_ids: list[str] = []
    """In a preview, the records that another file made and that a row stands for."""
    warnings: list[str] = []
    changed: list[str] = []
    """The names of the collections that it writes to."""
    refusal: tuple[str, str] | None = None
    """The code and the message of the first bad row's error."""

    @classmethod
    def read(cls, answer: str) -> "Summary":
        summary = cls.model_validate_json(answer)
        if summary.refusal:
            code, message = summary.refusal
            raise Invalid(message) if code == Invalid.code else Conflict(message, code=code)
        return summary


class Planner:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._places = asyncio.Semaphore(AT_ONCE)

    async def plan(self, request: Request, sheet: bytes) -> AsyncGenerator[str, None]:
        """`sheet` is what its reader answered."""
        given = bytearray()
        async with aclosing(self._given(request, sheet)) as pieces:
            async for piece in pieces:
                given += piece
                if len(given) > MAX_BYTES_IN_A_THREAD:
                    break
            else:
                for answer in await asyncio.to_thread(list, _answers(BytesIO(given))):
                    yield answer
                return
            async with self._places, aclosing(_from_child(bytes(given), pieces)) as answers:
                async for answer in answers:
                    yield answer

    async def _given(self, request: Request, sheet: bytes) -> AsyncGenerator[bytes, None]:
        collection = request.collection
        yield f"{request.model_dump_json()}\n".encode()
        for start in range(0, len(sheet), _PIECE_BYTES):
            yield sheet[start : start + _PIECE_BYTES]
        yield b"\n\n"
        is_matched = collection.name in (LEADS, TICKETS) or request.key_field or request.contact_field
        if is_matched or collection.unique or collection.booking:
            async for page in self._stored(collection, request.import_id):
                yield page
        yield b"\n"
        if request.contact_field:
            async for page in self._contacts(collection.customer_id):
                yield page
        yield b"\n"

    async def _stored(self, collection: Collection, import_id: str | None) -> AsyncIterator[bytes]:
        """Each line starts with `-` if this file made its record, `+` if another did, and otherwise with a space."""
        query = f"""SELECT created_at, id, body,
            (SELECT import_id FROM imported_records WHERE record_id = records.id) AS made_by
            FROM records WHERE customer_id = ? AND collection = ? AND (created_at, id) > (?, ?)
            ORDER BY created_at, id LIMIT {_PAGE}"""
        after = "", ""
        while rows := await self._db.fetch(query, collection.customer_id, collection.name, *after):
            after = rows[-1]["created_at"], rows[-1]["id"]
            marks = (" " if not row["made_by"] else "-" if row["made_by"] == import_id else "+" for row in rows)
            yield "".join(f"{mark}{row['body']}\n" for mark, row in zip(marks, rows, strict=True)).encode()

    async def _contacts(self, customer_id: str) -> AsyncIterator[bytes]:
        query = f"""SELECT kind, value, lead_id FROM lead_contacts
            WHERE customer_id = ? AND (kind, value, lead_id) > (?, ?, ?) ORDER BY kind, value, lead_id LIMIT {_PAGE}"""
        after = "", "", ""
        while rows := await self._db.fetch(query, customer_id, *after):
            page = [(row["kind"], row["value"], row["lead_id"]) for row in rows]
            after = page[-1]
            yield f"{json.dumps(page)}\n".encode()


async def _from_child(first: bytes, rest: AsyncIterator[bytes]) -> AsyncGenerator[str, None]:
    """Each answer comes after a line with its length. A length of 0 ends them."""
    child = await start_python(["-P", "-m", __name__, str(MAX_MEMORY_BYTES)], {"OPENBLAS_NUM_THREADS": "1"})
    assert child.stdin is not None
    assert child.stdout is not None
    try:
        async with asyncio.timeout(MAX_SECONDS):
            child.stdin.write(first)
            async for piece in rest:
                if child.stdin.is_closing():
                    break
                child.stdin.write(piece)
                await child.stdin.drain()
            child.stdin.close()
            length = int(await child.stdout.readline())
        while length:
            yield (await child.stdout.readexactly(length)).decode()
            length = int(await asyncio.wait_for(child.stdout.readline(), MAX_SECONDS))
    except TimeoutError:
        raise Unavailable("the check of the rows ran out of time; nothing was imported") from None
    except (OSError, EOFError, ValueError):  # With no memory left, it cannot be counted on to say so.
        raise TooLarge(
            f"content: the check of the rows against the stored records stopped, most likely at its limit of "
            f"{MAX_MEMORY_BYTES // 2**20} MiB of memory. Nothing was imported; split the file"
        ) from None
    finally:
        child.stdin.close()
        await asyncio.gather(kill(child), child.stdout.read())  # It is not seen to end while its output is unread.


def _answers(lines: Iterator[bytes]) -> Iterator[str]:
    request = Request.model_validate_json(next(lines))
    try:
        plan, of_other_files = _matched(request, lines)
        if not request.is_preview:
            plan.check()
    except AtendeError as error:
        code = error.code if isinstance(error, Conflict) else Invalid.code
        yield Summary(refusal=(code, error.message)).model_dump_json()
        return
    yield Summary(
        created=plan.created,
        updated=plan.updated,
        deleted=len(plan.missing),
        deleted_keys=[record.external_id or record.id for record in islice(plan.missing_records(), KEYS_SHOWN)],
        shared_ids=plan.found_among(of_other_files),
        warnings=[each for note in plan.notes.items() for each in about_rows(*note)],
        changed=plan.changed,
    ).model_dump_json()
    if not request.is_preview:
        yield from plan.batches()


def _matched(request: Request, lines: Iterator[bytes]) -> tuple[Plan, set[str]]:
    """In a preview, with the ids of the records that other files made."""

    def section() -> Iterator[bytes]:
        return takewhile(bytes.strip, lines)

    bare_keys = json.loads(next(lines))["bare_keys"]
    rows = [_incoming(request, line, bare_keys) for line in section()]
    stored, removable, of_other_files, kept = StoredRecords(), set(), set(), set(request.keep_ids)
    for line in section():
        id = stored.add(line[1:])
        if line.startswith(b"-") and request.removes_missing and id not in kept:
            removable.add(id)
        elif line.startswith(b"+") and request.is_preview:
            of_other_files.add(id)
    known = ((Contact(kind, value), sys.intern(id)) for line in section() for kind, value, id in json.loads(line))
    if removable and not rows:
        raise Invalid("the file has no rows, so remove_missing would delete all its records; delete them yourself")
    where = request.collection, request.locale, request.time_zone, request.now
    return Plan(*where, rows, stored, known, request.options, removable), of_other_files


def _incoming(request: Request, line: bytes, bare_keys: dict[str, str]) -> Incoming:
    number, fields = json.loads(line)
    data = {sys.intern(name): value for name, value in fields.items()}
    written, contact = data.get(request.key_field or ""), data.get(request.contact_field or "")
    try:
        key = _KEY.validate_python("" if written is None else str(written)) if request.key_field else None
    except ValidationError as error:
        raise Invalid.from_validation(error, f"row {number}: the key column {request.key_field}") from None
    return Incoming(number, data, key, None if contact is None else str(contact), bare_keys.get(str(number)))


def _answer_parent() -> None:
    limit_this_process(MAX_SECONDS, int(sys.argv[1]))
    gc.disable()  # Nearly all that it makes is needed to the end.
    for answer in map(str.encode, _answers(sys.stdin.buffer)):
        while sys.stdin.buffer.read(_PIECE_BYTES):  # After a bad row, the parent may still be writing.
            pass
        sys.stdout.buffer.write(b"%d\n%b" % (len(answer), answer))
    sys.stdout.buffer.write(b"0\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    _answer_parent()
