"""What a workbook's number is under its cell's format: a date, a time, a percentage, a code, or just that number."""

import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from functools import cache, partial
from typing import TypeVar

from xlrd.xldate import xldate_as_datetime

_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|(?i:General)|.', re.DOTALL)
_UP_TO = re.compile(r"\[<(=?)(\d+)\]")
_ELAPSED = re.compile(r"(?i)\[(h+|m+|s+)\]")
_QUOTED_WORDS = re.compile(r'"([^"]*[^\W\d_]{4}[^"]*)"')
_UNIT = re.compile(r"(?:[0#]|General) *(/?[^\W\d_][^0#$]*)$")
_LAST_DAY = 2_958_465
_Cell = TypeVar("_Cell")


class Formatted(str):
    """A number as its cell shows it, where that says more than the number does."""

    number: float

    def __new__(cls, text: str, number: float) -> "Formatted":
        self = super().__new__(cls, text)
        self.number = number
        return self


class Measure(float):
    """A number whose format shows a unit after it."""

    unit: str

    def __new__(cls, number: float, unit: str) -> "Measure":
        self = super().__new__(cls, number)
        self.unit = unit
        return self


def unformatted(cell: _Cell) -> _Cell | float:
    return cell.number if isinstance(cell, Formatted) else cell


def plain_number(number: float) -> int | float:
    # Excel shows 15 digits; the rest is noise from its sums.
    return int(number) if number.is_integer() else float(f"{number:.15g}")


def formatter(code: str, from_1904: bool, decimal_mark: str) -> Callable[[float], object]:
    tokens = _TOKEN.findall(code)
    end = tokens.index(";") if ";" in tokens else len(tokens)
    tokens, rest = tokens[:end], "".join(tokens[end + 1 :])
    if code and not code.strip(";"):
        return lambda _: ""
    if rest and (limit := _UP_TO.match(code)):  # Phones have a format for each length.
        short, long = (formatter(part, from_1904, decimal_mark) for part in ("".join(tokens[1:]), rest))
        return lambda number: (short if number < int(limit[2]) + len(limit[1]) else long)(number)
    signs = "".join(token for token in tokens if len(token) == 1).lower()
    if any(map(_ELAPSED.fullmatch, tokens)):
        return _clock
    if re.search("[dmyhs]", signs) and not re.search("[0#?]", signs.partition("s.0")[0]):
        return cache(partial(_moment, from_1904=from_1904, has_day=bool(re.search("[dy]|mmm", signs))))
    # The third part of a format is for zero, which may show as words, such as "Sob consulta".
    if not re.search("[0#]", zero := "".join(rest.split(";")[1:2])) and (words := _QUOTED_WORDS.search(zero)):
        otherwise = formatter("".join(tokens), from_1904, decimal_mark)
        return lambda number: otherwise(number) if number else words[1]
    if "%" in signs:
        return partial(_percentage, decimals=signs.partition(".")[2].count("0"), decimal_mark=decimal_mark)
    mask = "".join(token if len(token) == 1 else "-" for token in tokens)
    is_amount = re.search(r"[,?eE$€£]|\.(?![0#]{3}[-./])", mask) or "$" in code
    if not is_amount and re.search(r"00|[0#][^0#]+[0#]", mask):
        return partial(_code, tokens=tokens)
    unit = _UNIT.search(re.sub(r'[_*].|\[[^\]]*\]|["\\]', "", "".join(tokens)))
    return partial(Measure, unit=unit[1].strip()) if unit else plain_number


def _clock(days: float) -> str:
    minutes, seconds = divmod(round(abs(days) * 86_400), 60)
    return f"{'-' * (days < 0)}{minutes // 60:02}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)


def _moment(days: float, from_1904: bool, has_day: bool) -> object:
    if days < 1 and (days or not has_day):
        return _clock(days)
    if not 1 <= days <= _LAST_DAY:
        return plain_number(days) or ""
    return xldate_as_datetime(days, 1 if from_1904 else 0) if has_day else _clock(days % 1)


def _percentage(number: float, decimals: int, decimal_mark: str) -> Formatted:
    percent = (Decimal(f"{number:.15g}") * 10 ** (2 + decimals)).to_integral_value(ROUND_HALF_UP).scaleb(-decimals)
    return Formatted(f"{percent:.{decimals}f}%".replace(".", decimal_mark), plain_number(number))


def _code(number: float, tokens: list[str]) -> object:
    """Digits laid into a mask such as 00000-000, from the right."""
    if not (number.is_integer() and 0 <= number < 10**15):
        return plain_number(number)
    digits, shown = list(str(int(number))), []
    first = next(index for index, token in enumerate(tokens) if token in ("0", "#"))
    for index, token in reversed(list(enumerate(tokens))):
        if token in ("0", "#"):
            shown.append(("".join(digits) if index == first else digits.pop()) if digits else token.strip("#"))
        elif token[0] not in "[_*":
            shown.append(token.strip('"').removeprefix("\\"))
    return Formatted("".join(reversed(shown)).strip(), int(number))
