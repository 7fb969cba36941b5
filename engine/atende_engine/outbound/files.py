"""Files that runs make, such as spreadsheets, kept for a while behind signed links."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from uuid import uuid4

from pydantic import JsonValue

from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Invalid, NotFound, TooLarge, Unavailable
from atende_engine.storage.database import Database, Value, sql
from atende_engine.storage.jobs import Job, Jobs
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.secrets import Vault

LIFETIME = timedelta(hours=24)
MAX_BYTES = 25 * 2**20

_EXPIRY = "file.expire"

Rows = Sequence[Sequence[JsonValue]]

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_MAX_CELL_CHARACTERS = 32_767
_EXACT_NUMBERS = 10**15
"""Excel keeps 15 digits of a number."""


@dataclass(frozen=True)
class File:
    name: str
    content_type: str
    content: bytes


@dataclass(frozen=True)
class Link:
    file_id: str
    url: str
    expires_at: str


class Files:
    def __init__(self, db: Database, clock: Clock, jobs: Jobs, vault: Vault, public_url: str | None) -> None:
        self._db = db
        self._clock = clock
        self._jobs = jobs
        self._vault = vault
        self._public_url = public_url
        self.listening_url = ""
        """Set by the server once it listens. Links start with it unless there is a public URL."""
        jobs.handle(_EXPIRY, self._delete)

    def site(self) -> str:
        """What this server's links start with."""
        return (self._public_url or self.listening_url).rstrip("/")

    async def keep(self, customer_id: str, run_id: str, file: File) -> Link:
        if len(file.content) > MAX_BYTES:
            raise TooLarge(f"a file is at most {MAX_BYTES // 2**20} MiB")
        id, expiry = str(uuid4()), self._clock() + LIFETIME
        await self._db.commit(
            customer_id,
            sql(
                "INSERT INTO files (id, customer_id, run_id, name, content_type, expires_at, content)"
                " SELECT ?, ?, ?, ?, ?, ?, ? WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = ? AND lease_until = '')",
                *(id, customer_id, run_id, _safe(file.name), file.content_type, timestamp(expiry), file.content),
                run_id,
            ).or_raise(Unavailable("the run has been stopped, so its file is not kept")),
            self._jobs.enqueue(_EXPIRY, customer_id, id, at=expiry),
        )
        return Link(id, f"{self.site()}/files/{id}?signature={self._vault.sign(f'file {id}')}", timestamp(expiry))

    async def get(self, audience: Audience, id: str) -> File:
        """One of the customer's files. To an end user there are none."""
        if audience.end_user:
            raise _missing()
        return await self._find("id = ? AND customer_id = ?", id, audience.customer.id)

    async def linked(self, id: str, signature: str) -> File:
        if not self._vault.is_signed(f"file {id}", signature):
            raise _missing()
        return await self._find("id = ? AND (SELECT is_deleted FROM customers WHERE id = files.customer_id) = 0", id)

    async def _find(self, where: str, *args: Value) -> File:
        rows = await self._db.fetch(
            f"SELECT name, content_type, content FROM files WHERE {where} AND expires_at > ?",
            *(*args, timestamp(self._clock())),
        )
        if not rows:
            raise _missing()
        return File(rows[0]["name"], rows[0]["content_type"], rows[0]["content"])

    async def _delete(self, job: Job) -> None:
        await self._db.commit(job.customer_id, sql("DELETE FROM files WHERE id = ?", job.subject))


def _missing() -> NotFound:
    return NotFound("no such file, or it has expired")


def _safe(name: str) -> str:
    """With nothing that a path, a header or a shell would read as more than a name."""
    return re.sub(r"[^\w .-]+", "_", name).lstrip(" .-")


def as_csv(name: str, rows: Rows, locale: str) -> File:
    """As Excel saves it in that locale: where the comma is decimal, a semicolon separates."""
    from babel.numbers import get_decimal_symbol

    decimal = "," if get_decimal_symbol(locale.replace("-", "_")) == "," else "."
    text = io.StringIO()
    writer = csv.writer(text, delimiter=";" if decimal == "," else ",")
    writer.writerows([_csv_cell(value, decimal) for value in row] for row in rows)
    # Without the byte order mark, Excel does not take it for UTF-8.
    return File(f"{name}.csv", "text/csv; charset=utf-8", text.getvalue().encode("utf-8-sig"))


def as_xlsx(name: str, rows: Rows) -> File:
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.set_row(0, None, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for y, row in enumerate(rows):
            for x, value in enumerate(row):
                if isinstance(value, int | float) and abs(value) < _EXACT_NUMBERS:
                    sheet.write(y, x, value)
                elif len(text := _text(value)) > _MAX_CELL_CHARACTERS:
                    raise Invalid(f"rows[{y - 1}]: an XLSX cell holds {_MAX_CELL_CHARACTERS:,} characters; use csv")
                elif text.startswith("<r>"):  # XlsxWriter would take it for its own markup, and not escape it.
                    sheet.write_rich_string(y, x, text[0], text[1], text[2:])
                elif text:
                    sheet.write_string(y, x, text)
        sheet.autofit(400)
    return File(f"{name}.xlsx", _XLSX, content.getvalue())


def _csv_cell(value: JsonValue, decimal: str) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return format(Decimal(str(value)), "f").replace(".", decimal)
    text = _text(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _text(value: JsonValue) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
