"""Finds the figures in an answer that are in no source, and follow from none of its other figures."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import accumulate, combinations, takewhile
from typing import NamedTuple

from atende_engine.answers.evidence import Evidence
from atende_engine.answers.figures import REACH, Figure, Value, figures, of_day, with_digits
from atende_engine.answers.pictures import is_reported
from atende_engine.answers.vocabulary import NUMBERS, TABLES, either, folded, pattern
from atende_engine.dates.resolver import likely_language, mentions

NEARBY = 6
"""How many amounts on either side may be paired. Each one more lets more made-up amounts through."""
LONGEST_SUM = 40

MAX_READ_FOR_DATES = 4_000
"""How many characters of the person's latest words the date reader gets, as it is slow."""
MAX_DERIVED = 30
"""How many figures of one answer may be worked out from others."""
MAX_FACTORS = 6
MAX_COUNT = 60

_MAY_HOLD_FIGURE = re.compile(r"[\d@]|://|www\.")
_LIST_MARK = re.compile(r"(?m)^[ *#]{0,8}\d{1,3}[.)]\**\s")
_EXAMPLE = pattern(r"(?:\(<example>|\bformato?\b)[^()\n]{0,16}$")
_CALCULATES = pattern(r"\b<calculating>|[=+%\u00d7]|\dx|\bx ?\d")
_EACH = pattern(r"\b<each>\b")
_NEAR_DAYS = [(pattern(rf"\b{either(words)}\b"), int(ahead)) for ahead, words in TABLES["days_ahead"].items()]
_LETTER_CODE = pattern(r"(?i:\b<letter_code>(?: (?:é|es|is))?)[: *\"'`#]{1,5}([A-Z]{5,20})\b")


class Operand(NamedTuple):
    value: int
    quantity: int
    """The count written with it, as in "2 shirts at $50"; otherwise 1."""
    derived: bool


def follows(
    amount: int, before: Sequence[Operand], after: Sequence[Operand], counts: Sequence[int], percents: Sequence[int]
) -> bool:
    """`before` and `after` are the supported amounts on either side of it, the nearest first."""
    near = [term.value for term in (*before[:NEARBY], *after[:NEARBY])]
    totals = {*_totals(before[:LONGEST_SUM]), *_totals(after[:LONGEST_SUM])}
    pairs = list(combinations(near, 2))
    if amount in totals or any(amount in (a + b, abs(a - b)) for a, b in pairs):
        return True
    closest = [term.value for side in (before, after) for term in side[:2]]
    bases = {*near, *totals, *(abs(a - b) for a, b in combinations(closest, 2))}
    # An instalment is rounded up or down to a cent.
    if any(amount == base * count or abs(amount * count - base) < count for base in bases for count in counts):
        return True
    shares = [share for percent in percents for share in (percent, 100_00 - percent, 100_00 + percent)]
    if any(abs(amount * 100_00 - base * share) < 100_00 for base in bases for share in shares):
        return True
    # Cents seldom match by chance, so these may add up or be taken away in any way.
    return amount % 100 != 0 and amount in _mixes(near[:NEARBY])


def _totals(terms: Sequence[Operand]) -> Iterator[int]:
    """Running totals from the nearest on, with and without subtotals, and with the nearest as a discount."""
    subtotals = [term for term in terms if term.derived]
    since_subtotal = list(takewhile(lambda term: not term.derived, terms))
    for run in (terms, [term for term in terms if not term.derived], subtotals, since_subtotal + subtotals):
        for values in ([term.value for term in run], [term.value * term.quantity for term in run]):
            yield from accumulate(values)
            yield from (abs(total - values[0]) for total in accumulate(values[1:]))


def _mixes(values: Sequence[int]) -> set[int]:
    sums = {0}
    for value in values:
        sums |= {total + value for total in sums}
    return sums | {abs(total - value) for total in sums for value in values}


