"""Admitting a message as a turn: in its conversation's order, once, and within its deadline."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from atende_engine.channels.channels import Channel, Channels
from atende_engine.channels.jelou import TurnReply, TurnRequest, failure
from atende_engine.channels.media import Media
from atende_engine.conversations.conversations import Conversations
from atende_engine.core.clock import Clock
from atende_engine.core.errors import AtendeError, NotFound
from atende_engine.runs.runs import Runs
from atende_engine.telemetry.work import Telemetry, Work
from atende_engine.tenancy.audience import Audience, EndUser
from atende_engine.tenancy.customers import Customer
from atende_engine.turns.agent_caller import Inbound
from atende_engine.turns.incoming import Incoming
from atende_engine.turns.ledger import ForgottenInput, Ledger, TurnQueue
from atende_engine.turns.pipeline import BLOCKED, SILENCE, Pipeline

TIMED_OUT = failure("timeout", "the turn did not finish before the deadline", retryable=True)


def margin_of(seconds: float) -> float:
    """Work stops this long before a deadline, which leaves time to store the reply and send it."""
    return min(max(seconds * 0.1, 0.35), 2.0)


@dataclass(frozen=True)
class Turns:
    clock: Clock
    telemetry: Telemetry
    runs: Runs
    channels: Channels
    conversations: Conversations
    ledger: Ledger
    queue: TurnQueue
    media: Media
    pipeline: Pipeline

    async def take(self, customer: Customer, channel_id: str, request: TurnRequest, *, waited: float = 0) -> TurnReply:
        """`waited` is how many seconds of its deadline have already gone."""
        with self.telemetry.watch("turn", "turn", customer=customer.id) as watched:
            reply = await self._take(customer, channel_id, request, watched, waited)
            # An external agent chooses its own error codes, and might put anything in them.
            watched.outcome, watched.error = reply.status, reply.status if reply.error else None
        return reply

    async def _take(
        self, customer: Customer, channel_id: str, request: TurnRequest, watched: Work, waited: float
    ) -> TurnReply:
        seconds, now = request.deadline_ms / 1000, asyncio.get_running_loop().time
        deadline, margin = now() + seconds - waited, margin_of(seconds)
        channel = await self.channels.get(customer.id, channel_id)
        if not channel.owner:
            raise NotFound("no agent or router answers this channel")
        watched.facts["channel"] = channel.id
        taking = self._in_its_turn(customer, channel, request, deadline - margin, self.clock())
        work = self.runs.detach(customer, taking, (channel.id, request.user.ref))
        await asyncio.wait([work], timeout=deadline - margin / 3 - now())
        return work.result() if work.done() else TIMED_OUT

    async def _in_its_turn(
        self, customer: Customer, channel: Channel, request: TurnRequest, cutoff: float, arrived_at: datetime
    ) -> TurnReply:
        person = _vouched(request, channel)
        audience, key = Audience(customer, person, channel.id), request.conversation.key
        refuse_forgotten = partial(self.ledger.refuse_forgotten, customer.id, channel.id, key, request.input_id)
        try:
            async with self.queue.place(customer.id, channel.id, key, until=cutoff) as fence:
                if channel.connector and await self._is_a_connectors(channel, key):
                    return BLOCKED.reply
                try:
                    conversation = await self.conversations.open(audience, key, refuse_forgotten)
                except NotFound:  # The key is another person's.
                    return BLOCKED.reply
                turn, stored = await self.ledger.find(conversation, request.input_id)
                if turn and turn.reply:
                    return turn.reply
                halfway = (asyncio.get_running_loop().time() + cutoff) / 2  # The rest is the agent's.
                is_admitted = channel.admits(person, customer.locale)  # Or a stranger could have files stored.
                parts = await self.media.parts_of_turn(customer, conversation, request, halfway) if is_admitted else []
                inbound = Inbound(
                    Incoming.of_request(request, parts), audience, conversation, cutoff, arrived_at, fence
                )
                return await self.pipeline.reply(inbound, conversation, stored, turn)
        except ForgottenInput:
            return SILENCE.reply
        except TimeoutError:
            return TIMED_OUT
        except AtendeError as error:
            return failure("provider_error", f"the turn failed: {error.code}", retryable=True)

    async def _is_a_connectors(self, channel: Channel, key: str) -> bool:
        """The connector would send the reply, and so would the caller."""
        conversation = await self.conversations.find(channel.customer_id, channel.id, key)
        return bool(conversation and await self.pipeline.sessions.outbox.reaches(conversation))


def _vouched(request: TurnRequest, channel: Channel) -> EndUser:
    """A platform knows whose phone wrote. Its flows collect the other contacts by typing, so they prove nothing."""
    user, trusted = request.user, channel.trusted_user_fields
    fields = {
        "phone": user.phone,
        "name": user.name,
        "email": user.email if "email" in trusted else None,
        "legal_id": user.legal_id if "legalId" in trusted else None,
    }
    return EndUser(ref=user.ref, **{name: value for name, value in fields.items() if value and value.strip()})
