"""Whether an amount follows from others that the same answer states. All numbers are in hundredths."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations, takewhile
from typing import NamedTuple

NEARBY = 6
"""How many amounts on either side may be paired. Each one more lets more made-up amounts through."""
LONGEST_SUM = 40


class Term(NamedTuple):
    value: int
    quantity: int
    """The count written with it, as in "2 shirts at $50"; otherwise 1."""
    derived: bool


def follows(
    amount: int, before: Sequence[Term], after: Sequence[Term], counts: Sequence[int], percents: Sequence[int]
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


def _totals(terms: Sequence[Term]) -> Iterator[int]:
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