class _Known:
    """The values in the evidence, which is read only as far as it must be."""

    def __init__(self, evidence: Evidence, answer: str) -> None:
        days = [evidence.now.date() + timedelta(ahead) for words, ahead in _NEAR_DAYS if words.search(answer)]
        self._values = {value for day in days for value in of_day(day)}
        self._unread = _read(evidence)
        self._undated = _dates_said(evidence)

    def bears_out(self, figure: Figure) -> bool:
        for unread in (self._unread, self._undated) if figure.kind in ("date", "time") else (self._unread,):
            while self._values.isdisjoint(figure.needs) and (values := next(unread, None)) is not None:
                self._values.update(values)
        is_bare = ("bare", figure.hundredths) in self._values and ("name", figure.hundredths) not in self._values
        return is_bare or not self._values.isdisjoint(figure.needs)


def unsupported_figures(message: str, evidence: Evidence) -> list[str]:
    codes = [code for code in _LETTER_CODE.findall(message) if not message.isupper()]
    unknown = [code for code in codes if not _is_written(code.lower(), evidence)]
    text = with_digits(folded(message))
    if not _MAY_HOLD_FIGURE.search(text):
        return unknown
    text = _LIST_MARK.sub("\n", text)
    stated, known = list(figures(text, evidence)), _Known(evidence, text)
    doubted = [
        figure
        for figure in stated
        if figure.needs and not _is_example(figure, text) and not known.bears_out(figure)
        if not (figure.needs[0][0] == "address" and _is_written(str(figure.needs[0][1]), evidence))
        if not (evidence.has_pictures and is_reported(figure, text))
    ]
    if doubted:
        doubted = _not_worked_out(doubted, stated, text, evidence)
    return unknown + [text[figure.start : figure.end] for figure in doubted]


def _sources(evidence: Evidence) -> Iterator[str]:
    """The likeliest to hold a figure come first."""
    said = [words.text for words in evidence.said]
    found = evidence.errors, evidence.results, evidence.files
    for texts in (evidence.done, said, *found, evidence.done_earlier, evidence.texts):
        yield from dict.fromkeys(reversed(texts))


def _read(evidence: Evidence) -> Iterator[Sequence[Value]]:
    now = evidence.now
    yield (*of_day(now.date()), ("time", now.hour, now.minute), ("code", str(now.year + 1)))
    for source in _sources(evidence):
        text = with_digits(folded(source).replace("\\n", "\n"))
        yield from (figure.gives for figure in figures(text, evidence))


def _dates_said(evidence: Evidence) -> Iterator[Sequence[Value]]:
    room = MAX_READ_FOR_DATES
    for words in reversed(evidence.said):
        text = words.text[:room]
        for mention in mentions(text, words.at, likely_language(text, evidence.language)):
            days = (mention.end - mention.start).days
            for offset in range(days + 1) if days < 7 else (0, days):
                yield of_day(mention.start + timedelta(offset))
            if mention.time:
                hour, minute = map(int, mention.time.split(":"))
                yield [("time", each, minute) for each in (hour, (hour + 12 * mention.ambiguous) % 24)]
        if (room := room - len(text)) <= 0:
            return


def _is_written(word: str, evidence: Evidence) -> bool:
    """For what the reader of figures cannot see in a source: a code of letters, or a link with no scheme."""
    whole = re.compile(rf"{re.escape(word)}(?<![\w-].{{{len(word)}}})(?![\w-]|\.\w)")
    return any(whole.search(source.lower()) for source in _sources(evidence))


def _is_example(figure: Figure, text: str) -> bool:
    return figure.kind != "amount" and bool(_EXAMPLE.search(text, max(0, figure.start - REACH), figure.start))


