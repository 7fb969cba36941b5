"""A column's type, and its cells as values of that type."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cache, partial
from zoneinfo import ZoneInfo

from atende_engine.core.errors import Invalid
from atende_engine.core.types import Json
from atende_engine.records.importing.codes import kinds_of_code, with_zeros
from atende_engine.records.importing.formats import Formatted, Measure, plain_number
from atende_engine.records.importing.grid import Cell
from atende_engine.records.importing.headers import holds, holds_codes, snake_case
from atende_engine.records.importing.spellings import (
    TRUTHS,
    Convention,
    Readings,
    Value,
    moments,
    numbers,
    plain,
    truths,
)
from atende_engine.records.importing.wording import about_rows, shown

_NOTHING = frozenset(("-", "--", "\u2013", "\u2014", "r$ -", "n/a", "n/d", "na", "nan", "null"))
_CODE = re.compile(r"0\d.*|\+?\d{10,}")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")
_WITH_DECIMALS = re.compile(r"(\d{5,})[.,]00?")
_DAY_COUNT = re.compile(r"[1-7]\d{4}([.,]\d+)?")
_CENTS = re.compile(r"[.,](?!00?$)\d\d?$")
_DAY_ZERO = datetime.fromisoformat("1899-12-30")
_WORDS = re.compile(r"(?<![\d.,])(?!R\$)[^\W\d_](?!\d)|%")
_YEARS_AHEAD = 15
_YEARS_NEAR = 5
_YEARS_BEHIND = 40
_EXACT_NUMBERS = 10**15
_DATE_FORMATS = ("date", "date-time", "date-time-local")
_EXPECTED = {"number": "a number", "integer": "a whole number", "boolean": "yes or no", "date": "a date"}


@dataclass(frozen=True)
class Habits:
    """What decides a cell that its own column leaves ambiguous."""

    in_the_file: set[Convention]
    usual: set[Convention]
    """For the file's separator and the customer's locale."""
    time_zone: str


class Column:
    def __init__(self, heading: str, cells: dict[int, Cell], declared: Json | None, this_year: int) -> None:
        """`cells` are by row number. With no `declared` schema, they decide the type."""
        self._heading = heading
        self._name = snake_case(heading)
        self._holds_codes = holds_codes(self._name)
        self._this_year = this_year
        self._notes: defaultdict[str, list[int]] = defaultdict(list)
        ahead = 0 if holds(self._name, "past") else 60 if holds(self._name, "future") else _YEARS_AHEAD
        self._is_century_open = ahead == _YEARS_AHEAD
        self._read: dict[str, Callable[[Cell], Readings]] = {
            "boolean": truths,
            "number": cache(numbers),
            "integer": cache(numbers),
            "date": cache(partial(moments, latest=this_year + ahead)),
        }
        self._cells = cells = _with_units(cells)
        self._guessed = not declared
        self._cells = cells = cells | self._counted_days(_kind(declared) if declared else None)
        self.schema = declared or self._guess()
        self._kind = _kind(self.schema)
        self._keeps_words = self._kind in ("number", "integer") and "string" in self.schema["type"]
        self._choices = {snake_case(str(choice)): choice for choice in self.schema.get("enum", ())}
        self._codes = kinds_of_code(self._name, map(str, cells.values()))
        typed = cells.items() if self._kind in self._read else ()
        self._readings = {row: self._reading(row, cell) for row, cell in typed if not _is_nothing(cell)}
        self.conventions = _proven(self._readings.values())

    def values(self, habits: Habits) -> dict[int, object]:
        if self._kind not in self._read:
            return {row: self._text(row, cell) for row, cell in self._cells.items()}
        return {
            row: self._typed(row, self._chosen(row, found, habits), habits) if found else self._words(row)
            for row, found in self._readings.items()
        }

    @property
    def warnings(self) -> list[str]:
        """Complete once `values` has been called."""
        column = f"In column {shown(self._heading)}"
        return [each for note, rows in self._notes.items() for each in about_rows(f"{column}, {note}", rows)]

    def _counted_days(self, declared: str | None) -> dict[int, Cell]:
        """The dates that lost their format, which leaves a count of days such as 46402."""
        is_amount = holds(self._name, "amounts") and not holds(self._name.partition("_")[0], "dates")
        if declared != "date" and (declared not in (None, "string") or self._holds_codes or is_amount):
            return {}
        counts, has_dates = {}, declared == "date" or holds(self._name, "dates")
        is_named = has_dates or holds(self._name, "events")
        for row, cell in self._cells.items():
            if _DAY_COUNT.fullmatch(text := str(cell)):
                counts[row] = _DAY_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
            elif self._read["date"](cell):
                has_dates = True
            elif not (is_named or _is_nothing(cell)):
                return {}
        if not has_dates and any(_CENTS.search(str(self._cells[row])) for row in counts):
            return {}
        furthest = max((abs(day.year - self._this_year) for day in counts.values()), default=0)
        if has_dates or (is_named and furthest <= _YEARS_BEHIND):
            self._notes["a spreadsheet's count of days was read as a date"] += counts
            return dict(counts)
        if counts and furthest <= _YEARS_NEAR and not declared:
            row, day = next(iter(counts.items()))
            fix = "format the column as dates, or first create the collection with this field as a number"
            raise self._mistake(row, f"may be the date {day.date()} without its format; {fix}")
        if furthest <= _YEARS_AHEAD:
            self._notes["numbers may be dates that lost their format; if so, format them as dates"] += counts
        return {}

    def _reading(self, row: int, cell: Cell) -> Readings:
        read = self._read[self._kind]
        if self._kind != "number" or self._keeps_words or not (isinstance(cell, str) and cell.endswith("%")):
            return read(cell) or (read(cell.number) if isinstance(cell, Formatted) and not self._keeps_words else {})
        self._notes["the field is a number, so a percentage was stored as a fraction (20% as 0.2)"].append(row)
        if isinstance(cell, Formatted):
            return {None: cell.number}
        return {way: plain_number(n / 100) for way, n in read(cell[:-1]).items() if isinstance(n, int | float)}

    def _guess(self) -> Json:
        cells = [cell for cell in self._cells.values() if not _is_nothing(cell)]
        if not cells:
            return {"type": "string"}
        if all(str(cell).lower() in TRUTHS for cell in cells):
            return {"type": "boolean"}
        if dates := _mostly(self._read["date"], cells):
            timed = any(isinstance(day, datetime) and day.time() != time() for day in dates)
            return {"type": "string", "format": "date-time-local" if timed else "date"}
        if self._holds_codes or any(_CODE.fullmatch(str(cell)) for cell in cells):
            return {"type": "string"}
        amounts = _mostly(self._read["number"], cells)
        if len(amounts) == len(cells):
            return {"type": "number"}
        others = [str(cell) for cell in cells if not self._read["number"](cell)] if holds(self._name, "amounts") else []
        if 0 < len(others) < len(cells) and all(map(_WORDS.search, others)):
            return {"type": ["number", "string"]}
        # Whole numbers among words are labels, such as house numbers. Prices among words are still prices.
        priced = any(isinstance(amount, float) for amount in amounts) or any("$" in str(cell) for cell in cells)
        return {"type": ["number", "string"] if amounts and (priced or holds(self._name, "amounts")) else "string"}

    def _words(self, row: int) -> str | None:
        """A cell that is not of its column's type, such as "Sob consulta" among prices. None removes an old price."""
        text = plain(self._cells[row])
        if self._keeps_words and _WORDS.search(text):
            self._notes["words among the numbers were kept as text"].append(row)
            return text
        hint = "; fix it, or first create the collection with this field as a string" * self._guessed
        if self._kind in ("number", "integer") and _WORDS.search(text):
            fix = f'give the field the type ["{self._kind}", "string"]'
            hint = f"; fix it, or {fix}"
            if not any(map(str.isdecimal, text)):
                self._notes[f"words left the field empty; to keep them, {fix}"].append(row)
                return None
        raise self._mistake(row, f"is not {_EXPECTED[self._kind]}{hint}")

    def _chosen(self, row: int, readings: Readings, habits: Habits) -> Value:
        if len(readings) == 1:
            return next(iter(readings.values()))
        if self._kind == "integer" and not self.conventions:
            return max(readings.values(), key=lambda number: len(str(number).partition(".")[0]))
        if self._kind == "number" and holds(self._name, "degrees"):
            return min(readings.values(), key=lambda number: len(str(number).partition(".")[0]))
        for conventions in (self.conventions, habits.in_the_file, habits.usual):
            if len(fitting := [value for way, value in readings.items() if way in conventions]) == 1:
                if self._kind == "date" or conventions is self.conventions or not _has_thousands(fitting[0]):
                    return fitting[0]
                # Semicolons alone do not make 1.250 a thousand: it may be a weight that a program wrote.
                if conventions is habits.in_the_file or holds(self._name, "amounts"):
                    self._notes["a mark before three digits was read as one of thousands"].append(row)
                    return fitting[0]
            if fitting:
                break
        fix = (
            "write dates as YYYY-MM-DD" if self._kind == "date" else "write it with two decimals, or with no separator"
        )
        raise self._mistake(row, f"may be {' or '.join(map(plain, readings.values()))}; {fix}")

    def _typed(self, row: int, value: Value, habits: Habits) -> object:
        if not isinstance(value, datetime):
            if abs(value) >= _EXACT_NUMBERS:
                raise self._mistake(row, "has more than the 15 digits that a number keeps")
            return value
        if self._is_century_open and not -_YEARS_BEHIND < value.year - self._this_year <= _YEARS_NEAR:
            cell = self._cells[row]
            if isinstance(cell, str) and str(value.year) not in cell:
                century = f"a year of two digits was read as {value.year // 100}xx; write all four if that is wrong"
                self._notes[century].append(row)
        if self.schema["format"] == "date":
            if value.time() != time():
                raise self._mistake(row, "has a time, and the field takes only a date")
            return value.date().isoformat()
        if self.schema["format"] == "date-time" and not value.tzinfo:
            value = value.replace(tzinfo=ZoneInfo(habits.time_zone))
        return value.isoformat(timespec="seconds")

    def _text(self, row: int, cell: Cell) -> object:
        text = plain(cell)
        if self._holds_codes and (whole := _WITH_DECIMALS.fullmatch(text)):
            text = whole[1]
        if _ROUNDED.fullmatch(text) or (isinstance(cell, int) and abs(cell) >= _EXACT_NUMBERS):
            raise self._mistake(row, "lost digits in the spreadsheet; format the column as text, and fill it again")
        if self._codes:
            text = with_zeros(text, self._codes)
        if self._choices and text not in self.schema["enum"]:
            return self._choices.get(snake_case(text), text)
        return [part for item in re.split("[;,]", text) if (part := item.strip())] if self._kind == "array" else text

    def _mistake(self, row: int, cause: str) -> Invalid:
        return Invalid(f"row {row}, column {shown(self._heading)}: {shown(self._cells[row])} {cause}")


