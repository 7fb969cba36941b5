"""Where a lead was last talked to."""

from atende_engine.conversations.conversations import Conversation
from atende_engine.records.conversation_notes import bring_notes_up_to_date
from atende_engine.records.identity import Identity
from atende_engine.storage.database import Database
from atende_engine.tenancy.customers import Customer

_SELECT = "SELECT id, body, last_message_at FROM conversations"
_TIED = f"""{_SELECT} JOIN lead_refs USING (customer_id, channel_id, ref)
    WHERE lead_id = ? ORDER BY last_message_at DESC, id DESC LIMIT 1"""


async def latest_conversation(db: Database, customer: Customer, lead_id: str) -> Conversation | None:
    """Of an end user who would be taken for this lead now, and so may read its records."""
    await bring_notes_up_to_date(db, customer)
    identity = Identity(db)
    rows = list(await db.fetch(_TIED, lead_id))
    # Somebody who has never written a record is tied to no lead, and is known by their vouched contacts alone.
    for kind, value in (await identity.contacts_of(lead_id))[lead_id]:
        query = f"{_SELECT} WHERE customer_id = ? AND {kind} = ? AND message_count > 0"
        rows += await db.fetch(query, customer.id, value)
    for row in sorted(rows, key=lambda row: (row["last_message_at"], row["id"]), reverse=True):
        conversation = Conversation.model_validate_json(row["body"])
        if (owner := conversation.owner(customer)) and (await identity.match(owner)).lead_id == lead_id:
            return conversation
    return None
