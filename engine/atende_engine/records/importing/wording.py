"""Sentences that tell what an import left out or assumed, and where."""

from collections.abc import Sequence


def shown(cell: object) -> str:
    text = " ".join(str(cell).split())
    return f'"{text[:40]}{"…" * (len(text) > 40)}"'


def left_out(what: str, numbers: Sequence[int]) -> list[str]:
    """It names every row, since any of them may be a record after all."""
    return about_rows(f"Left out as {what}", numbers, most=len(numbers))


def about_rows(what: str, numbers: Sequence[int], most: int = 30) -> list[str]:
    """`what: rows 4, 7 to 9.`, or nothing if there are no rows."""
    ranges: list[list[int]] = []
    for number in sorted(set(numbers)):
        if ranges and ranges[-1][-1] == number - 1:
            ranges[-1][1:] = [number]
        else:
            ranges.append([number])
    listed = ", ".join(" to ".join(map(str, each)) for each in ranges[:most])
    more = f", and more up to row {ranges[-1][-1]}" if len(ranges) > most else ""
    return [f"{what}: row{'s' * (len(set(numbers)) > 1)} {listed}{more}."] if ranges else []