def _with_units(cells: dict[int, Cell]) -> dict[int, Cell]:
    """500 g and 2 kg cannot be compared as 500 and 2, so where the units differ, each stays with its number."""
    measures = {row: cell for row, cell in cells.items() if isinstance(cell, Measure)}
    if len({cell.unit.lower().removesuffix("s") for cell in measures.values()}) > 1:
        return cells | {row: f"{plain_number(cell)} {cell.unit}" for row, cell in measures.items()}
    return cells | {row: plain_number(cell) for row, cell in measures.items()}


def _kind(schema: Json) -> str:
    if schema.get("format") in _DATE_FORMATS:
        return "date"
    types = schema.get("type", "string")
    return str(types if isinstance(types, str) else min(types, key=lambda type: (type == "null", type == "string")))


def _is_nothing(cell: Cell) -> bool:
    return isinstance(cell, str) and " ".join(cell.lower().split()) in _NOTHING


def _mostly(read: Callable[[Cell], Readings], cells: Sequence[Cell]) -> list[Value]:
    """A value for each cell that can be read so, if at least half can."""
    values, misses = [], 0
    for cell in cells:
        if readings := read(cell):
            values.append(next(iter(readings.values())))
        elif (misses := misses + 1) * 2 > len(cells):
            return []
    return values


def _proven(cells: Iterable[Readings]) -> set[Convention]:
    return {convention for readings in cells if len(readings) == 1 for convention in readings if convention}


def _has_thousands(number: Value) -> bool:
    return isinstance(number, int) and abs(number) >= 1000
