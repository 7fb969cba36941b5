"""Storing sessions, and what an answer changes in one as it goes out."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from atende_engine.channels.channels import Channels
from atende_engine.channels.jelou import (
    ConversationEnded,
    HandoffRequested,
    VariablesSet,
)
from atende_engine.channels.rendering import plain_text, render
from atende_engine.channels.sending.outbox import Outbox
from atende_engine.conversations.conversations import Conversation, Conversations, NewMessage, marking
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
from atende_engine.storage.tables import Condition, Page, Paging, Table, new_id
from atende_engine.turns.replies import Answer, Asked, joined
from atende_engine.turns.session import EVER, PAUSE_LASTS, UNDELIVERED, Parting, Session

LAPSE_JOB = "lapse"
NEXT_REPLY = "next_reply"
"""Why a message is pending, where it has no way out but the reply to the person's next one."""
MAX_VARIABLES = 100
CHANGE_ATTEMPTS = 20

T = TypeVar("T")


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
        self._table = Table(db, clock, "sessions", Session, ["needs_person_until", "place_in_queue"])

    async def of(self, conversation: Conversation) -> Session:
        return await self._table.find(conversation.customer_id, id=conversation.id) or self.new(conversation)

    async def of_each(self, customer_id: str, conversations: Sequence[Conversation]) -> list[Session]:
        stored = {each.id: each for each in await self._table.among(customer_id, [each.id for each in conversations])}
        return [stored.get(each.id) or self.new(each) for each in conversations]

    def new(self, conversation: Conversation) -> Session:
        """One that was never stored has the revision 0."""
        return self._table.new(conversation.customer_id, {"id": conversation.id}).model_copy(update={"revision": "0"})

    def needing_a_person(self, customer_id: str) -> Condition:
        """Holds for the conversations that are with a person, or wait for one's approval."""
        waiting = "id IN (SELECT id FROM sessions WHERE customer_id = ? AND needs_person_until > ?)"
        return Condition(waiting, [customer_id, timestamp(self._clock())])

    async def queue(self, customer_id: str, paging: Paging, *only: Condition) -> Page[Session]:
        """Those that need a person, the longest wait first. `only` are conditions on their conversations."""
        conditions = [Condition(f"id IN (SELECT id FROM conversations WHERE {text})", args) for text, args in only]
        needing = Condition("needs_person_until > ?", [timestamp(self._clock())])
        return await self._table.page(customer_id, paging, needing, *conditions, by="place_in_queue")

    async def count_waiting(self, customer_id: str) -> int:
        waiting = "customer_id = ? AND needs_person_until IS NOT NULL AND place_in_queue < ?"
        [row] = await self._db.fetch(f"SELECT COUNT(*) AS count FROM sessions WHERE {waiting}", customer_id, EVER)
        return int(row["count"])

    async def change(self, conversation: Conversation, change: Change[T], known: Session | None = None) -> T:
        """Commit a change. An operator does not wait for a turn, so it is worked out anew if one got in between."""
        attempt = 0
        while True:
            session = self._table.revised(known or await self.of(conversation))
            along: list[Statement] = []
            asked, unsent = session.asked, set(session.outbox_messages)
            now = timestamp(self._clock())
            needed_a_person = session.needs_a_person(now)
            outcome = await change(session, along)
            session.note_the_wait(now)
            if session.needs_a_person(now) and not needed_a_person:
                along += await self.facts.active(conversation, _reason_for_a_person(session))
            along += [marking(id, "sent") for id in unsent - set(session.outbox_messages)]
            along += await self._lapsing(session, asked) if session.asked != asked else []
            try:
                await self._db.commit(
                    conversation.customer_id,
                    (self._table.insert if session.revision == "1" else self._table.update)(session),
                    *along,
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
        """`until` is when the agents speak again, if they were silenced. Gives what tells the staff."""
        now = timestamp(self._clock())
        line = [noting(conversation.id, "handoff", now, reason)] if session.ask_for_a_person(reason, now) else []
        event = await self.announce(
            conversation, "handoff.requested", {"reason": reason, "queue": queue, "until": until}
        )
        return [
            *line,
            *event,
            *(self.outbox.passing(conversation, "to_staff") if await self.outbox.reaches(conversation) else []),
        ]

    async def record_reply(
        self,
        conversation: Conversation,
        session: Session,
        answer: Answer,
        *,
        is_for_anyone: bool = False,
        message_id: str | None = None,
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
            said = NewMessage("agent", text, answer.is_foreign, answer.run_id, is_theirs, message_id or new_id())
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
        id = new_id()
        statements = await self.record_reply(conversation, session, answer, is_for_anyone=is_for_anyone, message_id=id)
        parting = next((signal for signal in answer.reply.signals if isinstance(signal, Parting)), None)
        if not (answer.reply.outputs or parting) or await self.outbox.reaches(conversation):
            return statements
        wire = answer.reply.wire()
        data = {
            "text": plain_text(answer.reply.outputs),
            "outputs": wire["outputs"],
            "signals": wire.get("signals", []),
        }
        if event := await self.announce(conversation, "message.outbound", data, id):
            return [*statements, marking(id, "pending"), *event]
        session.outbox = session.outbox + answer.reply.outputs
        session.outbox_messages = session.outbox_messages | {id: len(session.outbox)}
        session.parting = parting or session.parting
        return [*statements, marking(id, "pending", NEXT_REPLY)]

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

    async def announce(
        self, conversation: Conversation, type: EventType, data: Json, message_id: str | None = None
    ) -> Sequence[Statement]:
        where = {
            "conversation_id": conversation.id,
            "conversation_key": conversation.key,
            "channel_id": conversation.channel_id,
            "ref": conversation.ref,
        }
        return await self._webhooks.announce(conversation.customer_id, type, where | data, message_id)


def _reason_for_a_person(session: Session) -> str:
    """For the insights. A turn that hands off has already given its own reason, which stays."""
    if session.person_request and session.person_request.reason == UNDELIVERED:
        return UNDELIVERED
    return "approval" if session.approval_ids else "taken_over"
