"""Ending the runs whose questions were never answered."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from atende_engine.conversations.conversations import Conversations
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import NotFound
from atende_engine.runs.run import LAPSED, Run
from atende_engine.runs.runs import Runs
from atende_engine.storage.database import Database
from atende_engine.storage.jobs import Job, Jobs
from atende_engine.turns.approvals import Approvals
from atende_engine.turns.session import PAUSE_LASTS
from atende_engine.turns.sessions import LAPSE_JOB, Sessions


@dataclass(frozen=True)
class Lapses:
    db: Database
    clock: Clock
    jobs: Jobs
    conversations: Conversations
    sessions: Sessions
    approvals: Approvals
    runs: Runs

    async def end(self, job: Job) -> None:
        with suppress(NotFound):  # It has been erased, or has expired.
            run = await self.runs.load(job.customer_id, job.subject)
            if not (run.question and run.channel_id) or not (until := await self._open_until(run)):
                return
            if until > timestamp(self.clock()):
                at = datetime.fromisoformat(until)
                await self.db.commit(job.customer_id, self.jobs.enqueue(LAPSE_JOB, run.customer_id, run.id, at=at))
            else:
                await self.db.commit(
                    job.customer_id, *await self.runs.ending(run.customer_id, run.id, run.pause_id, LAPSED)
                )

    async def _open_until(self, run: Run) -> str | None:
        """None while it waits for an operator, whose decision settles it."""
        until = timestamp(datetime.fromisoformat(run.updated_at) + PAUSE_LASTS)
        if not run.conversation_id:
            return until
        session = await self.sessions.of(await self.conversations.get(run.customer_id, run.conversation_id))
        if any(each.run_id == run.id for each in await self.approvals.find(run.customer_id, session.approval_ids)):
            return None
        return max(until, session.asked_until) if session.asked and session.asked.run_id == run.id else until
