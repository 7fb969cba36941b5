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
    " DO UPDATE SET address ="
    " CASE WHEN peers.last_wrote_at > excluded.last_wrote_at OR (? = 1 AND peers.address <> '')"
    " THEN peers.address ELSE excluded.address END,"
    " last_wrote_at = CASE WHEN peers.last_wrote_at > excluded.last_wrote_at"
    " THEN peers.last_wrote_at ELSE excluded.last_wrote_at END"
)
_LEAVE = "UPDATE peers SET address = '' WHERE conversation_id = ?"
_NAME = (
    "INSERT INTO peer_refs (digest, conversation_id) VALUES (?, ?)"
    " ON CONFLICT (digest) DO UPDATE SET conversation_id = excluded.conversation_id"
)

Met = dict[str, Conversation]
"""The conversations that a commit in the making starts or changes, by their id, their key and their refs' digests."""


class Whereabouts(NamedTuple):
    address: str
    """Empty once their number is no longer theirs."""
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
        refs = [peer.user.ref, *peer.other_refs][: MAX_REFS - 1]
        phone, user_id = _phone_and_id(peer)
        # Names whoever last showed this phone together with a user id.
        held = f"holder of {phone}"
        names = [*refs, held] if phone else refs
        digests = {name: self.vault.sign(f"peer {customer.id} {channel.id} {name}") for name in names}
        padded = ([*digests.values()] * MAX_REFS)[:MAX_REFS]
        rows = await self.db.fetch(_FIND, customer.id, peer.key, channel.id, *padded)
        keyed = f"key {peer.key}"
        stored = {row["digest"] or keyed: Conversation.model_validate_json(row["body"]) for row in rows}
        found = {name: each for name, digest in digests.items() if (each := met.get(digest) or stored.get(digest))}
        known = met.get(keyed) or stored.get(keyed)
        if known and known.ref not in (*refs, *(each.ref for each in found.values())):
            return None
        if held in found:  # A number passes from one person to another, so the user id decides.
            ref = user_id or peer.user.ref
            known = found.get(user_id or held) or (known if known and known.ref == ref else None)
            peer = peer.model_copy(update={"key": ref, "user": peer.user.model_copy(update={"ref": ref})})
        else:  # Under the same ref, a new key is a new conversation, as a platform with tickets has.
            known = known or next((each for each in found.values() if each.ref != peer.user.ref), None)
        known, user = known and met.get(known.id, known), peer.user
        holders = [found[name] for name in (held, phone) if name in found] if held in found else []
        if any(not known or (each.id != known.id and _phone_of(known) != user.phone) for each in holders):
            user = user.model_copy(update={"phone": None})  # It would lead to the former holder's records.
        if known and known.end_user:
            user = known.end_user.model_copy(update=user.model_dump(exclude_none=True, exclude={"ref"}))
        if not channel.admits(user, customer.locale):
            return None
        conversation, statements = self.conversations.opening(Audience(customer, user, channel.id), peer.key, known)
        if phone and user_id:  # The phone itself goes on naming its first holder.
            others = [name for name in found if found[name].id != conversation.id and not (holders and name == phone)]
            new = [digests[name] for name in names if name not in found or name in others]
            if held in others and _phone_of(found[held]) in (None, peer.user.phone):
                statements.append(sql(_LEAVE, found[held].id))
        else:
            new = [digests[name] for name in refs if name not in found]
        met |= dict.fromkeys([conversation.id, f"key {conversation.key}", *new], conversation)
        # A platform may be unable to write to an opaque id, so one does not replace a phone.
        keeps_address, at = bool(user.phone and not peer.user.phone), timestamp(wrote_at) if wrote_at else NEVER
        save = sql(_SAVE, conversation.id, peer.address, at, int(keeps_address))
        statements.append(save.or_raise(Conflict("the conversation has just been erased")))
        if new:
            statements.append(Statement(_NAME, [(digest, conversation.id) for digest in new]))
        return conversation, statements

    async def left(self, customer: Customer, channel: Channel, peer: Peer) -> None:
        """Nothing more is sent to that number in its last holder's conversation, unless they write again."""
        if meeting := await self.meet(customer, channel, peer, None, {}):
            await self.db.commit(customer.id, sql(_LEAVE, meeting[0].id))


def _phone_of(conversation: Conversation) -> str | None:
    return conversation.end_user.phone if conversation.end_user else None


def _phone_and_id(peer: Peer) -> tuple[str | None, str | None]:
    """The ref that is their phone, and the first that is not."""
    refs, digits = [peer.user.ref, *peer.other_refs], (peer.user.phone or "").removeprefix("+")
    phone = next((ref for ref in refs if ref.removeprefix("+") == digits), None)
    return phone, next((ref for ref in refs if ref != phone), None)
