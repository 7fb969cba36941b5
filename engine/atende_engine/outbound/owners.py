"""Where a lead was last talked to."""

import re

from atende_engine.conversations.conversations import Conversation
from atende_engine.records.contacts import Contact
from atende_engine.records.identity import Identity
from atende_engine.storage.database import Database
from atende_engine.tenancy.customers import Customer

_TIED = """SELECT body, last_message_at FROM lead_refs JOIN conversations USING (customer_id, channel_id, ref)
    WHERE lead_id = ? ORDER BY last_message_at DESC, id DESC LIMIT 1"""
_NEWER = """SELECT body FROM conversations WHERE customer_id = ? AND last_message_at > ? AND ({alike})
    ORDER BY last_message_at DESC, id DESC"""


async def latest_conversation(db: Database, customer: Customer, lead_id: str) -> Conversation | None:
    """Of an end user who would be taken for this lead now, and so may read its records."""
    identity = Identity(db)
    tied = await db.fetch(_TIED, lead_id)
    # Somebody who has never written a record is tied to no lead, and is known by their vouched contacts alone.
    patterns = [_pattern(each) for each in (await identity.contacts_of(lead_id))[lead_id]]
    query = _NEWER.format(alike=" OR ".join("lower(body) LIKE ?" for _ in patterns))
    newer = (
        await db.fetch(query, customer.id, tied[0]["last_message_at"] if tied else "", *patterns) if patterns else ()
    )
    for row in (*newer, *tied):
        conversation = Conversation.model_validate_json(row["body"])
        if (owner := conversation.owner(customer)) and (await identity.match(owner)).lead_id == lead_id:
            return conversation
    return None


def _pattern(contact: Contact) -> str:
    """It fits the contact however it is punctuated, and a few others. A phone's prefixes may be left out."""
    characters = re.findall("[a-z0-9]", contact.value.lower())
    return f'%"end_user":%{"%".join(characters if contact.kind == "email" else characters[-8:])}%'
