"""Reading a burst: its files, its taps, and whether it can be a yes to the open question."""

from collections.abc import Sequence
from dataclasses import dataclass

from atende_engine.channels.channels import Channel
from atende_engine.channels.connectors.connectors import Connectors
from atende_engine.channels.jelou import TurnRequest
from atende_engine.channels.media import Media
from atende_engine.channels.sending.outbox import Outbox
from atende_engine.conversations.parts import words_in
from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.types import Json
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.secrets import Vault
from atende_engine.turns.burst import Burst, OpenQuestion, unfetched
from atende_engine.turns.incoming import MAX_PARTS, Incoming, Said, content_of, faults_in
from atende_engine.turns.session import Session

MAX_FILES = 20
"""Of one burst. Any more are not fetched."""


@dataclass(frozen=True)
class BurstReader:
    clock: Clock
    vault: Vault
    connectors: Connectors
    media: Media
    outbox: Outbox

    async def open_question(self, session: Session) -> OpenQuestion | None:
        """None if there is none, or its platform has not taken it yet."""
        asked = session.open_question(timestamp(self.clock()))
        if not (asked and (sent := await self.outbox.sent(session.asked_message_id))):
            return None
        return OpenQuestion(sent.at, sent.platform_ids, asked.question.options)

    async def read(
        self, customer: Customer, channel: Channel, burst: Burst, session: Session, *, fetch: bool
    ) -> tuple[Incoming, bool]:
        """With whether all of it was written in answer to the open question, and could be read."""
        conversation, is_asking = burst.conversation, bool(session.open_question(timestamp(self.clock())))
        question = await self.open_question(session)
        lines, parts, files, has_an_old_tap = [], [], 0, False
        for stored in burst.as_written:
            message, answers = stored.message, bool(question and question.is_answered_by(stored))
            if question and answers and message.choice_id:
                message = message.model_copy(update={"text": question.option_of(message) or message.text})
            files += len(message.media)
            if fetch and channel.connector and (files <= MAX_FILES or not message.media):
                said = await self.media.parts_of_message(customer, conversation, message, self.connectors.of(channel))
            else:
                said = unfetched(message)
            lines.append(Said(said, stored.id, stored.is_in_history))
            if not answers and (message.reaction or (is_asking and message.choice_id)):
                has_an_old_tap = True
            else:
                parts += said
        notices = faults_in(parts)
        if not (notices or content_of(parts) or all(each.message.reaction is not None for each in burst.messages)):
            notices = ["older_question" if has_an_old_tap else "unknown_type"]
        is_whatsapp = bool(channel.connector and not self.connectors.of(channel).takes_markdown)
        request = self._request(customer, channel, burst, parts)
        incoming = Incoming(burst.id, lines, parts, request, {}, is_for_whatsapp=is_whatsapp, notices=notices)
        return incoming, bool(question and all(map(question.is_answered_by, burst.messages))) and not notices

    def _request(self, customer: Customer, channel: Channel, burst: Burst, parts: Sequence[Json]) -> TurnRequest:
        """Its ids are ours, since a platform's hold the person's phone."""
        conversation, id = burst.conversation, burst.id.replace("-", "")
        assert conversation.end_user
        ref = self.vault.sign(f"user {customer.id} {channel.id} {conversation.ref}")[:32]
        words: list[Json] = [{"type": "text", "text": text}] if (text := words_in(parts)) else []
        if words and any(part.get("transcript") for part in parts):
            words[0] |= {"transcript": True}
        others = [part for part in parts if part["type"] != "text"]
        is_whatsapp = channel.kind == "whatsapp" or bool(channel.connector and channel.connector.type != "chatwoot")
        return TurnRequest.model_validate(
            {
                "turnId": f"trn_{id}",
                "inputId": f"inp_{id}",
                "conversation": {
                    "key": conversation.id,
                    "channel": "whatsapp" if is_whatsapp else "other",
                    "locale": customer.locale,
                },
                "user": conversation.end_user.model_dump(by_alias=True) | {"ref": f"usr_{ref}"},
                "input": {"parts": [*words, *others][:MAX_PARTS] or [{"type": "unknown"}]},
                "deadlineMs": 120_000,
                "trace": {"executionId": f"exec_{id}"},
                "interaction": "multi_turn",
            }
        )
