"""Runs, and then connectors' messages, while servers are killed, a replica is frozen and PostgreSQL crashes."""

import argparse
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from benchmarks import chaos_messages, chaos_runs
from tests.standins.postgres import Cluster


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--people", type=int, default=600)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--store", choices=("sqlite", "postgres"), help="by default, one after the other")
    parser.add_argument("--traffic", choices=("runs", "messages"), help="by default, one after the other")
    asked, has_failed = parser.parse_args(), False
    if not 0 < asked.kills <= min(asked.runs, asked.people) / 3 - 2:
        parser.error("--kills must be at least 1, with 3 runs and 3 people or more for each fault")
    tests: dict[str, Callable[..., chaos_runs.Evidence | chaos_messages.Evidence]] = {
        "runs": partial(chaos_runs.chaos, runs=asked.runs),
        "messages": partial(chaos_messages.chaos, people=asked.people),
    }
    for store in [asked.store] if asked.store else ["sqlite", "postgres"]:
        for traffic in [asked.traffic] if asked.traffic else tests:
            with ExitStack() as stack:
                cluster = stack.enter_context(Cluster(durable=True)) if store == "postgres" else None
                evidence = tests[traffic](cluster, kills=asked.kills, seed=asked.seed)
            faults = [*evidence.faults(), *([] if evidence.resumed else ["no run was cut off, so nothing was shown"])]
            print(f"{store}: {evidence}, {len(faults)} faults", *faults, sep="\n  ", flush=True)
            has_failed |= bool(faults)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
