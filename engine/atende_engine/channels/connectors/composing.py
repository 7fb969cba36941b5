"""A reply's parts as the fewest messages that a platform takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import unquote

from atende_engine.channels.jelou import CardPart, Choice, ChoicesPart, MediaPart, Part, TextPart
from atende_engine.channels.lengths import pieces, units, well_formed
from atende_engine.channels.rendering import has_misleading_number
from atende_engine.core.language import Language, say

MediaKind = Literal["image", "video", "audio", "document"]

_PLAYABLE: dict[MediaKind, tuple[str, ...]] = {
    "image": ("image/jpeg", "image/png", "image/*"),
    "video": ("video/mp4", "video/3gpp"),
    "audio": ("audio/ogg", "audio/mpeg", "audio/mp4", "audio/aac", "audio/amr"),
}


@dataclass(frozen=True)
class Limits:
    """Lengths are in UTF-16 units. By default there is only text: choices are numbered, and files are links."""

    text: int = 4096
    body: int = 1024
    """Of the text above buttons or a list."""
    buttons: int = 0
    button_label: int = 20
    rows: range = range(0)
    """How many choices a list may have."""
    row_label: int = 24
    choice_id_bytes: int = 200
    caption: int | None = None
    """None where no file can be sent."""


@dataclass(frozen=True)
class Message:
    """It has at most one of `buttons`, `rows` and `file_url`."""

    text: str = ""
    """With a file, its caption, which may be empty."""
    buttons: Sequence[Choice] = ()
    rows: Sequence[Choice] = ()
    file_url: str = ""
    media_type: str = ""

    @property
    def kind(self) -> MediaKind:
        """What WhatsApp cannot show or play goes as a document."""
        media_type = self.media_type.partition(";")[0].strip().lower()
        return next((kind for kind, types in _PLAYABLE.items() if media_type in types), "document")


def compose(parts: Sequence[Part], limits: Limits, language: Language) -> list[Message]:
    """In the parts' order. Data is for programs, and is left out."""
    messages: list[Message] = []
    text = ""
    for part in _simple(parts):
        match part:
            case str():
                text = _joined(text, part)
            case MediaPart() if limits.caption is None:
                text = _joined(text, _joined(part.caption, part.url, by="\n"))
            case MediaPart():
                file, text = Message(file_url=part.url, media_type=part.media_type), _joined(text, part.caption)
                messages += (
                    [replace(file, text=text)] if _is_caption(text, file, limits) else [*_texts(text, limits), file]
                )
                text = ""
            case _Choices():
                *before, last = _asking(text, part, limits, language)
                is_text = not (last.buttons or last.rows)
                messages += before if is_text else [*before, last]
                text = last.text if is_text else ""
    if messages and messages[-1].file_url:
        caption = _joined(messages[-1].text, text)
        if _is_caption(caption, messages[-1], limits):
            return [*messages[:-1], replace(messages[-1], text=caption)]
    return messages + _texts(text, limits)


def file_name(url: str) -> str:
    path = url.partition("#")[0].partition("?")[0].partition("://")[2].partition("/")[2]
    return "".join(filter(str.isprintable, unquote(path).rpartition("/")[2]))[-200:] or "file"


@dataclass(frozen=True)
class _Choices:
    choices: Sequence[Choice]
    is_of_a_card: bool = False


def _simple(parts: Sequence[Part]) -> Iterator[str | MediaPart | _Choices]:
    for part in parts:
        match part:
            case TextPart():
                yield part.text
            case MediaPart():
                yield part
            case ChoicesPart():
                yield from (part.text or "", _Choices(part.choices))
            case CardPart():
                links = [f"{action.label}: {action.url}" for action in part.actions if action.url]
                choices = [
                    Choice.model_construct(id=id, label=each.label) for each in part.actions if (id := each.choice_id)
                ]
                text = _joined(part.title, part.body, *links, by="\n")
                if part.image_url:
                    yield MediaPart(url=part.image_url, media_type="image/*", caption=None if choices else text)
                if choices or not part.image_url:
                    yield text
                if choices:
                    yield _Choices(choices, is_of_a_card=True)


def _asking(text: str, offer: _Choices, limits: Limits, language: Language) -> list[Message]:
    """With something to tap, unless that takes more messages than a written list, since each may be billed."""
    text = text or say("choose", language)
    written = _texts(_joined(text, _listing(text, offer)), limits)
    if not (tappable := _tappable(offer.choices, limits)):
        return written
    *before, last = _texts(text, limits)
    if units(last.text) > limits.body:
        body = pieces(last.text, limits.body)[-1]
        before, last = before + _texts(last.text.removesuffix(body), limits), Message(body)
    return [*before, replace(tappable, text=last.text)] if len(before) < len(written) else written


def _tappable(choices: Sequence[Choice], limits: Limits) -> Message | None:
    """A label is never shortened here: it is what comes back, and must still name its option."""
    ids, labels = {choice.id for choice in choices}, {choice.label for choice in choices}
    if min(len(ids), len(labels)) < len(choices) or any(
        len(id.encode(errors="replace")) > limits.choice_id_bytes for id in ids
    ):
        return None
    longest = max(map(units, labels))
    if len(choices) <= limits.buttons and longest <= limits.button_label:
        return Message(buttons=choices)
    return Message(rows=choices) if len(choices) in limits.rows and longest <= limits.row_label else None


def _listing(text: str, offer: _Choices) -> str:
    """The choices as lines, or nothing if the text has them already, as it does when labels had to be shortened."""
    lines = [" ".join(line.split()) for line in text.splitlines()]

    def is_listed(n: int, choice: Choice) -> bool:
        marks = [f"{n}. ", "• "] if choice.id == choice.label else [f"{n}. "]
        starts = (choice.label.removesuffix("…"), choice.label.removeprefix(f"{n}. ").removesuffix("…"))
        return any(line.startswith(mark + start) for line in lines for mark in marks for start in starts)

    if all(is_listed(n, choice) for n, choice in enumerate(offer.choices, 1)):
        return ""
    labels = [choice.label for choice in offer.choices]
    # Several cards would each have a number 1.
    has_bullets = offer.is_of_a_card or has_misleading_number(labels) or all(map(str.isdigit, labels))
    return "\n".join(
        f"• {label}" if has_bullets else f"{n}. {label.removeprefix(f'{n}. ')}" for n, label in enumerate(labels, 1)
    )


def _is_caption(text: str, file: Message, limits: Limits) -> bool:
    return units(text) <= (0 if file.kind == "audio" else limits.caption or 0)


def _texts(text: str, limits: Limits) -> list[Message]:
    return [Message(piece) for piece in pieces(text, limits.text)]


def _joined(*texts: str | None, by: str = "\n\n") -> str:
    return well_formed(by.join(text.strip() for text in texts if text and text.strip()))
