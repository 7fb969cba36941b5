import asyncio
from datetime import timedelta

import pytest

from atende_engine.storage import jobs as jobs_module
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.leases import LeaseLost, Leases, LeaseTaken

pytestmark = pytest.mark.usefixtures("postgres")


async def test_a_lease_has_one_holder_and_fences_out_the_last(db, clock):
    leases = Leases(db, clock)
    async with leases.hold("loja", "a") as old:
        with pytest.raises(LeaseTaken):
            async with leases.hold("loja", "a", wait_until=0):
                pass
        clock.advance(seconds=26)
        async with leases.hold("loja", "a", wait_until=0) as new:
            await db.commit("loja", *new())
            with pytest.raises(LeaseLost):
                await db.commit("loja", *old())


async def test_replicas_share_jobs_and_take_over_a_silent_ones(db, clock, customer, monkeypatch):
    monkeypatch.setattr(jobs_module, "POLL_SECONDS", 0.005)
    seen = asyncio.Queue()

    async def handler(job):
        seen.put_nowait(job.subject)
        await asyncio.sleep(60 if job.subject == "stuck" else 0.01)

    replicas = [Jobs(db, clock, Leases(db, clock, timedelta(minutes=1))) for _ in range(2)]
    subjects = [*"abcdefgh", "stuck"]
    await db.commit(customer.id, *(replicas[0].enqueue("note", customer.id, subject) for subject in subjects))
    for jobs in replicas:
        jobs.handle("note", handler, at_once=4)
    working = asyncio.gather(*(jobs.work() for jobs in replicas), return_exceptions=True)
    async with asyncio.timeout(10):
        assert sorted([await seen.get() for _ in subjects]) == subjects
        while len(await db.fetch("SELECT id FROM jobs")) > 1:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        assert seen.empty()
        clock.advance(minutes=2)
        assert await seen.get() == "stuck"
    working.cancel()
    await asyncio.wait([working])
