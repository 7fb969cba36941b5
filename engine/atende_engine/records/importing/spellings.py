"""Every way to read a cell as a number, a date or a yes or no. Its column then decides among them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time
from enum import Enum, auto

from atende_engine.records.importing.grid import Cell
from atende_engine.records.importing.headers import snake_case


class Convention(Enum):
    DECIMAL_COMMA = auto()
    DECIMAL_POINT = auto()
    DAY_FIRST = auto()
    MONTH_FIRST = auto()


Value = int | float | bool | datetime
Readings = dict[Convention | None, Value]
"""Under None, the one reading that needs no convention."""

TRUTHS = {"true": True, "verdadeiro": True, "verdadero": True, "false": False, "falso": False}
_ANSWERS = (
    TRUTHS | dict.fromkeys(("sim", "s", "si", "yes", "y", "1"), True) | dict.fromkeys(("nao", "no", "n", "0"), False)
)

_MAX_CHARACTERS = 60
_CURRENCY = re.compile(r"(?i)R\$|US\$|[$€£]|BRL|USD|EUR")
_SIGNED = re.compile(r"[-\u2212\u2013]\s*(.+)|\((.+)\)|(.+)-")
_NUMBERS = {
    Convention.DECIMAL_COMMA: re.compile(r"([1-9]\d{0,2}(?:[.\s']\d{3})+|\d*)(?:,(\d+))?([eE][-+]\d\d?)?"),
    Convention.DECIMAL_POINT: re.compile(r"([1-9]\d{0,2}(?:[,\s']\d{3})+|\d*)(?:\.(\d+))?([eE][-+]\d\d?)?"),
}

_MONTH_NAMES = (
    "janeiro enero january",
    "fevereiro febrero february",
    "marco marzo march",
    "abril april",
    "maio mayo may",
    "junho junio june",
    "julho julio july",
    "agosto august",
    "setembro septiembre september sept",
    "outubro octubre october",
    "novembro noviembre november",
    "dezembro diciembre december",
)
_MONTHS = {
    spelling: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for spelling in (name, name[:3])
}
_TIME = re.compile(
    r"(?i)(?:T|,?\s+(?:[àa]s\s+)?)(\d\d?)[:h](\d\d)(?::(\d\d(?:\.\d+)?))?\s*(?:([ap])\.?\s?m\.?)?\s*(Z|[-+]\d\d:?\d\d)?$"
)
_TWO_NUMBERS = re.compile(r"\d\D+\d")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)")
_YEAR_LAST = re.compile(r"(?=.{8}|.*/)(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_NAMED_MONTH = re.compile(r"(?:(\d\d?)o?_?(?:de_)?([a-z]+)|([a-z]+)_(\d\d?)(?=_))_?(?:del?_)?(\d{4}|\d\d)")


def plain(cell: Cell) -> str:
    return cell.isoformat().removesuffix("T00:00:00") if isinstance(cell, date) else str(cell)


def truths(cell: Cell) -> Readings:
    answer = _ANSWERS.get(snake_case(str(cell)))
    return {} if answer is None else {None: answer}


def numbers(cell: Cell) -> Readings:
    if isinstance(cell, bool | date):
        return {}
    if not isinstance(cell, str):
        return {None: cell}
    if len(cell) > _MAX_CHARACTERS:
        return {}
    text, sign = _CURRENCY.sub("", cell, 1).strip(), ""
    if signed := _SIGNED.fullmatch(text):
        text, sign = (signed[1] or signed[2] or signed[3]).strip(), "-"
    readings: Readings = {}
    for convention, pattern in _NUMBERS.items():
        if (found := pattern.fullmatch(text.removeprefix("+"))) and (found[1] or found[2]):
            number = float(f"{sign}{re.sub('[^0-9]', '', found[1])}.{found[2] or 0}{found[3] or ''}")
            readings[convention] = int(number) if number.is_integer() else number
    if len(readings) > 1 and "R$" in cell:
        return {None: readings[Convention.DECIMAL_COMMA]}
    return _merged(readings)


def moments(cell: Cell, latest: int) -> Readings:
    """A year of two digits is the last such one up to `latest`."""
    if isinstance(cell, date):
        return {None: cell if isinstance(cell, datetime) else datetime.combine(cell, time())}
    if not isinstance(cell, str) or len(cell) > _MAX_CHARACTERS or not _TWO_NUMBERS.search(cell):
        return {}
    clock = _TIME.search(cell)
    readings: Readings = {}
    for convention, year, month, day in _days(cell[: clock.start()] if clock else cell):
        with suppress(ValueError):
            whole_year = int(year) if len(year) > 2 else latest - (latest - int(year)) % 100
            readings[convention] = datetime.combine(date(whole_year, month, day), _time(clock) if clock else time())
    return _merged(readings)


def _days(text: str) -> Iterator[tuple[Convention | None, str, int, int]]:
    if found := _YEAR_FIRST.fullmatch(text):
        yield None, found[1], int(found[3]), int(found[4])
    elif found := _YEAR_LAST.fullmatch(text):
        yield Convention.DAY_FIRST, found[4], int(found[3]), int(found[1])
        yield Convention.MONTH_FIRST, found[4], int(found[1]), int(found[3])
    elif (found := _NAMED_MONTH.fullmatch(snake_case(text))) and (month := _MONTHS.get(found[2] or found[3])):
        yield None, found[5], month, int(found[1] or found[4])


def _time(clock: re.Match[str]) -> time:
    hour, minute, second, half, offset = clock.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    return time.fromisoformat(f"{hours:02}:{minute}:{second or '00'}{offset.upper()}")


def _merged(readings: Readings) -> Readings:
    values = list(readings.values())
    return {None: values[0]} if len(values) > 1 and values[0] == values[1] else readings
