"""Where a channel's conversation stands between two messages."""

from datetime import datetime, timedelta
from hashlib import sha256

from pydantic import BaseModel, Field

from atende_engine.channels.jelou import (
    MAX_OUTPUTS,
    MAX_SIGNALS,
    ConversationEnded,
    HandoffRequested,
    Part,
    TurnReply,
)
from atende_engine.core.errors import Conflict
from atende_engine.core.types import Json
from atende_engine.storage.tables import Resource
from atende_engine.turns.replies import Asked

PAUSE_LASTS = timedelta(hours=24)
UNDELIVERED = "undelivered"
"""The reason of a handoff for a message that did not reach the person, or may not have."""
MAX_REQUEST_KEYS = 100
EVER = "9999"
"""Later than any timestamp."""

Parting = HandoffRequested | ConversationEnded


class AlreadySaid(Exception):
    """A person's message is a repeat."""


class PersonRequest(BaseModel):
    """A handoff that no operator has dealt with. It never lapses."""

    since: str
    reason: str | None
    is_drafted: bool = False
    """Whether the answer that hands off is a draft that has not gone out."""
    is_acknowledged: bool = False
    """Whether they have since been told that they are still waiting, or have been answered."""
    closed_until: str = ""
    """When the business opens, if they have been told that it is closed."""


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
    """Those that rules ask for, oldest first. Newer messages do not void them."""
    person_request: PersonRequest | None = None
    waiting_since: str | None = None
    """For an operator's answer or approval."""
    handoff_until: str = ""
    """The agents are silent until then."""
    is_taken_over: bool = False
    taken_over_at: str = ""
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
    outbox_messages: dict[str, int] = Field(default_factory=dict)
    """For the id of each message in it, how many parts must go for that message to be out."""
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
        if self.is_taken_over or self.is_in_staff_inbox or self.waiting_since:
            return EVER
        return self.handoff_until or None

    @property
    def place_in_queue(self) -> str:
        return self.waiting_since or EVER

    def needs_a_person(self, now: str) -> bool:
        return (self.needs_person_until or "") > now

    def note_the_wait(self, now: str) -> None:
        """A wait goes on from a request to an approval, and from one approval to the next."""
        since = self.person_request.since if self.person_request else now if self.approval_ids else None
        self.waiting_since = since and min(since, self.waiting_since or since)

    def ask_for_a_person(self, reason: str | None, now: str, *, is_drafted: bool = False) -> bool:
        """Asking again does not send them to the back of the queue. Gives whether a draft had not asked already."""
        first = self.person_request or PersonRequest(since=now, reason=reason)
        self.person_request = first.model_copy(update={"is_drafted": is_drafted})
        return not first.is_drafted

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
        self.outbox_messages = {id: end - MAX_OUTPUTS for id, end in self.outbox_messages.items() if end > MAX_OUTPUTS}
        signals = reply.signals
        if any(isinstance(signal, Parting) for signal in signals):
            self.parting = None
        elif self.parting and not self.outbox and len(signals) < MAX_SIGNALS:
            signals, self.parting = [*signals, self.parting], None
        return reply.model_copy(update={"outputs": parts[:MAX_OUTPUTS], "signals": signals})
