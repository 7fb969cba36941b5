"""What a person's message holds: words, files and places."""

import re
from collections.abc import Sequence
from typing import Literal

from atende_engine.core.types import CamelModel, Json

Kind = Literal["audio", "image", "video", "document", "sticker"]
Fault = Literal["too_large", "unavailable", "unreadable", "audio_too_long", "no_speech"]


class FilePart(CamelModel):
    type: Literal["media"] = "media"
    kind: Kind
    media_type: str | None = None
    filename: str | None = None
    size: int | None = None
    attachment_id: str | None = None
    url: str | None = None
    fault: Fault | None = None
    """Why it was not stored, or not read."""

    def stored(self) -> Json:
        return self.model_dump(by_alias=True, exclude_none=True)


def files_in(parts: Sequence[Json]) -> list[FilePart]:
    """An agent's `media` part is only an address, and has no kind."""
    return [FilePart.model_validate(part) for part in parts if part["type"] == "media" and "kind" in part]


def places_in(parts: Sequence[Json]) -> list[Json]:
    return [part for part in parts if part["type"] == "location"]


def words_in(parts: Sequence[Json]) -> str:
    """The person's own: what they typed, tapped or spoke, and nothing that a picture or a document holds."""
    return "\n".join(part["text"] for part in parts if part["type"] == "text")


def is_wordless(text: str) -> bool:
    """Whether it is what `text_of` gives for a message with no words."""
    return bool(re.fullmatch(r"(?:\[[a-z]+\]\s?)+", text))


def text_of(parts: Sequence[Json]) -> str:
    """Their words, or else such as `[image]`."""
    return words_in(parts) or " ".join(f"[{part.get('kind', part['type'])}]" for part in parts)
