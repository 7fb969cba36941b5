"""Score whole runs over the example business, with the configured model: `python -m benchmarks.runs`."""

import argparse
from pathlib import Path

from atende_server.cli.scenarios.changes import UNEXPECTED
from atende_server.cli.scenarios.suite import Suite, run_suite
from benchmarks.runs.business import example_business

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="the names of the cases to run (default: all)")
    parser.add_argument("--set", choices=("tuning", "held_out"), default="held_out")
    parser.add_argument("--repeat", type=int, default=1, metavar="K", help="play each this many times")
    options = parser.parse_args()
    with example_business() as folder:
        results = run_suite(Suite(folder, Path(__file__).with_name(options.set), options.cases, options.repeat))
    faults = [fault for plays in results.values() for play in plays for fault in play.faults]
    print(f"Wrong writes: {sum(fault.startswith(UNEXPECTED) for fault in faults)}.")
