"""Taking over the runs that a dead server left."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

import structlog

from atende_engine.core.errors import AtendeError
from atende_engine.runs.journal import Journal, RunInProgress
from atende_engine.runs.run import CRASHED
from atende_engine.runs.runs import Runs
from atende_engine.runs.worker import Attempt, Worker
from atende_engine.storage.leases import Leases
from atende_engine.tenancy.customers import Customer, Customers

MAX_RECOVERIES = 5
"""A run may be what kills its servers."""
SWEEPS_A_LEASE = 10

log = structlog.get_logger()


@dataclass(frozen=True)
class Recovery:
    runs: Runs
    worker: Worker
    journal: Journal
    customers: Customers
    leases: Leases

    async def work(self, *, after_restart: bool) -> None:
        """Sweep until cancelled. After a lone server's restart, callers get some time to resume their own runs."""
        lease = self.leases.length.total_seconds()
        await asyncio.sleep(lease * 0.7 if after_restart else 0)
        while True:
            await asyncio.sleep(lease / SWEEPS_A_LEASE)
            try:
                await self.sweep()
            except AtendeError as error:
                log.error("runs.unswept", cause=error.message)

    async def sweep(self) -> None:
        for customer_id, run_id in await self.journal.abandoned():
            if self.worker.is_draining:
                return
            with suppress(AtendeError):  # Its customer is gone, or has no room until a later sweep.
                customer = await self.customers.get(customer_id)
                self.worker.detach(customer, self._recover(customer, run_id))
        await self.leases.forget_lapsed()

    async def _recover(self, customer: Customer, run_id: str) -> None:
        run = await self.journal.load(customer.id, run_id)
        if run.status != "running" or self.worker.is_taken(run):
            return
        with suppress(RunInProgress):
            # A turn's run may write only while its caller waits, so it is left for the turn's retry.
            if run.channel_id or run.is_supervised or run.recoveries >= MAX_RECOVERIES:
                await self.runs.fail(run, CRASHED)
            else:
                log.info("run.taken_over", run=run.id)
                run.recoveries += 1
                await self.runs.resume(run, Attempt(customer))
