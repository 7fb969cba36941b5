"""Where a channel's conversation stands between two messages, and what an answer changes in that."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from hashlib import sha256
from typing import TypeVar

from pydantic import BaseModel, Field

from atende_engine.channels.channels import Channels
from atende_engine.channels.jelou import (
    MAX_OUTPUTS,
    MAX_SIGNALS,
    ConversationEnded,
    HandoffRequested,
    Part,
    TurnReply,
    VariablesSet,
)
from atende_engine.channels.rendering import plain_text, render
from atende_engine.channels.sending.outbox import Outbox
from atende_engine.conversations.conversations import Conversation, Conversations, NewMessage
from atende_engine.conversations.events import noting
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Conflict
from atende_engine.core.language import Language
from atende_engine.core.types import Json
from atende_engine.insights.facts import Facts
from atende_engine.outbound.webhooks import EventType, Webhooks
from atende_engine.runs.run import LAPSED
from atende_engine.runs.runs import Runs
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.tables import Condition, Resource, Table, new_id
from atende_engine.turns.replies import Answer, Asked, joined

PAUSE_LASTS = timedelta(hours=24)
LAPSE_JOB = "lapse"
UNDELIVERED = "undelivered"
"""The reason of a handoff for a message that did not reach the person, or may not have."""
MAX_VARIABLES = 100
MAX_REQUEST_KEYS = 100
CHANGE_ATTEMPTS = 20

_EVER = "9999"
"""Later than any timestamp."""

T = TypeVar("T")
Parting = HandoffRequested | ConversationEnded


class AlreadySaid(Exception):
    """A person's message is a repeat."""


class PersonRequest(BaseModel):
    """A handoff that no operator has dealt with."""

    since: str
    reason: str | None
    until: str
    """One made in opening hours lapses when the agents speak again. One made outside them never does."""
    is_acknowledged: bool = False
    """Whether they have since been told that they are still waiting, or have been answered."""


class Session(Resource):
    """Its id is its conversation's."""

    agent_id: str | None = None
    """The router's member that the conversation sticks to."""
    asked: Asked | None = None
    asked_until: str = ""
    asked_message_id: str | None = None
    """With a connector, the message that asked, for `Outbox.sent`."""
    approval_id: str | None = None
    """Assisted mode's, which a newer message voids."""
    rule_approval_ids: list[str] = Field(default_factory=list)
    """Those that rules ask for, oldest first. Only a decision ends one."""
    person_request: PersonRequest | None = None
    handoff_until: str = ""
    """The agents are silent until then."""
    is_taken_over: bool = False
    taken_over_until: str = ""
    """Set where the staff took over by writing in the platform's own app."""
    is_in_staff_inbox: bool = False
    """Whether the platform's own inbox, such as Chatwoot's, has it with the staff."""
    released_at: str = ""
    unanswered: int = 0
    """How many of the last answers in a row were "I don't know"."""
    has_missed: bool = False
    """Whether the last message fitted no member."""
    variables: Json = Field(default_factory=dict)
    outbox: list[Part] = Field(default_factory=list)
    """What was said with no webhook to send it by. It opens the next reply."""
    late_parts: int = 0
    """How many parts went into the outbox behind the open question, leaving it open."""
    parting: Parting | None = None
    """The signal that came with it, which goes out with its last part."""
    request_keys: dict[str, str] = Field(default_factory=dict)
    """For each of a person's latest messages, a digest of its key and one of its text."""

    @property
    def approval_ids(self) -> list[str]:
        return [*self.rule_approval_ids, *filter(None, [self.approval_id])]

    @property
    def needs_person_until(self) -> str | None:
        if self.is_taken_over or self.is_in_staff_inbox or self.approval_ids:
            return _EVER
        return max(self.handoff_until, self.person_request.until if self.person_request else "") or None

    def needs_a_person(self, now: str) -> bool:
        return (self.needs_person_until or "") > now

    def open_request(self, now: str) -> PersonRequest | None:
        return self.person_request if self.person_request and self.person_request.until > now else None

    def ask_for_a_person(self, reason: str | None, now: str, until: str) -> None:
        """Asking again does not send them to the back of the queue."""
        first = self.open_request(now) or PersonRequest(since=now, reason=reason, until=until)
        self.person_request = first.model_copy(update={"until": max(first.until, until)})

    def is_with_a_person(self, now: str) -> bool:
        return self.is_taken_over or self.is_in_staff_inbox or self.handoff_until > now

    def release(self, now: str) -> bool:
        """Gives whether there was anything to release."""
        was_held = bool(self.is_taken_over or self.is_in_staff_inbox or self.handoff_until or self.person_request)
        self.released_at = now if was_held else self.released_at
        self.is_taken_over, self.is_in_staff_inbox, self.taken_over_until = False, False, ""
        self.handoff_until, self.parting, self.person_request = "", None, None
        return was_held

    def open_question(self, now: str) -> Asked | None:
        return self.asked if self.asked_until > now else None

    @property
    def asked_at(self) -> datetime:
        return datetime.fromisoformat(self.asked_until) - PAUSE_LASTS

    def leave_agent(self) -> None:
        self.agent_id, self.asked, self.has_missed, self.unanswered = None, None, False, 0

    def claim(self, request_key: str, text: str) -> None:
        """Note that a person says `text` under this key, which must be new."""
        key, said = (sha256(each.encode()).hexdigest()[:24] for each in (request_key, request_key + text))
        if self.request_keys.get(key) == said:
            raise AlreadySaid
        if key in self.request_keys:
            raise Conflict("request_key: was used for another text", code="request_key_reused")
        self.request_keys = dict([*self.request_keys.items(), (key, said)][-MAX_REQUEST_KEYS:])

    def opening(self, reply: TurnReply) -> TurnReply:
        """The reply, after what waits in the outbox. What does not fit goes on waiting, in order."""
        if not (self.outbox or self.parting) or reply.status not in ("completed", "action_required"):
            return reply
        parts = self.outbox + reply.outputs
        self.outbox = parts[MAX_OUTPUTS:]
        signals = reply.signals
        if any(isinstance(signal, Parting) for signal in signals):
            self.parting = None
        elif self.parting and not self.outbox and len(signals) < MAX_SIGNALS:
            signals, self.parting = [*signals, self.parting], None
        return reply.model_copy(update={"outputs": parts[:MAX_OUTPUTS], "signals": signals})


