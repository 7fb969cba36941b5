"""What is noted for the insights, as statements that join the commit of whatever happened."""

from datetime import timedelta
from uuid import NAMESPACE_OID, uuid5
from zoneinfo import ZoneInfo

from atende_engine.conversations.conversations import Conversation
from atende_engine.core.clock import Clock, timestamp
from atende_engine.insights.gist import GAP, gist
from atende_engine.insights.grouping import GROUP_JOB
from atende_engine.storage.database import Statement, sql
from atende_engine.storage.jobs import Jobs
from atende_engine.tenancy.customers import Customers

PLAYGROUND = "console:"
"""How the key of a conversation in the console's playground begins."""
QUESTION_CHARACTERS = 500
GROUPED_AFTER = timedelta(minutes=1)
"""So that one job takes many questions."""


class Facts:
    def __init__(self, clock: Clock, customers: Customers, jobs: Jobs) -> None:
        self._clock = clock
        self._customers = customers
        self._jobs = jobs

    async def active(self, conversation: Conversation, reason: str | None) -> list[Statement]:
        """It counts today. `reason` is why it needs a person, and the day's first one stays."""
        if conversation.key.startswith(PLAYGROUND):
            return []
        return [
            sql(
                "INSERT INTO conversation_days (customer_id, day, conversation_id, reason)"
                " SELECT customer_id, ?, id, ? FROM conversations WHERE id = ?"
                " ON CONFLICT (customer_id, day, conversation_id) DO UPDATE SET reason = excluded.reason"
                " WHERE conversation_days.reason IS NULL AND excluded.reason IS NOT NULL",
                *(await self._today(conversation), reason, conversation.id),
            )
        ]

    async def unanswered(self, conversation: Conversation, input_id: str, question: str) -> list[Statement]:
        id, now = str(uuid5(NAMESPACE_OID, f"{conversation.id} {input_id}")), self._clock()
        asker, customer_id = conversation.end_user.name if conversation.end_user else None, conversation.customer_id
        text = question[:QUESTION_CHARACTERS] + (GAP if question[QUESTION_CHARACTERS:] else "")
        return [
            sql(
                "INSERT INTO unanswered_questions (id, customer_id, conversation_id, day, created_at, text, gist)"
                " SELECT ?, customer_id, id, ?, ?, ?, ? FROM conversations WHERE id = ? ON CONFLICT (id) DO NOTHING",
                *(id, await self._today(conversation), timestamp(now)),
                *(text, gist(question, asker), conversation.id),
            ),
            self._jobs.wake(GROUP_JOB, customer_id, customer_id, at=now + GROUPED_AFTER),
        ]

    async def _today(self, conversation: Conversation) -> str:
        customer = await self._customers.get(conversation.customer_id)
        return self._clock().astimezone(ZoneInfo(customer.time_zone)).date().isoformat()
