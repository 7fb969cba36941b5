"""What a run adds to its conversation."""

from dataclasses import dataclass

from atende_engine.conversations.conversations import Conversation, Conversations, NewMessage
from atende_engine.runs.requests import RunRequest
from atende_engine.runs.run import Run
from atende_engine.storage.database import Statement


@dataclass(frozen=True)
class Transcript:
    conversations: Conversations
    conversation: Conversation | None
    run: Run

    def of_request(self, request: RunRequest) -> list[Statement]:
        """The messages that came with the request, and then the asker's own words."""
        given = [
            NewMessage(said.role, said.text, said.role == "agent" or not self.run.end_user) for said in request.messages
        ]
        text = request.continuation_input.user_response if request.continuation_input else request.instructions
        if not text or (request.intent_id and not request.continuation_input):
            return self._append(given)
        if given and (given[-1].role, given[-1].text) == ("user", text) and self._is_owner:
            given.pop()  # The caller gave the same words both ways.
        return self._append(given + self._own(NewMessage("user", text, False, self.run.id)))

    def of_ending(self) -> list[Statement]:
        """The answer or the question. A run that may yet be resumed has given neither; a turn records what it sends."""
        run = self.run
        if run.channel_id or run.can_go_on or not self.conversation or not run.message:
            return []
        return self._append(self._own(NewMessage("agent", run.message, run.says_foreign_text, run.id)))

    @property
    def _is_owner(self) -> bool:
        ref = self.run.end_user.ref if self.run.end_user else None
        return self.conversation is not None and self.conversation.ref == ref

    def _own(self, said: NewMessage) -> list[NewMessage]:
        """An operator's run adds nothing of its own to an end user's history."""
        return [said] if self._is_owner else []

    def _append(self, messages: list[NewMessage]) -> list[Statement]:
        return self.conversations.append(self.conversation, messages) if self.conversation else []