def _not_worked_out(doubted: list[Figure], stated: list[Figure], text: str, evidence: Evidence) -> list[Figure]:
    if len(doubted) > MAX_DERIVED:
        return doubted
    left, derived = list(doubted), set[Figure]()
    counts = _counts(text, stated, evidence) if _CALCULATES.search(text) else None
    percents = [figure.hundredths for figure in stated if figure.kind == "percent" and figure not in left]
    amounts = _with_quantities(stated, text)
    # The second pass is for a total that is stated before its parts.
    for figure in doubted * 2:
        if figure not in left:
            continue
        terms = [(each.start, Operand(each.hundredths, n, each in derived)) for each, n in amounts if each not in left]
        before = [term for start, term in reversed(terms) if start < figure.start]
        after = [term for start, term in terms if start > figure.start]
        if figure.kind == "amount":
            repeats = any(term.value == figure.hundredths for _, term in terms)
            true = repeats or (
                counts is not None and follows(figure.hundredths, before, after, counts, percents[:MAX_FACTORS])
            )
        elif figure.kind == "percent":
            true = _is_share(figure.hundredths, [term.value for term in before[:3] + after[:3]])
        else:
            true = _is_shifted(figure, [each for each in stated if each not in left], text, evidence.now.date())
        if true:
            left.remove(figure)
            derived.add(figure)
    return left


def _count(figure: Figure) -> int | None:
    whole, cents = divmod(figure.hundredths, 100)
    return whole if figure.kind in ("count", "period") and not cents and 1 < whole <= MAX_COUNT else None


def _counts(text: str, stated: list[Figure], evidence: Evidence) -> list[int]:
    """What an amount may be multiplied or divided by: the answer's counts, and those of the person's last message."""
    asked = folded(evidence.said[-1].text[:MAX_READ_FOR_DATES]) if evidence.said else ""
    counts = [_count(figure) for figure in stated]
    counts += [NUMBERS.get(word) or TABLES["factors"].get(word) for word in re.findall(r"\w+", text + " " + asked)]
    counts += [_count(figure) for figure in figures(asked, evidence)]
    found = list(dict.fromkeys(count for count in counts if count and 1 < count <= MAX_COUNT))[:MAX_FACTORS]
    return found or ([2, 3, 4, 5] if _EACH.search(text) else [])


def _with_quantities(stated: list[Figure], text: str) -> list[tuple[Figure, int]]:
    """Each amount, with the count that comes before it on its line, or after it as in "$50 x 2"."""
    amounts, last = [], 0
    for figure in stated:
        if figure.kind == "amount":
            lead = text[max(last, figure.start - 2 * REACH) : figure.start].rpartition("\n")[2]
            times = re.match(r" ?[x\u00d7] ?(\d\d?)\b", text[figure.end : figure.end + 6])
            words = [times[1]] if times else re.findall(r"\b\d\d?(?=x?\b)|[a-z]+", lead)
            counts = (int(word) if word.isdigit() else NUMBERS.get(word) for word in words)
            amounts.append((figure, next(filter(None, counts), 1)))
            last = figure.end + (times.end() if times else 0)
    return amounts


def _is_share(percent: int, amounts: list[int]) -> bool:
    parts = [(part, whole) for whole in amounts for other in amounts for part in (other, abs(whole - other))]
    return any(abs(part * 100_00 - percent * whole) <= 50 * whole for part, whole in parts if whole)


def _is_shifted(figure: Figure, supported: list[Figure], text: str, today: date) -> bool:
    """Whether a date or time is a stated one moved by a stated period, as in "7 days from 12/03, so by 19/03"."""
    periods = [each for each in supported if each.kind == "period"][:MAX_FACTORS]
    origins = [each.gives[0] for each in supported if each.kind == figure.kind and each.gives][:MAX_FACTORS]
    for period in periods:
        unit = re.sub(r"[^a-z]", "", text[period.start : period.end + 5])[:3]
        for size in (period.hundredths // 100, -period.hundredths // 100):
            for origin in [*origins, of_day(today)[0]]:
                if not set(_moved(origin, size, unit, today)).isdisjoint(figure.needs):
                    return True
    return False


def _moved(origin: Value, size: int, unit: str, today: date) -> Sequence[Value]:
    match origin:
        case "time", int(hour), int(minute) if unit == "min" or unit.startswith("h"):
            return [("time", *divmod((hour * 60 + minute + size * (1 if unit == "min" else 60)) % (24 * 60), 60))]
        case "date", int(month), int(day), int() | None as year if unit in ("dia", "day"):
            try:
                return of_day(date(year or today.year, month, day) + timedelta(size))
            except (ValueError, OverflowError):
                return []
    return []