Change = Callable[[Session, list[Statement]], Awaitable[T]]
"""Changes a session in place, and adds what must commit with it."""


class Sessions:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        conversations: Conversations,
        channels: Channels,
        webhooks: Webhooks,
        jobs: Jobs,
        runs: Runs,
        outbox: Outbox,
        facts: Facts,
    ) -> None:
        self.facts = facts
        self.outbox = outbox
        self._db = db
        self._clock = clock
        self._conversations = conversations
        self._channels = channels
        self._webhooks = webhooks
        self._jobs = jobs
        self._runs = runs
        self._table = Table(db, clock, "sessions", Session, ["needs_person_until"])

    async def of(self, conversation: Conversation) -> Session:
        return await self._table.find(conversation.customer_id, id=conversation.id) or self.new(conversation)

    def new(self, conversation: Conversation) -> Session:
        """One that was never stored has the revision 0."""
        return self._table.new(conversation.customer_id, {"id": conversation.id}).model_copy(update={"revision": "0"})

    def needing_a_person(self, customer_id: str) -> Condition:
        """Holds for the conversations that are with a person, or wait for one's approval."""
        waiting = "id IN (SELECT id FROM sessions WHERE customer_id = ? AND needs_person_until > ?)"
        return Condition(waiting, [customer_id, timestamp(self._clock())])

    async def change(self, conversation: Conversation, change: Change[T], known: Session | None = None) -> T:
        """Commit a change. An operator does not wait for a turn, so it is worked out anew if one got in between."""
        attempt = 0
        while True:
            session = self._table.revised(known or await self.of(conversation))
            along: list[Statement] = []
            asked = session.asked
            now = timestamp(self._clock())
            needed_a_person = session.needs_a_person(now)
            outcome = await change(session, along)
            if session.needs_a_person(now) and not needed_a_person:
                along += await self.facts.active(conversation, _reason_for_a_person(session))
            along += await self._lapsing(session, asked) if session.asked != asked else []
            try:
                await self._db.commit(
                    (self._table.insert if session.revision == "1" else self._table.update)(session), *along
                )
            except Conflict:
                known, attempt = None, attempt + 1
                if attempt == CHANGE_ATTEMPTS:
                    raise
            else:
                return outcome

    async def _lapsing(self, session: Session, dropped: Asked | None) -> list[Statement]:
        """The run whose question was dropped ends now, and one that asks ends when its question lapses."""
        statements, customer_id = [], session.customer_id
        if dropped:
            statements += await self._runs.ending(customer_id, dropped.run_id, dropped.pause_id, LAPSED)
        if session.asked and session.asked.run_id:
            at = datetime.fromisoformat(session.asked_until)
            statements.append(self._jobs.enqueue(LAPSE_JOB, customer_id, session.asked.run_id, at=at))
        return statements

    async def silence_agents(self, conversation: Conversation, session: Session) -> None:
        channel = await self._channels.get(conversation.customer_id, conversation.channel_id)
        session.leave_agent()
        session.handoff_until = timestamp(self._clock() + timedelta(minutes=channel.handoff_minutes))

    async def ask_for_a_person(
        self,
        conversation: Conversation,
        session: Session,
        reason: str | None,
        until: str | None,
        queue: str | None = None,
    ) -> list[Statement]:
        """With no `until`, the request stands until an operator deals with it. Gives what tells the staff."""
        session.ask_for_a_person(reason, timestamp(self._clock()), until or _EVER)
        event = await self.announce(
            conversation, "handoff.requested", {"reason": reason, "queue": queue, "until": until}
        )
        return [
            noting(conversation.id, "handoff", timestamp(self._clock()), reason),
            *event,
            *(self.outbox.passing(conversation, "to_staff") if await self.outbox.reaches(conversation) else []),
        ]

    async def record_reply(
        self, conversation: Conversation, session: Session, answer: Answer, *, is_for_anyone: bool = False
    ) -> list[Statement]:
        """An answer is going out: keep it in the history, and let its question and its signals take effect.

        A connector sends it, unless the staff take over first and it is neither theirs nor `is_for_anyone`.
        """
        now, statements = self._clock(), []
        session.asked, session.asked_until = answer.asked, timestamp(now + PAUSE_LASTS)
        session.late_parts = 0
        session.unanswered = session.unanswered + 1 if answer.is_unanswered else 0
        if text := plain_text(answer.reply.outputs):
            parts, is_theirs = answer.reply.outputs, answer.by_operator
            said = NewMessage("agent", text, answer.is_foreign, answer.run_id, is_theirs, new_id())
            said = said._replace(parts=answer.reply.wire()["outputs"])
            if await self.outbox.reaches(conversation):
                session.asked_message_id = said.id if answer.asked else None
                statements += await self.outbox.add(
                    *(conversation, said, parts, answer.language),
                    kind="notice" if is_theirs or is_for_anyone else "reply",
                    is_markdown=is_theirs,
                )
            else:
                statements += self._conversations.append(conversation, [said])
        for signal in answer.reply.signals:
            match signal:
                case VariablesSet():
                    kept = {name: value for name, value in session.variables.items() if name not in signal.variables}
                    session.variables = dict([*kept.items(), *signal.variables.items()][-MAX_VARIABLES:])
                case ConversationEnded():
                    session.leave_agent()
                case HandoffRequested():
                    if answer.is_after_hours:
                        session.has_missed, session.unanswered, until = False, 0, None
                    else:
                        await self.silence_agents(conversation, session)
                        until = session.handoff_until
                    statements += await self.ask_for_a_person(conversation, session, signal.reason, until, signal.queue)
        return statements

    async def send(
        self, conversation: Conversation, session: Session, answer: Answer, *, is_for_anyone: bool = False
    ) -> list[Statement]:
        """Say something outside a turn: through the connector, or by webhook, or else with the next reply."""
        statements = await self.record_reply(conversation, session, answer, is_for_anyone=is_for_anyone)
        parting = next((signal for signal in answer.reply.signals if isinstance(signal, Parting)), None)
        if not (answer.reply.outputs or parting) or await self.outbox.reaches(conversation):
            return statements
        wire = answer.reply.wire()
        data = {
            "text": plain_text(answer.reply.outputs),
            "outputs": wire["outputs"],
            "signals": wire.get("signals", []),
        }
        if event := await self.announce(conversation, "message.outbound", data):
            return [*statements, *event]
        session.outbox = session.outbox + answer.reply.outputs
        session.parting = parting or session.parting
        return statements

    async def interject(
        self, conversation: Conversation, session: Session, answer: Answer, language: Language
    ) -> list[Statement]:
        """Send an answer that asks nothing, leaving an open question open and the last thing that the person read."""
        asked, signals = session.open_question(timestamp(self._clock())), answer.reply.signals
        silences = not answer.is_after_hours and any(isinstance(signal, HandoffRequested) for signal in signals)
        if not asked or silences:
            return await self.send(conversation, session, answer, is_for_anyone=True)
        outputs, question = answer.reply.outputs, asked.question
        goes_now = await self.outbox.reaches(conversation) or bool(
            await self.announce(conversation, "message.outbound", {})
        )
        if goes_now and question.question:
            outputs = joined(outputs, render(question.question, question.options, (), language))
        signals = [signal for signal in signals if not isinstance(signal, ConversationEnded)]
        reply = answer.reply.model_copy(update={"outputs": outputs, "signals": signals})
        as_it_was = session.asked_until, session.late_parts + (0 if goes_now else len(outputs))
        answer = answer.model_copy(update={"reply": reply, "asked": asked})
        statements = await self.send(conversation, session, answer, is_for_anyone=True)
        session.asked_until, session.late_parts = as_it_was
        return statements

    async def announce(self, conversation: Conversation, type: EventType, data: Json) -> Sequence[Statement]:
        where = {
            "conversation_id": conversation.id,
            "conversation_key": conversation.key,
            "channel_id": conversation.channel_id,
            "ref": conversation.ref,
        }
        return await self._webhooks.announce(conversation.customer_id, type, where | data)


def _reason_for_a_person(session: Session) -> str:
    """For the insights. A turn that hands off has already given its own reason, which stays."""
    if session.person_request and session.person_request.reason == UNDELIVERED:
        return UNDELIVERED
    return "approval" if session.approval_ids else "taken_over"
