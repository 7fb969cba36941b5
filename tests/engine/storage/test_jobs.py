import asyncio
from datetime import timedelta

import pytest

from atende_engine.storage import jobs as jobs_module
from atende_engine.storage.jobs import Jobs


@pytest.fixture
async def seen(db, clock, monkeypatch):
    """The jobs that a worker has been given. One about "flaky" fails at first."""
    monkeypatch.setattr(jobs_module, "POLL_SECONDS", 0.005)
    seen = asyncio.Queue()

    async def handler(job):
        seen.put_nowait((job.subject, job.attempts))
        if job.subject == "flaky" and not job.attempts:
            raise OSError

    jobs = Jobs(db, clock)
    jobs.handle("note", handler, at_once=4)
    worker = asyncio.create_task(jobs.work())
    yield seen
    worker.cancel()


async def test_a_job_waits_for_its_time_and_runs_once(db, clock, customer, seen):
    jobs = Jobs(db, clock)
    later = jobs.enqueue("note", customer.id, "later", at=clock() + timedelta(hours=1))
    await db.commit(later, *(jobs.enqueue("note", customer.id, str(n)) for n in range(20)))

    assert {(await seen.get())[0] for _ in range(20)} == {str(n) for n in range(20)}
    clock.advance(hours=2)
    assert await seen.get() == ("later", 0)


async def test_a_job_that_fails_is_tried_again(db, clock, customer, seen):
    await db.commit(Jobs(db, clock).enqueue("note", customer.id, "flaky"))

    assert await seen.get() == ("flaky", 0)
    await asyncio.sleep(0.1)
    clock.advance(minutes=1)
    assert await asyncio.wait_for(seen.get(), 30) == ("flaky", 1)
