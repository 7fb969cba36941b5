import asyncio
from datetime import datetime, timedelta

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
    await db.commit(customer.id, later, *(jobs.enqueue("note", customer.id, str(n)) for n in range(20)))

    assert {(await seen.get())[0] for _ in range(20)} == {str(n) for n in range(20)}
    clock.advance(hours=2)
    assert await seen.get() == ("later", 0)


async def test_a_job_that_fails_is_tried_again(db, clock, customer, seen):
    await db.commit(customer.id, Jobs(db, clock).enqueue("note", customer.id, "flaky"))

    assert await seen.get() == ("flaky", 0)
    await asyncio.sleep(0.1)
    clock.advance(minutes=1)
    assert await asyncio.wait_for(seen.get(), 30) == ("flaky", 1)


@pytest.fixture
async def held(db, clock, monkeypatch):
    """Jobs that only a wake-up starts. Each one runs until the event that it puts in `started` is set."""
    monkeypatch.setattr(jobs_module, "POLL_SECONDS", 3600)
    jobs, started = Jobs(db, clock), asyncio.Queue()

    async def handler(job):
        started.put_nowait((job.subject, finish := asyncio.Event()))
        await finish.wait()

    jobs.handle("note", handler, at_once=4)
    worker = asyncio.create_task(jobs.work())
    yield jobs, started
    worker.cancel()
    await asyncio.wait([worker])


async def test_a_key_asked_for_while_it_runs_runs_once_more_afterwards(db, customer, held):
    jobs, started = held
    await db.commit(customer.id, jobs.wake("note", customer.id, "a"))
    _, finish = await started.get()
    await db.commit(customer.id, *(jobs.wake("note", customer.id, key) for key in "aaab"))

    assert (await started.get())[0] == "b"
    assert started.empty()
    finish.set()
    assert (await started.get())[0] == "a"


async def test_one_customer_leaves_half_of_a_lane_to_the_others(db, customer, other_customer, held):
    jobs, started = held
    await db.commit(customer.id, *(jobs.wake("note", customer.id, str(n)) for n in range(50)))
    await db.commit(customer.id, jobs.wake("note", other_customer.id, "other"))

    assert "other" in [(await started.get())[0] for _ in range(3)]
    assert started.empty()


async def test_a_job_that_waits_for_a_place_starts_when_one_is_free(db, customer, held):
    jobs, started = held
    await db.commit(customer.id, *(jobs.wake("note", customer.id, str(n)) for n in range(5)))
    subjects = []
    async with asyncio.timeout(20):
        for _ in range(5):
            subject, finish = await started.get()
            subjects.append(subject)
            await asyncio.sleep(0.02)
            finish.set()
    assert sorted(subjects) == list("01234")


async def test_a_job_that_is_not_yet_due_starts_by_itself_behind_one_that_is(db, clock, customer, held):
    jobs, started = held
    later = jobs.wake("note", customer.id, "b", at=clock() + timedelta(milliseconds=50))
    await db.commit(customer.id, jobs.wake("note", customer.id, "a"), later)
    async with asyncio.timeout(20):
        assert [(await started.get())[0] for _ in range(2)] == ["a", "b"]


async def test_a_job_is_put_off_no_further_than_its_first_limit(db, clock, customer):
    jobs, start, dues = Jobs(db, clock), clock(), []
    for seconds in (0, 2, 19):
        now = start + timedelta(seconds=seconds)
        until, latest = now + timedelta(seconds=3), now + timedelta(seconds=20)
        await db.commit(customer.id, jobs.put_off("note", customer.id, "a", until=until, latest=latest))
        [row] = await db.fetch("SELECT due_at FROM jobs")
        dues.append((datetime.fromisoformat(row["due_at"]) - start).total_seconds())
    assert dues == [3, 5, 20]
