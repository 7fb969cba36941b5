"""What a platform says of a message of ours, when it is sent or later."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from atende_engine.channels.channels import Channel
from atende_engine.channels.connectors.connector import ConnectionChanged, NotSent, Receipt, WindowClosed
from atende_engine.channels.connectors.connectors import Connectors
from atende_engine.channels.sending.outbox import Outbox
from atende_engine.channels.sending.pieces import OURS, Piece, becoming
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import NotFound
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.tenancy.secrets import Vault

EARLY_RECEIPTS_LAST = timedelta(minutes=10)

_IN_CHANNEL = f"customer_id = ? AND channel_id = ? AND {OURS}"
_FIND = (
    f"SELECT * FROM outbox WHERE id = ? AND {_IN_CHANNEL}"
    f" UNION ALL SELECT * FROM outbox WHERE platform_id = ? AND {_IN_CHANNEL}"
)
_KEEP = (
    "INSERT INTO early_receipts (digest, status, customer_id, reason, is_window_closed, received_at)"
    " SELECT ?, ?, customer_id, ?, ?, ? FROM outbox WHERE customer_id = ? AND channel_id = ? AND state = 'sending'"
    " LIMIT 1 ON CONFLICT DO NOTHING"
)
_NAME = f"UPDATE outbox SET platform_id = COALESCE(platform_id, ?) WHERE id = ? AND {_IN_CHANNEL}"
_CLEAR_FAULT = (
    "DELETE FROM channel_faults WHERE customer_id = ? AND channel_id = ?"
    " AND NOT EXISTS (SELECT 1 FROM outbox WHERE id = ? AND state = 'failed')"
)


@dataclass(frozen=True)
class Receipts:
    db: Database
    clock: Clock
    vault: Vault
    connectors: Connectors
    outbox: Outbox

    async def receive(self, channel: Channel, receipt: Receipt) -> None:
        """One that fits nothing may be about a call that has yet to return, which then finds it, or is found now."""
        if receipt.our_id and receipt.status != "failed":  # Most are such, and need no read.
            named = sql(_NAME, receipt.id, receipt.our_id, channel.customer_id, channel.id)
            moved = becoming(receipt.our_id, receipt.status, timestamp(self.clock()))
            with suppress(NotFound):
                await self.db.commit(channel.customer_id, named.or_raise(NotFound("no such message")), *moved)
                return
        if not (piece := await self._find(channel, receipt)):
            await self._keep(channel, receipt)
            piece = await self._find(channel, receipt)
        if piece:
            await self._apply(channel, piece, receipt)

    async def connection_changed(self, channel: Channel, change: ConnectionChanged) -> None:
        await self.db.commit(channel.customer_id, self.connectors.fault(channel, change.fault))

    async def accepted(self, channel: Channel, piece: Piece, platform_id: str) -> None:
        """The call has returned."""
        sent = piece.becoming("sent", timestamp(self.clock()))
        # An earlier receipt may have told of a fault, which this does not mend.
        cleared = sql(_CLEAR_FAULT, channel.customer_id, channel.id, piece.id)
        await self.db.commit(channel.customer_id, piece.known_as(platform_id), *sent, cleared)
        for row in await self.db.fetch(
            "SELECT * FROM early_receipts WHERE digest = ?", self._digest(channel, platform_id)
        ):
            failure = (WindowClosed if row["is_window_closed"] else NotSent)(row["reason"]) if row["reason"] else None
            await self._apply(channel, piece, Receipt(platform_id, row["status"], failure=failure))

    async def failing(self, channel: Channel, piece: Piece, failure: NotSent) -> list[Statement]:
        """For good, unless it came too late and the channel has a template."""
        now = timestamp(self.clock())
        if isinstance(failure, WindowClosed) and not piece.is_template:
            said = await self.db.fetch("SELECT text FROM messages WHERE id = ?", piece.message_id)
            if said and (template := self.connectors.of(channel).compose_late(said[0]["text"])):
                return piece.replaced_by(json.dumps(template), now)
        fault = [self.connectors.fault(channel, failure.reason)] if failure.is_channel_fault else []
        return [*piece.becoming("failed", now, failure.reason), *fault]

    async def _apply(self, channel: Channel, piece: Piece, receipt: Receipt) -> None:
        if receipt.status == "failed":
            statements = await self.failing(
                channel, piece, receipt.failure or NotSent("the platform did not deliver it")
            )
            statements.append(self.outbox.waking(channel.customer_id, piece.conversation_id))
        else:
            statements = piece.becoming(receipt.status, timestamp(self.clock()))
        await self.db.commit(
            channel.customer_id, *([] if piece.platform_id else [piece.known_as(receipt.id)]), *statements
        )

    async def _find(self, channel: Channel, receipt: Receipt) -> Piece | None:
        place = channel.customer_id, channel.id
        rows = await self.db.fetch(_FIND, receipt.our_id, *place, receipt.id, *place)
        return Piece.of(rows[0]) if rows else None

    async def _keep(self, channel: Channel, receipt: Receipt) -> None:
        now, failure = self.clock(), receipt.failure
        why = failure.reason if failure else None, int(isinstance(failure, WindowClosed))
        await self.db.commit(
            channel.customer_id,
            sql("DELETE FROM early_receipts WHERE received_at < ?", timestamp(now - EARLY_RECEIPTS_LAST)),
            sql(
                _KEEP,
                *(self._digest(channel, receipt.id), receipt.status, *why, timestamp(now)),
                *(channel.customer_id, channel.id),
            ),
        )

    def _digest(self, channel: Channel, platform_id: str) -> str:
        """WhatsApp's ids hold the person's phone number."""
        return self.vault.sign(f"receipt {channel.customer_id} {channel.id} {platform_id}")
