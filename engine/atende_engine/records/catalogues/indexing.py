"""Notes each change to a catalogue's records, and embeds them."""

import asyncio
from collections.abc import Sequence

import numpy as np

from atende_engine.knowledge.ranking import pack_vectors
from atende_engine.models.chat import ModelError
from atende_engine.models.embedder import Embedder
from atende_engine.records.catalogues.meaning import EMBED_SECONDS, Description
from atende_engine.records.collections import Collection
from atende_engine.records.record import Record
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.storage.jobs import Job, Jobs

JOB = "embed_catalogue"
RECORDS_A_JOB = 32
"""Few, so that a large import does not hold up another customer's."""

_OF_COLLECTION = "customer_id = ? AND collection = ?"
# Commits take turns on both stores, so a later one always gets a higher number.
_NEXT = f"(SELECT COALESCE(MAX(number), 0) + 1 FROM catalogue_changes WHERE {_OF_COLLECTION})"


class CatalogueIndexer:
    def __init__(self, db: Database, embedder: Embedder, jobs: Jobs) -> None:
        self._db = db
        self._embedder = embedder
        self._jobs = jobs
        jobs.handle(JOB, self._embed_some)

    def noting(self, collection: Collection, record_id: str | None = None) -> list[Statement]:
        """To commit after a change to one record, or else to any number, which a job then embeds."""
        if not collection.is_catalogue:
            return []
        key = (collection.customer_id, collection.name)
        written, gone = ("id = ?", "record_id = ?") if record_id else (_OF_COLLECTION, _OF_COLLECTION)
        among = (record_id,) if record_id else key
        return [
            sql(
                f"""INSERT INTO catalogue_changes (record_id, customer_id, collection, revision, number, is_waiting)
                SELECT id, customer_id, collection, revision, {_NEXT}, 1 FROM records WHERE {written}
                ON CONFLICT (record_id) DO UPDATE SET revision = excluded.revision, number = excluded.number,
                is_waiting = 1 WHERE catalogue_changes.revision <> excluded.revision""",
                *(*key, *among),
            ),
            sql(
                f"""UPDATE catalogue_changes SET revision = 0, number = {_NEXT}, is_waiting = 0
                WHERE {gone} AND revision > 0 AND (SELECT 1 FROM records WHERE id = record_id) IS NULL""",
                *(*key, *among),
            ),
            *([] if record_id else [self._jobs.enqueue(JOB, *key)]),
        ]

    def noting_some(self, collection: Collection, ids: Sequence[str]) -> list[Statement]:
        """To commit after a change to these records, which wait for `starting`."""
        alike = zip(*(self.noting(collection, id) for id in ids), strict=True)
        return [same[0]._replace(rows=[each.rows[0] for each in same]) for same in alike]

    def starting(self, collection: Collection) -> list[Statement]:
        """Have a job embed the records that wait."""
        return [self._jobs.enqueue(JOB, collection.customer_id, collection.name)] if collection.is_catalogue else []

    async def embedding(self, collection: Collection, record: Record) -> list[Statement]:
        """To commit after `noting` one record. If the embedder fails, the write goes on and a job makes up for it."""
        if not collection.is_catalogue:
            return []
        try:
            async with asyncio.timeout(EMBED_SECONDS):
                storing = await self._storing(collection, [record])
        except (ModelError, TimeoutError):
            return [self._jobs.enqueue(JOB, collection.customer_id, collection.name)]
        return [storing, sql("UPDATE catalogue_changes SET is_waiting = 0 WHERE record_id = ?", record.id)]

    def following(self, before: Collection, after: Collection) -> list[Statement]:
        """To commit with a change to the collection, since who reads what decides what is embedded."""
        key = (after.customer_id, after.name)
        if (before.end_user_access, before.readable) == (after.end_user_access, after.readable) and (
            before.is_wholly_public == after.is_wholly_public
        ):
            return []
        if not after.is_catalogue:
            noted = f"FROM catalogue_changes WHERE {_OF_COLLECTION}"
            return [
                sql(f"DELETE FROM catalogue_vectors WHERE record_id IN (SELECT record_id {noted})", *key),
                sql(f"DELETE {noted}", *key),
            ]
        again = f"UPDATE catalogue_changes SET is_waiting = 1, number = {_NEXT} WHERE {_OF_COLLECTION} AND revision > 0"
        return [sql(again, *key, *key), *self.noting(after)]

    async def is_unfinished(self, collection: Collection) -> bool:
        query = f"SELECT 1 FROM catalogue_changes WHERE {_OF_COLLECTION} AND is_waiting = 1 LIMIT 1"
        return collection.is_catalogue and bool(await self._db.fetch(query, collection.customer_id, collection.name))

    async def _embed_some(self, job: Job) -> None:
        key = (job.customer_id, job.subject)
        waiting = await self._db.fetch(
            f"""SELECT record_id, number, (SELECT body FROM records WHERE id = record_id) AS body FROM catalogue_changes
            WHERE {_OF_COLLECTION} AND is_waiting = 1 ORDER BY record_id LIMIT {RECORDS_A_JOB}""",
            *key,
        )
        # Read second: a later change to the collection renumbers the rows, and they stay waiting.
        stored = await self._db.fetch(
            "SELECT body FROM collections WHERE customer_id = ? AND id = ? AND is_deleted = 0", *key
        )
        if not (waiting and stored):
            return
        records = [Record.model_validate_json(row["body"]) for row in waiting if row["body"]]
        await self._db.commit(
            job.customer_id,
            await self._storing(Collection.model_validate_json(stored[0]["body"]), records),
            Statement(
                f"UPDATE catalogue_changes SET is_waiting = 0, number = {_NEXT} WHERE record_id = ? AND number = ?",
                [(*key, row["record_id"], row["number"]) for row in waiting],
            ),
            self._jobs.enqueue(JOB, *key),
        )

    async def _storing(self, collection: Collection, records: Sequence[Record]) -> Statement:
        """Only a new description is embedded, so a change of prices costs the embedder nothing."""
        query = f"SELECT record_id, digest FROM catalogue_vectors WHERE record_id IN (''{', ?' * len(records)})"
        held = {row["record_id"]: row["digest"] for row in await self._db.fetch(query, *(each.id for each in records))}
        described = ((record, Description.of(collection, record)) for record in records)
        new = [(record, each.digest, each.windows) for record, each in described if held.get(record.id) != each.digest]
        texts = [*dict.fromkeys(window for *_, windows in new for window in windows)]
        vectors = dict(zip(texts, await self._embedder.embed(texts) if texts else (), strict=True))
        return Statement(
            """INSERT INTO catalogue_vectors (record_id, digest, vectors)
            SELECT id, ?, ? FROM records WHERE id = ? AND revision = ?
            ON CONFLICT (record_id) DO UPDATE SET digest = excluded.digest, vectors = excluded.vectors""",
            [
                (digest, pack_vectors(np.array([vectors[each] for each in windows])), record.id, int(record.revision))
                for record, digest, windows in new
            ],
        )
