"""A column's type, and its cells as values of that type."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cache, partial
from zoneinfo import ZoneInfo

from atende_engine.errors import Invalid
from atende_engine.records.importing.grid import Cell
from atende_engine.records.importing.headers import holds_codes, holds_dates, snake_case
from atende_engine.records.importing.layout import shown
from atende_engine.records.importing.spellings import TRUTHS, Convention, Readings, Value, moments, numbers, truths
from atende_engine.shapes import Json

_NOTHING = frozenset(("-", "--", "\u2013", "\u2014", "r$ -", "n/a", "n/d", "na", "nan", "null"))
_CODE = re.compile(r"0\d.*|\+?\d{10,}")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")
_WITH_DECIMALS = re.compile(r"(\d{5,})[.,]00?")
_DAY_COUNT = re.compile(r"[1-5]\d{4}")
_DIGITS = {"cpf": 11, "cnpj": 14, "cep": 8}
_EXACT_NUMBERS = 10**15
_DATE_FORMATS = ("date", "date-time", "date-time-local")
_EXPECTED = {"number": "a number", "integer": "a whole number", "boolean": "yes or no", "date": "a date"}


@dataclass(frozen=True)
class Habits:
    """What decides a cell that its own column leaves ambiguous."""

    conventions: Sequence[set[Convention]]
    """The weightiest first."""
    this_year: int
    time_zone: str


class Column:
    def __init__(self, heading: str, cells: dict[int, Cell], declared: Json | None, this_year: int) -> None:
        """`cells` are by row number. With no `declared` schema, they decide the type."""
        self._heading = heading
        self._name = snake_case(heading)
        self._holds_codes = holds_codes(self._name)
        self._cells = cells
        self._read: dict[str, Callable[[Cell], Readings]] = {
            "boolean": truths,
            "number": cache(numbers),
            "integer": cache(numbers),
            "date": cache(partial(moments, this_year=this_year)),
        }
        self._guessed = not declared
        self.schema = declared or self._guess()
        self._kind = _kind(self.schema)
        self._choices = {snake_case(str(choice)): choice for choice in self.schema.get("enum", ())}
        read = self._read.get(self._kind)
        self._readings = {row: read(cell) for row, cell in cells.items() if not _is_nothing(cell)} if read else {}
        self.conventions = _proven(self._readings.values())

    def values(self, habits: Habits) -> dict[int, object]:
        if self._kind not in self._read:
            return {row: self._text(row, cell) for row, cell in self._cells.items()}
        return {
            row: self._typed(row, self._chosen(row, found, habits), habits) for row, found in self._readings.items()
        }

    def _guess(self) -> Json:
        cells = [cell for cell in self._cells.values() if not _is_nothing(cell)]
        if not cells:
            return {"type": "string"}
        if all(str(cell).lower() in TRUTHS for cell in cells):
            return {"type": "boolean"}
        if dates := _mostly(self._read["date"], cells):
            timed = any(isinstance(day, datetime) and day.time() != time() for day in dates)
            return {"type": "string", "format": "date-time-local" if timed else "date"}
        if holds_dates(self._name) and all(_DAY_COUNT.fullmatch(str(cell)) for cell in cells):
            return {"type": "string", "format": "date"}  # Dates that lost their format: an error, not a quantity.
        if self._holds_codes or any(_CODE.fullmatch(str(cell)) for cell in cells):
            return {"type": "string"}
        amounts = _mostly(self._read["number"], cells)
        # Whole numbers among words are labels, such as house numbers. Prices among words are a mistake to point out.
        priced = any(isinstance(amount, float) for amount in amounts) or any("$" in str(cell) for cell in cells)
        return {"type": "number" if len(amounts) == len(cells) or (amounts and priced) else "string"}

    def _chosen(self, row: int, readings: Readings, habits: Habits) -> Value:
        if not readings:
            hint = "; fix it, or first create the collection with this field as a string" * self._guessed
            raise self._mistake(row, f"is not {_EXPECTED[self._kind]}{hint}")
        if len(readings) == 1:
            return next(iter(readings.values()))
        if self._kind == "integer" and not self.conventions:
            return max(readings.values(), key=lambda number: len(str(number).partition(".")[0]))
        for conventions in (self.conventions, *habits.conventions):
            if len(fitting := [value for way, value in readings.items() if way in conventions]) == 1:
                return fitting[0]
            if fitting:
                break
        fix = (
            "write dates as YYYY-MM-DD" if self._kind == "date" else "write it with two decimals, or with no separator"
        )
        raise self._mistake(row, f"may be {' or '.join(map(_plain, readings.values()))}; {fix}")

    def _typed(self, row: int, value: Value, habits: Habits) -> object:
        if not isinstance(value, datetime):
            if abs(value) >= _EXACT_NUMBERS:
                raise self._mistake(row, "has more than the 15 digits that a number keeps")
            return value
        if self.schema["format"] == "date":
            if value.time() != time():
                raise self._mistake(row, "has a time, and the field takes only a date")
            return value.date().isoformat()
        if self.schema["format"] == "date-time" and not value.tzinfo:
            value = value.replace(tzinfo=ZoneInfo(habits.time_zone))
        return value.isoformat(timespec="seconds")

    def _text(self, row: int, cell: Cell) -> object:
        text = _plain(cell)
        if self._holds_codes and (whole := _WITH_DECIMALS.fullmatch(text)):
            text = whole[1]
        if _ROUNDED.fullmatch(text) or (isinstance(cell, int) and abs(cell) >= _EXACT_NUMBERS):
            raise self._mistake(row, "lost digits in the spreadsheet; format the column as text, and fill it again")
        if (digits := _DIGITS.get(self._name)) and text.isdecimal() and len(text) >= digits - 2:
            return text.zfill(digits)  # A spreadsheet took it for a number, and dropped its zeros.
        if self._choices and text not in self.schema["enum"]:
            return self._choices.get(snake_case(text), text)
        return [part for item in re.split("[;,]", text) if (part := item.strip())] if self._kind == "array" else text

    def _mistake(self, row: int, cause: str) -> Invalid:
        return Invalid(f"row {row}, column {shown(self._heading)}: {shown(self._cells[row])} {cause}")


def _kind(schema: Json) -> str:
    if schema.get("format") in _DATE_FORMATS:
        return "date"
    types = schema.get("type", "string")
    return str(types if isinstance(types, str) else next((type for type in types if type != "null"), "string"))


def _is_nothing(cell: Cell) -> bool:
    return isinstance(cell, str) and " ".join(cell.lower().split()) in _NOTHING


def _mostly(read: Callable[[Cell], Readings], cells: Sequence[Cell]) -> list[Value]:
    """A value for each cell that can be read so, if at least half can."""
    values = [next(iter(readings.values())) for cell in cells if (readings := read(cell))]
    return values if len(values) * 2 >= len(cells) else []


def _proven(cells: Iterable[Readings]) -> set[Convention]:
    return {convention for readings in cells if len(readings) == 1 for convention in readings if convention}


def _plain(cell: Cell) -> str:
    return cell.isoformat().removesuffix("T00:00:00") if isinstance(cell, date) else str(cell)
