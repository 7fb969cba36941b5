"""The people who write through connectors: which conversation is theirs, and where to answer them."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from atende_engine.channels.channels import Channel
from atende_engine.channels.connectors.connector import Peer
from atende_engine.conversations.conversations import Conversation, Conversations
from atende_engine.core.clock import timestamp
from atende_engine.core.errors import Conflict
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.secrets import Vault

MAX_REFS = 4
NEVER = "1970-01-01T00:00:00.000Z"

_FIND = (
    "SELECT '' AS digest, body FROM conversations WHERE customer_id = ? AND key = ? AND channel_id = ?"
    " UNION ALL SELECT digest, body FROM peer_refs JOIN conversations ON conversations.id = conversation_id"
    f" WHERE digest IN ({', '.join('?' * MAX_REFS)})"
)
_SAVE = (
    "INSERT INTO peers (conversation_id, address, last_wrote_at) VALUES (?, ?, ?) ON CONFLICT (conversation_id)"
    " DO UPDATE SET address = CASE WHEN peers.last_wrote_at > excluded.last_wrote_at OR ? = 1"
    " THEN peers.address ELSE excluded.address END,"
    " last_wrote_at = CASE WHEN peers.last_wrote_at > excluded.last_wrote_at"
    " THEN peers.last_wrote_at ELSE excluded.last_wrote_at END"
)

Met = dict[str, Conversation]
"""The conversations that a commit in the making starts or changes, by their id, their key and their refs' digests."""


class Whereabouts(NamedTuple):
    address: str
    last_wrote_at: datetime


@dataclass(frozen=True)
class Peers:
    db: Database
    vault: Vault
    conversations: Conversations

    async def of(self, conversation_id: str) -> Whereabouts | None:
        """None for a conversation that did not come through a connector."""
        rows = await self.db.fetch("SELECT * FROM peers WHERE conversation_id = ?", conversation_id)
        return Whereabouts(rows[0]["address"], datetime.fromisoformat(rows[0]["last_wrote_at"])) if rows else None

    async def meet(
        self, customer: Customer, channel: Channel, peer: Peer, wrote_at: datetime | None, met: Met
    ) -> tuple[Conversation, list[Statement]] | None:
        """Their conversation, and what stores it. None if the channel does not admit them, or the key is another's.

        A person keeps the ref by which they first wrote. The commit raises `Conflict` if another got in between.
        """
        refs = [peer.user.ref, *peer.other_refs][:MAX_REFS]
        digests = [self.vault.sign(f"peer {customer.id} {channel.id} {ref}") for ref in refs]
        rows = await self.db.fetch(_FIND, customer.id, peer.key, channel.id, *(digests * MAX_REFS)[:MAX_REFS])
        keyed = f"key {peer.key}"
        stored = {row["digest"] or keyed: Conversation.model_validate_json(row["body"]) for row in rows}
        found = [each for name in digests if (each := met.get(name) or stored.get(name))]
        known = met.get(keyed) or stored.get(keyed)
        if known and known.ref not in (*refs, *(each.ref for each in found)):
            return None
        # Under the same ref, a new key is a new conversation, as a platform with tickets has.
        known = known or next((each for each in found if each.ref != peer.user.ref), None)
        known, user = known and met.get(known.id, known), peer.user
        if known and known.end_user:
            user = known.end_user.model_copy(update=user.model_dump(exclude_none=True, exclude={"ref"}))
        if not channel.admits(user, customer.locale):
            return None
        conversation, statements = self.conversations.opening(Audience(customer, user, channel.id), peer.key, known)
        met |= dict.fromkeys([conversation.id, f"key {conversation.key}", *digests], conversation)
        # A platform may be unable to write to an opaque id, so one does not replace a phone.
        keeps_address, at = bool(user.phone and not peer.user.phone), timestamp(wrote_at) if wrote_at else NEVER
        save = sql(_SAVE, conversation.id, peer.address, at, int(keeps_address))
        statements.append(save.or_raise(Conflict("the conversation has just been erased")))
        if new := [(digest, conversation.id) for digest in digests if digest not in stored]:
            insert = "INSERT INTO peer_refs (digest, conversation_id) VALUES (?, ?) ON CONFLICT DO NOTHING"
            statements.append(Statement(insert, new))
        return conversation, statements
