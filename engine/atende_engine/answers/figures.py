"""Reads the amounts, dates, times and codes in a text, as values that are equal however they were spelled."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from typing import Literal, NamedTuple

from atende_engine.answers.evidence import Evidence
from atende_engine.answers.vocabulary import NUMBERS, TABLES, either, pattern

_WORD = f"(?:{'|'.join(NUMBERS)})"
_SPELLED = re.compile(rf"(?<!\d )\b{_WORD}(?:(?: e | y | and | |-){_WORD}){{0,7}}$")
_MEASURE = pattern(r" (?<=[a-z] )(?:<currency_after>|<period>|<working_days>|por ?ci?ento|percent)\b")
_LONGEST = 80

Value = tuple[str | int | None, ...]
"""A sort and what tells it from others of that sort, such as `("time", 14, 30)`. Numbers are in hundredths."""

Kind = Literal["amount", "percent", "period", "count", "date", "time", "code"]

REACH = 32
"""How many characters on either side of a figure can say what it is."""
PHONE_DIGITS = 8
"""The fewest digits that a phone number has with no area code."""


def with_digits(text: str) -> str:
    """The text must be folded."""
    parts, last = [], 0
    for measure in _MEASURE.finditer(text):
        lead = text[max(last, measure.start() - _LONGEST) : measure.start()]
        if re.split(r"[^a-z]", lead[-16:])[-1] in NUMBERS and (found := _SPELLED.search(lead)):
            parts += [text[last : measure.start() - len(found[0])], str(_value(found[0]))]
            last = measure.start()
    return "".join(parts) + text[last:]


def _value(spelled: str) -> int:
    total = 0
    for word in re.findall(r"[a-z]+", spelled):
        if word in ("mil", "thousand"):
            total = (total or 1) * 1000
        elif word == "hundred":
            total += (total % 1000 or 1) * 100 - total % 1000
        else:
            total += NUMBERS.get(word, 0)
    return total


class Figure(NamedTuple):
    kind: Kind
    start: int
    end: int
    needs: tuple[Value, ...]
    """Any one of these in a source bears it out. Empty if it is not worth checking."""
    gives: tuple[Value, ...]
    """What it bears out when it stands in a source."""
    hundredths: int = 0


_ORDINAL = r"(?:st|nd|rd|th|o|°)?"
_YEAR = r"(?:19|20)\d\d(?![\w:])"
_FIGURE = pattern(
    r"(?<![a-z0-9])(?:"
    r"(?P<address>(?:https?://|www\.)[^\s\"<>()\[\]*\\]+|[\w.+-]{1,64}+@[a-z0-9-]++(?:\.[a-z0-9-]+)+)"
    r"|(?=[\d(+])(?:"
    r"(?P<iso>\d{4}-\d\d-\d\d(?:[t ](?P<iso_time>\d\d:\d\d)(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:?\d\d)?)?)(?!\d)"
    r"|(?P<digits>\d\d?/\d\d?(?:/\d\d(?:\d\d)?)?|\d\d?\.\d\d?\.\d{4}|\d\d?-\d\d?-\d{4})(?![\d/]|[.,]\d)"
    r"|(?P<phone>(?:\+\d{1,3}[ -]?)?(?:\(\d{2,3}\) ?|\d\d )(?:9[ .])?\d{3,5}[ -]?\d{4}|\+\d(?:[ -]?\d){7,14}"
    r"|0[3589]00[ -]\d{2,4}[ -]\d{3,4}|\d{4}(?: \d{4}){3}|\d{2,3}\.\d{3}\.\d{3}(?:/\d{4})?-[\dx]\d?)(?!\d)"
    rf"|(?P<day_first>(?P<days>(?:\d\d?(?:, | ?- ?| <joint> )){{0,6}}\d\d?){_ORDINAL} (?:de |of )?"
    rf"(?P<month>(?:(?<=de )|(?!out |set |may [a-z]{{2,}}))<month>)\b(?:\.?,? (?:del? )?(?P<year>{_YEAR}))?)"
    r"|(?P<clock>(?P<hour>[01]?\d|2[0-4])(?:(?:[:h]|\.(?=\d\d ?[ap]\.?m))(?P<minute>[0-5]\d)(?::\d\d)?"
    r"(?: ?(?:h|hs|min)\b)?| ?(?:h|hs|hrs?|horas?)\b|(?= ?<half_day>))(?: ?(?P<half><half_day>))?)(?![a-z0-9])"
    r"|(?P<number>(?:\d{1,3}(?: \d{3})+(?=,\d\d)|\d{1,15}+)(?:[.,]\d{1,18}+){0,20}+)"
    r"(?:(?=<unit>\b|<currency_after>\b|[a-z]\b|x\d)|(?![a-z0-9_]|-\d{4}|-[0-9a-f]{4}-|(?<=\d{5})-\d{1,3}\b)))"
    rf"|(?P<month_first>(?P<its_month><month>)\.? (?P<its_days>\d\d?(?:{_ORDINAL}(?: ?- ?| <joint> )\d\d?(?! ?[ap]m))?)"
    rf"{_ORDINAL}(?![\w:/%]|[.,]\d)(?:,? (?P<its_year>{_YEAR}))?)"
    r"|(?P<noon>meio[- ]dia(?! e )|mediodia|noon)\b|(?P<midnight>meia[- ]noite|medianoche|midnight)\b"
    r"|(?P<code>(?!<currency>\d)(?=[a-z_-]{0,24}+\d)[a-z0-9]++(?:[_-][a-z0-9]++)*+))"
)
_MONTHS = [re.compile(either(names)) for names in TABLES["months"]]
_FRACTIONS = {"1/2", "1/3", "2/3", "1/4", "3/4", "24/7"}
_AFTERNOON = re.compile(r"p|tarde|noite|noche")
_LATER_HALF = pattern(r" ?(?:-|<joint>) ?\d\d?(?::\d\d)? ?(<half_day>)")
_BEFORE = pattern(
    r"(?:(?P<currency>(?:\$|€|£|\b<currency>)[ *-]{0,3})"
    r"|(?P<ending>(?:\b<ending>:?|[*•x]{3}) ?\**)|(?P<label>(?:#|\b<label>[.:]{0,2} ?)\**)|(?P<day>\bdia )"
    r"|(?P<at>\b<at_hour> )|(?P<price>\b<price>:? \**)|(?P<deadline>\b<deadline> (?:\d+ ?(?:-|<joint>) ?)?))$"
)
_STREET = pattern(r"\b<street>\.? (?:(?:(?!<price> )[a-z]+\.? ){0,4}[a-z]+,|(?:d[aeo]s? |la )?(?!<price> )[a-z]+) $")
_STREET_AFTER = pattern(r" (?:(?!(?:for|per|on|at|in|to|the) )[a-z]+ ){1,2}(?:street|st|avenue|ave|road|rd|blvd)\b")
_NAMING_KEY = pattern(r"id|numero|number|pedido|order|\w*_(?:id|number)|(?:id|numero)_(?:d[oa]_)?<label>")
_KEY = re.compile(r'"(?P<key>\w+)\\?": ?[\[\\"]{0,3}-?$')
_AFTER = pattern(
    r"(?P<thousands> mil\b(?: de)?)? ?(?:(?P<currency>€|<currency_after>\b)|(?P<percent>%|por ?ci?ento|percent)"
    r"|(?P<working><working_days>\b)|(?P<period>-?<period>\b)|(?P<unit><unit>\b|x\b)"
    r"|(?P<until>(?:-|<joint>) ?\d\d?(?:h|:\d\d| ?[ap]m| horas))|(?P<stop>[.,;!?)\n]|$))?"
)
_NO_AMOUNT = pattern(r"(?:^|_)<not_money>(?:_|$)|(?<!pa)(?<!val)id$")
_MONEY = pattern("<money_key>")
_THINGS = re.compile(r" (?!mais|mas\b|menos|plus|less|mensa|anua|semana|diari|apos|apenas|antes|depois)[a-z]{3,}s\b")
"""A plural after a number, as in "50 modelos", which is then no price."""
_HOUR = pattern(r"hora|hour|abre|fecha|open|close|inicio|fim|start|end")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([., ])\d{3})(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")


def figures(text: str, evidence: Evidence) -> Iterator[Figure]:
    """The figures of a folded text, in order."""
    for found in _FIGURE.finditer(text):
        match found.lastgroup:
            case "number":
                yield _number(found)
            case "code" | "phone":
                yield _code(found)
            case "address":
                yield _address(found)
            case "clock":
                yield _clock(found, evidence)
            case "noon" | "midnight":
                yield Figure("time", *found.span(), (), (("time", 12 if found["noon"] else 0, 0),))
            case "iso":
                yield from _timestamp(found, evidence)
            case "digits":
                yield _numeric_date(found, evidence)
            case _:
                yield from _written_dates(found)


def of_day(day: date) -> tuple[Value, ...]:
    return _date(day.year, day.month, day.day, (0, 0)).gives


def _date(year: int | None, month: int, day: int, span: tuple[int, int]) -> Figure:
    any_year, exact = ("date", month, day), ("date", month, day, year)
    needs = (exact, ("date", month, day, None)) if year else (any_year,)
    return Figure("date", *span, needs, (exact, any_year, ("day", day), ("code", str(year))))


def _timestamp(found: re.Match[str], evidence: Evidence) -> Iterator[Figure]:
    with suppress(ValueError, OverflowError):
        written = datetime.fromisoformat(found[0].upper())
        for moment in [written, written.astimezone(evidence.now.tzinfo)] if written.tzinfo else [written]:
            day = _date(moment.year, moment.month, moment.day, found.span())
            time = ("time", moment.hour, moment.minute)
            yield day if moment is written else day._replace(needs=())
            if found["iso_time"]:
                yield Figure("time", *found.span(), (time,) if moment is written else (), (time,))


def _numeric_date(found: re.Match[str], evidence: Evidence) -> Figure:
    first, second, *years = map(int, re.split(r"\D", found[0]))
    year = next((year if year > 99 else year + (2000 if year < 50 else 1900) for year in years), None)
    either_order = evidence.language == "en" or second > 12
    orders = [(second, first), (first, second)] if either_order else [(second, first)]
    dates = [_date(year, month, day, found.span()) for month, day in orders if 0 < month < 13 and 0 < day < 32]
    needs = () if found[0] in _FRACTIONS else tuple(value for each in dates for value in each.needs)
    return Figure("date", *found.span(), needs, tuple(value for each in dates for value in each.gives))


def _written_dates(found: re.Match[str]) -> Iterator[Figure]:
    name, year = found["month"] or found["its_month"], found["year"] or found["its_year"]
    month = next(number for number, names in enumerate(_MONTHS, 1) if names.fullmatch(name))
    for day in re.findall(r"\d+", found["days"] or found["its_days"]):
        yield _date(int(year) if year else None, month, int(day), found.span())


def _clock(found: re.Match[str], evidence: Evidence) -> Figure:
    hour, minute = int(found["hour"]), int(found["minute"] or 0)
    if half := found["half"]:
        hours = [hour % 12 + 12 * bool(_AFTERNOON.search(half))]
    elif (evidence.language != "pt" and found["hour"][0] != "0") or _LATER_HALF.match(found.string, found.end()):
        hours = [hour % 24, hour + 12] if hour < 12 else [hour % 24]
    else:
        hours = [hour % 24]
    times: tuple[Value, ...] = tuple(("time", each, minute) for each in hours)
    before = _before(found)
    if half or ":" in found[0] or (before and before.lastgroup == "at"):
        return Figure("time", *found.span(), times, times)
    # "2h", "1h30" and "2 horas" may be how long something takes.
    length = ("number", (hour * 60 + minute) * 100)
    if (before and before.lastgroup == "deadline") or hour == 24 or "hora" in found[0]:
        return Figure("period", *found.span(), (), (*times, length, ("number", hour * 100)), hour * 100)
    return Figure("time", *found.span(), (*times, length) if hour < 5 else times, times, hour * 100)


def _address(found: re.Match[str]) -> Figure:
    address = re.sub(r"^(?:https?://)?(?:www\.)?", "", found[0]).rstrip(".,;:!?/'`_")
    site = re.split(r"[/@]", address)["@" in address and "/" not in address]
    numbers = [value for digits in re.findall(r"\d{4,}", address) for value in _of_code(digits)]
    gives = (("address", address), ("address", address.partition("?")[0]), ("address", site), *numbers)
    return Figure("code", *found.span(), gives[:1], gives)


def _code(found: re.Match[str]) -> Figure:
    parts = re.findall(r"[a-z0-9]+", found[0])
    whole, digits = "".join(parts), re.sub(r"\D", "", found[0])
    gives = (*_of_code(whole), *(("code", part) for part in (*parts, digits)))
    # Shorter ones are names, such as "B12" and "covid-19".
    is_code = len(digits) > 2 or (len(parts) == 1 and len(whole) > 4)
    return Figure("code", *found.span(), _for_code(whole, international=found[0][0] == "+") if is_code else (), gives)


def _of_code(code: str) -> tuple[Value, ...]:
    """A phone may be given with no country or area code, and a card by its last digits."""
    tails = range(PHONE_DIGITS, min(len(code), 14)) if code.isdigit() else ()
    return (("code", code.lstrip("0")), ("ending", code[-4:]), *(("code", code[-size:]) for size in tails))


def _for_code(code: str, *, international: bool = False) -> tuple[Value, ...]:
    national = [code[size:] for size in (1, 2, 3) if international and len(code) - size >= PHONE_DIGITS + 1]
    return tuple(("code", each) for each in (code.lstrip("0"), *national))


def _before(found: re.Match[str]) -> re.Match[str] | None:
    reach = found.string, max(0, found.start() - REACH - 16), found.start()
    return _KEY.search(*reach) or _BEFORE.search(found.string, max(0, found.start() - REACH), found.start())


def _number(found: re.Match[str]) -> Figure:
    written, span, lead, trail = found[0], found.span(), _before(found), _AFTER.match(found.string, found.end())
    before, after = lead and lead.lastgroup, trail and trail.lastgroup
    key = lead["key"] if lead and before == "key" else ""
    scale = 1000 if trail and trail["thousands"] else 1
    values = [value * scale for value in _hundredths(written)]
    if found.string.startswith("]", found.end()):
        values += [value for part in written.split(",") for value in _hundredths(part)]
    if "cent" in key and "percent" not in key:
        values = [value // 100 for value in values]
    value = values[0]
    amounts: tuple[Value, ...] = tuple(("amount", each) for each in values)
    numbers: tuple[Value, ...] = tuple(("number", each) for each in values)
    code = written.replace(".", "")

    if "currency" in (before, after):
        return Figure("amount", *span, amounts[:1] if value else (), amounts[:1], value)
    if after == "percent":
        needs = () if value in (0, 100_00) else (numbers[0], ("number", value // 100))
        return Figure("percent", *span, needs, numbers, value)
    if after in ("working", "period"):
        return Figure("period", *span, numbers if after == "working" or before == "deadline" else (), numbers, value)
    if after == "unit":
        return Figure("count", *span, (), numbers, value)
    if before == "ending" and len(written) == 4 and written.isdigit():
        return Figure("code", *span, (("ending", written),), _of_code(written))
    if code.isdigit() and value % 100 == 0 and (before == "label" or _NAMING_KEY.fullmatch(key) or _is_a_door(found)):
        return Figure("code", *span, _for_code(code) if len(code) > 2 else (), (*_of_code(code), ("name", value)))
    if written.isdigit() and len(written) < 3:
        if before == "day":
            return Figure("date", *span, (("day", int(written)), *numbers), (("day", int(written)),))
        if int(written) < 24 and (before == "at" or after == "until" or _HOUR.search(key)):
            times = (("time", int(written), 0), ("time", int(written) % 12 + 12, 0))
            return Figure("time", *span, times if before == "at" and after == "stop" else (), times + numbers, value)
    gives = numbers + (_of_code(code) if code.isdigit() else ())
    counts_things = not before and written.isdigit() and _THINGS.match(found.string, found.end())
    if not (counts_things or _NO_AMOUNT.search(key)) or _MONEY.search(key):
        gives += amounts
        # A bare "1002" is a price only if no other source has it as the number of something.
        if len(written) > 3 and written.isdigit() and not before:
            gives = (("bare", value), *_of_code(code))
    if re.search(r"[.,]\d\d$", written) or (before == "price" and after == "stop" and value >= 10_00):
        return Figure("amount", *span, amounts + numbers, gives, value)
    if value >= 1000_00:
        return Figure("amount", *span, amounts + numbers + _for_code(code), gives, value)
    return Figure("count", *span, (), gives, value)


def _is_a_door(found: re.Match[str]) -> bool:
    text, (start, end) = found.string, found.span()
    return bool(_STREET.search(text, max(0, start - 2 * REACH), start) or _STREET_AFTER.match(text, end))


def _hundredths(written: str) -> list[int]:
    """Its readings, the likeliest first."""
    if written.isdecimal():
        return [int(written) * 100]
    readings = []
    if grouped := _GROUPED.fullmatch(written):
        whole = re.sub(r"\D", "", written[: grouped.start(2)] if grouped[2] else written)
        readings.append(f"{whole}.{grouped[2] or 0}")
    if re.fullmatch(r"\d+(?:[.,]\d+)?", written):
        readings.append(written.replace(",", "."))
    parts = readings or re.findall(r"\d+(?:\.\d+)?", written)
    return [round(float(part) * 100 + 1e-6) for part in parts]
