"""What a backup holds: every table, so that a new one is covered, but for those named here."""

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

LEFT_OUT = ("leases", "spotlight", "sqlite_")
"""How the names start of tables that belong to one store. Triggers rebuild the search index as rows come in."""

DROP_LEASES = "UPDATE runs SET lease_until = '' WHERE lease_until <> ''"


def in_order(parents: Mapping[str, Sequence[str]]) -> list[str]:
    """The tables to copy, each after those that it refers to."""
    graph = {table: sorted(set(parents[table]) - {table}) for table in sorted(parents)}
    return [table for table in TopologicalSorter(graph).static_order() if not table.startswith(LEFT_OUT)]
