"""One sheet of a workbook, as either file format gives it. Rows count from 1, and columns from 0."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple


class Merge(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int


@dataclass
class Worksheet:
    rows: dict[int, dict[int, object]] = field(default_factory=dict)
    """Only the cells that hold something, so that a far one costs no more than a near one."""
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merges: list[Merge] = field(default_factory=list)
    is_filtered: bool = False
    uncalculated: list[tuple[int, int]] = field(default_factory=list)
    """The row and column of each formula that has no saved value."""


class Tab(NamedTuple):
    name: str
    is_hidden: bool
    read: Callable[[], Worksheet]
