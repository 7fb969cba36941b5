"""What a person said in one turn, whether it came as a turn request or as a connector's burst."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from atende_engine.channels.jelou import InputPart, TurnRequest
from atende_engine.conversations.parts import files_in, places_in, text_of, words_in
from atende_engine.core.types import Json
from atende_engine.models.asking import clipped

MAX_TEXT = 50_000
MAX_PARTS = 10


class Said(NamedTuple):
    """One line of the history."""

    parts: Sequence[Json]
    id: str | None = None
    is_in_history: bool = False


@dataclass(frozen=True)
class Incoming:
    id: str
    lines: Sequence[Said]
    parts: Sequence[Json]
    """Those of its lines that the agent is to answer."""
    request: TurnRequest
    """What an external agent is sent, once the ids and fields that it may not see are masked."""
    variables: Json
    locale: str | None = None
    is_single_task: bool = False
    is_for_whatsapp: bool = False
    notices: Sequence[str] = ()
    """The names of the texts that tell the person what of it could not be used."""

    @classmethod
    def of_request(cls, request: TurnRequest, parts: Sequence[Json]) -> Self:
        transcripts = [InputPart(**part) for part in parts if part.get("transcript")]
        given = request.input.model_copy(update={"parts": [*transcripts, *request.input.parts][:MAX_PARTS]})
        # A platform may give no address for a file, or one that only it can open.
        faults = [notice for notice in faults_in(parts) if notice != "file_unavailable"]
        return cls(
            id=request.input_id,
            lines=[Said(parts)],
            parts=parts,
            request=request.model_copy(update={"input": given}) if transcripts else request,
            variables=request.context.variables,
            locale=request.conversation.locale,
            is_single_task=request.interaction == "single_task",
            is_for_whatsapp=request.conversation.channel == "whatsapp",
            notices=[] if content_of(parts) else faults,
        )

    @cached_property
    def text(self) -> str:
        return clipped(words_in(self.parts), MAX_TEXT)

    @cached_property
    def content(self) -> str:
        return self.text or content_of(self.parts)


def content_of(parts: Sequence[Json]) -> str:
    """The words, or else such as `[image]` where there is something that a model can be shown."""
    has_a_file = any(file.kind in ("image", "document") and not file.fault for file in files_in(parts))
    return text_of(parts) if words_in(parts) or has_a_file or places_in(parts) else ""


def faults_in(parts: Sequence[Json]) -> list[str]:
    """The name of the text for each way in which a file failed."""
    return list(dict.fromkeys(f"file_{file.fault}" for file in files_in(parts) if file.fault))
