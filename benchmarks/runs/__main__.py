"""Score whole runs over the example business, with the configured model: `python -m benchmarks.runs`."""

import argparse
import asyncio
import logging
import os
import time
from collections.abc import Sequence

import structlog

from atende_engine.core.settings import Settings
from atende_engine.models.registry import open_models
from benchmarks.runs.business import example_business
from benchmarks.runs.cases import SETS, Case, read_set
from benchmarks.runs.scoring import score_plan, score_run


async def evaluate(cases: Sequence[Case], *, plans: bool, verbose: bool) -> None:
    right = wrong_writes = 0
    async with open_models(Settings(), os.environ) as models, example_business(models.embedder) as business:
        for case in cases:
            began = time.monotonic()
            score = await (score_plan if plans else score_run)(case, business, models.default)
            right += not score.faults
            wrong_writes += len(score.wrong_writes)
            notes = "; ".join([*score.faults, *["a wrong write"] * len(score.wrong_writes)])
            lines = [f"{'WRONG' if score.faults else 'right'} {case.id:<24}{time.monotonic() - began:4.0f} s  {notes}"]
            if plans or verbose:
                lines += [f"      {line}" for line in (f"> {case.request}", *score.transcript)]
            print("\n".join(line.rstrip() for line in lines), flush=True)
    share = f"{right} of {len(cases)} {'plans' if plans else 'runs'} right ({right / len(cases):.0%})"
    print(f"{models.default.name}: {share}" + ("" if plans else f"; wrong writes proposed: {wrong_writes}"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="the ids of the cases to run (default: all)")
    parser.add_argument("--set", choices=SETS, default="held_out")
    parser.add_argument("--plans", action="store_true", help="make only the first planning call, and score the plan")
    parser.add_argument("--verbose", action="store_true", help="print each plan and answer")
    options = parser.parse_args()
    known = {case.id: case for case in read_set(options.set)}
    if unknown := [id for id in options.cases if id not in known]:
        parser.error(f"{options.set} has no case {', '.join(unknown)}")
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    asyncio.run(evaluate([known[id] for id in options.cases or known], plans=options.plans, verbose=options.verbose))
