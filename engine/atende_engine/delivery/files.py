"""Files that runs make, kept for a while behind signed links."""

import re
from dataclasses import dataclass
from datetime import timedelta
from uuid import uuid4

from atende_engine.clock import Clock, timestamp
from atende_engine.errors import NotFound, TooLarge, Unavailable
from atende_engine.storage.database import Database, Value, sql
from atende_engine.storage.jobs import Job, Jobs
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.vault import Vault

LIFETIME = timedelta(hours=24)
MAX_BYTES = 25 * 2**20

_EXPIRY = "file.expire"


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

    async def keep(self, customer_id: str, run_id: str, file: File) -> Link:
        if len(file.content) > MAX_BYTES:
            raise TooLarge(f"a file is at most {MAX_BYTES // 2**20} MiB")
        id, expiry = str(uuid4()), self._clock() + LIFETIME
        await self._db.commit(
            sql(
                "INSERT INTO files (id, customer_id, run_id, name, content_type, expires_at, content)"
                " SELECT ?, ?, ?, ?, ?, ?, ? WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = ? AND lease_until = '')",
                *(id, customer_id, run_id, _safe(file.name), file.content_type, timestamp(expiry), file.content),
                run_id,
            ).or_raise(Unavailable("the run has been stopped, so its file is not kept")),
            self._jobs.enqueue(_EXPIRY, customer_id, id, at=expiry),
        )
        site = (self._public_url or self.listening_url).rstrip("/")
        return Link(id, f"{site}/files/{id}?signature={self._vault.sign(f'file {id}')}", timestamp(expiry))

    async def get(self, audience: Audience, id: str) -> File:
        """One of the customer's files. To an end user there are none."""
        if audience.end_user:
            raise _missing()
        return await self._find("id = ? AND customer_id = ?", id, audience.customer.id)

    async def linked(self, id: str, signature: str) -> File:
        if not self._vault.is_signed(f"file {id}", signature):
            raise _missing()
        return await self._find("id = ?", id)

    async def _find(self, where: str, *args: Value) -> File:
        rows = await self._db.fetch(
            f"SELECT name, content_type, content FROM files WHERE {where} AND expires_at > ?",
            *(*args, timestamp(self._clock())),
        )
        if not rows:
            raise _missing()
        return File(rows[0]["name"], rows[0]["content_type"], rows[0]["content"])

    async def _delete(self, job: Job) -> None:
        await self._db.commit(sql("DELETE FROM files WHERE id = ?", job.subject))


def _missing() -> NotFound:
    return NotFound("no such file, or it has expired")


def _safe(name: str) -> str:
    """With nothing that a path, a header or a shell would read as more than a name."""
    return re.sub(r"[^\w .-]+", "_", name).lstrip(" .-")
