"""What is kept of one person, to hand to them."""

from dataclasses import dataclass

from atende_engine.conversations.attachments import Attachment, Attachments
from atende_engine.conversations.conversations import Conversation, Conversations, History
from atende_engine.core.types import Json
from atende_engine.insights.questions import UnansweredQuestion, questions_of
from atende_engine.outbound.followups import Followup
from atende_engine.privacy.people import People, Subject
from atende_engine.records.collections import LEADS
from atende_engine.records.record import Record
from atende_engine.runs.api import RunApi
from atende_engine.runs.results import RunSummary
from atende_engine.storage.database import Database
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.deletions import Deletions
from atende_engine.turns.burst import not_yet_in_history
from atende_engine.turns.sessions import Sessions


@dataclass(frozen=True)
class PersonalData:
    leads: list[Record]
    records: list[Record]
    conversations: list[History]
    attachments: list[Attachment]
    runs: list[RunSummary]
    followups: list[Followup]
    unanswered_questions: list[UnansweredQuestion]
    variables: Json
    """What external agents saved, by conversation id."""


@dataclass(frozen=True)
class Export:
    db: Database
    people: People
    conversations: Conversations
    attachments: Attachments
    runs: RunApi
    sessions: Sessions

    async def of(self, customer: Customer, subject: Subject) -> PersonalData:
        person = await self.people.find(customer, subject)
        deleted = await Deletions(self.db).marked_collections(customer.id)
        sessions = [await self.sessions.of(each) for each in person.conversations]
        return PersonalData(
            leads=[record for record in person.records if record.collection == LEADS],
            records=[record for record in person.records if record.collection not in (LEADS, *deleted)],
            conversations=[await self._whole(each) for each in person.conversations],
            attachments=[file for each in person.conversations for file in await self.attachments.of(each)],
            runs=[await self.runs.get(customer.id, id) for id in person.run_ids],
            followups=[each for each in person.followups if each.collection not in deleted],
            unanswered_questions=[q for each in person.conversations for q in await questions_of(self.db, each.id)],
            variables={session.id: session.variables for session in sessions if session.variables},
        )

    async def _whole(self, conversation: Conversation) -> History:
        place = conversation.customer_id, conversation.id
        history = await self.conversations.history(*place, Paging())
        while history.next_page_token:
            older = await self.conversations.history(*place, Paging(page_token=history.next_page_token))
            history.messages[:0], history.next_page_token = older.messages, older.next_page_token
            history.events[:0] = older.events
        history.messages += await not_yet_in_history(self.db, conversation.id)
        return history
