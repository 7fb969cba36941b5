"""What a file of recorded dialogues holds."""

import re
from collections.abc import Iterable

from pydantic import BaseModel, Field

from atende_engine.core.types import Json

_TO_A_PERSON = re.compile(r"(?:transfer|escala).*(?:human|agent|atendente)|hand_?off", re.IGNORECASE)


class Call(BaseModel):
    tool: str
    arguments: Json
    result: str

    @property
    def request(self) -> tuple[str, Json]:
        return self.tool, self.arguments

    @property
    def has_failed(self) -> bool:
        return self.result.startswith("Error")


class Turn(BaseModel):
    user: str
    rounds: list[list[Call]]
    """Each is the calls that the model made at once."""
    reply: str

    @property
    def calls(self) -> list[Call]:
        return [call for calls in self.rounds for call in calls]

    @property
    def hands_off(self) -> bool:
        return any(_TO_A_PERSON.search(call.tool) and not call.has_failed for call in self.calls)


class Recording(BaseModel):
    policy: str
    read_only_tools: list[str]
    dialogues: list[list[Turn]] = Field(min_length=1)
    locale: str = "en-US"

    @property
    def calls(self) -> list[Call]:
        return [call for dialogue in self.dialogues for turn in dialogue for call in turn.calls]

    def writes(self, calls: Iterable[Call]) -> list[Call]:
        return [call for call in calls if call.tool not in self.read_only_tools]
