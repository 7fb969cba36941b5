"""Putting each unanswered question in the group of those that mean the same."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np

from atende_engine.core.clock import Clock
from atende_engine.insights.meaning import meanings
from atende_engine.knowledge.ranking import pack_vectors
from atende_engine.models.chat import ModelError
from atende_engine.models.embedder import Embedder, Vectors
from atende_engine.storage.database import Database, Row, Statement
from atende_engine.storage.jobs import Job, Jobs
from atende_engine.storage.leases import Leases
from atende_engine.storage.tables import new_id

GROUP_JOB = "group_questions"
SAME_MEANING = 0.55
"""The least cosine with a group's first question. Too high is the safer fault: one answer closes a whole group."""
BATCH = 48
MAX_GROUPS = 20_000
"""A question is compared with this many groups, the newest."""
CATCH_UP_SECONDS = 3

_WAITING = "SELECT id, gist FROM unanswered_questions WHERE customer_id = ? AND group_id IS NULL ORDER BY created_at"
# The first that is left, since erasure or retention may have taken the one that began the group.
_FIRSTS = (
    "SELECT group_id, vector FROM unanswered_questions WHERE id IN (SELECT id FROM"
    " (SELECT id, created_at, ROW_NUMBER() OVER (PARTITION BY group_id ORDER BY created_at) AS place"
    " FROM unanswered_questions WHERE customer_id = ? AND group_id IS NOT NULL AND document_id IS NULL) AS placed"
    f" WHERE place = 1 ORDER BY created_at DESC LIMIT {MAX_GROUPS})"
)


def groups_for(vectors: Vectors, known: Sequence[Row], least: float = SAME_MEANING) -> list[str]:
    """Each vector's group: the nearest of those `known` or begun by an earlier vector, or else a new one."""
    packed = np.frombuffer(b"".join(row["vector"] for row in known), np.int8).reshape(len(known), vectors.shape[1])
    firsts = np.vstack([packed, vectors], dtype=np.float32)
    cosines = vectors @ firsts.T / np.linalg.norm(firsts, axis=1)
    ids = [row["group_id"] for row in known]
    for place, row in enumerate(cosines, start=len(known)):
        if place and row[nearest := int(row[:place].argmax())] >= least:
            ids.append(ids[nearest])
            cosines[:, place] = -1  # Only a group's first attracts, or a chain of near questions would drift.
        else:
            ids.append(new_id())
    return ids[len(known) :]


class Grouping:
    def __init__(self, db: Database, clock: Clock, embedder: Embedder, jobs: Jobs, leases: Leases) -> None:
        self._db = db
        self._clock = clock
        self._embedder = embedder
        self._leases = leases
        jobs.handle(GROUP_JOB, self._work)

    async def catch_up(self, customer_id: str) -> None:
        """For a reader, who does not wait long. What is left shows by its exact words until the job has got to it."""
        with suppress(ModelError, TimeoutError):
            async with asyncio.timeout(CATCH_UP_SECONDS):
                while await self._group_some(customer_id):
                    pass

    async def _work(self, job: Job) -> datetime | None:
        return self._clock() if await self._group_some(job.customer_id) else None

    async def _group_some(self, customer_id: str) -> bool:
        """Gives whether more may be waiting."""
        if not await self._db.fetch(f"{_WAITING} LIMIT 1", customer_id):
            return False
        async with self._leases.queue_for(customer_id, f"{GROUP_JOB}:{customer_id}") as fence:
            if not (rows := await self._db.fetch(f"{_WAITING} LIMIT {BATCH}", customer_id)):
                return False
            vectors = await meanings(self._embedder, [row["gist"] for row in rows])
            groups = await asyncio.to_thread(groups_for, vectors, await self._db.fetch(_FIRSTS, customer_id))
            values = [(id, pack_vectors(each), row["id"]) for id, each, row in zip(groups, vectors, rows, strict=True)]
            update = "UPDATE unanswered_questions SET group_id = ?, vector = ? WHERE id = ?"
            await self._db.commit(customer_id, Statement(update, values), *fence())
        return len(rows) == BATCH
