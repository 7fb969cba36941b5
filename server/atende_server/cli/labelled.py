"""Reads a spreadsheet of messages, each with the intent that it should be routed to."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from atende_engine.core.errors import AtendeError, Invalid, TooLarge, did_you_mean
from atende_engine.records.importing.grid import SheetRow, read_grid
from atende_engine.records.importing.headers import field_for
from atende_engine.records.importing.layout import split_table
from atende_engine.records.importing.wording import shown
from atende_engine.routing.config import MAX_TEXT, NO_INTENT
from atende_engine.uploads.child import MAX_FILE_BYTES

_TEXT = ("text", "texto", "message", "mensagem", "mensaje", "frase", "utterance")
_INTENT = ("intent", "intenção", "intención", "intent_name", "label", "rótulo", "etiqueta")
_OUT_OF_SCOPE = (NO_INTENT, "nenhuma", "nenhum", "ninguna", "ninguno")


class Labelled(NamedTuple):
    text: str
    intent: str
    """`none` for a message that fits no member."""


def read_labelled(file: Path, intents: Collection[str]) -> list[Labelled]:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise TooLarge(f"is over {MAX_FILE_BYTES >> 20} MiB; split it")
        header, rows = split_table(read_grid(file.suffix.lower(), file.read_bytes(), "messages").rows)
        text, intent = _column(header, _TEXT), _column(header, _INTENT)
        return [Labelled(_text(row, text), _intent(row, intent, intents)) for row in rows]
    except OSError as error:
        raise Invalid(f"{file}: {error.strerror}") from None
    except AtendeError as error:
        raise Invalid(f"{file}: {error.message}") from None


def _column(header: SheetRow, names: tuple[str, ...]) -> int:
    found = [x for x, heading in header.cells.items() if field_for(str(heading), names)]
    if len(found) != 1:
        raise Invalid(f"row {header.number}: exactly one heading must be one of {', '.join(names)}")
    return found[0]


def _text(row: SheetRow, column: int) -> str:
    text = str(row.cells.get(column, ""))
    if not 0 < len(text) <= MAX_TEXT:
        raise Invalid(f"row {row.number}: the text must have 1 to {MAX_TEXT:,} characters")
    return text


def _intent(row: SheetRow, column: int, intents: Collection[str]) -> str:
    label = str(row.cells.get(column, NO_INTENT))
    if intent := field_for(label, intents):
        return intent
    if field_for(label, _OUT_OF_SCOPE):
        return NO_INTENT
    raise Invalid(f"row {row.number}: the router has no intent {shown(label)}{did_you_mean(label, intents)}")
