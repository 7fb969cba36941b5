"""`atende eval-router`: tests a router on labelled messages, and shows how each threshold would do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from atende_engine.core.errors import Invalid, NotFound, Unavailable, did_you_mean
from atende_engine.core.types import Json
from atende_engine.routing.config import NO_INTENT, SURE_CONFIDENCE, folded
from atende_server.cli.client import Api
from atende_server.cli.labelled import Labelled, read_labelled
from atende_server.cli.terminal import Terminal, one_line

_ROUTERS = "/ai/routers"
_THRESHOLDS = (0.4, 0.5, 0.6, 0.7, SURE_CONFIDENCE, 0.9, 0.95)
_AT_ONCE = 4
_PAIRS_SHOWN = 10


class LabelledResult(NamedTuple):
    expected: str
    test: Json


def evaluate_router(name: str, file: Path, api: Api, terminal: Terminal) -> None:
    router = _router(name, api)
    messages = read_labelled(file, [member["intent_name"] for member in router["config"]["members"]])

    def attempt(message: Labelled) -> LabelledResult:
        body = {"text": message.text, "request_key": str(uuid4()), "include_local": True}
        return LabelledResult(message.intent, api.call("POST", f"{_ROUTERS}/{router['id']}/test", body))

    trials: list[LabelledResult] = []
    with terminal.progress("Classifying", then="Counting") as show, ThreadPoolExecutor(_AT_ONCE) as pool:
        for trial in pool.map(attempt, messages):
            trials.append(trial)
            show(len(trials) / len(messages))
    if answered := [trial for trial in trials if not _failure(trial)]:
        for line in report(answered, router["config"]["min_confidence"]):
            terminal.say(line)
    if failures := Counter(filter(None, map(_failure, trials))):
        causes = ", ".join(failures)
        raise Unavailable(f"{failures.total()} of {len(trials)} classifications failed ({causes}), and are not counted")


def report(trials: Sequence[LabelledResult], min_confidence: float) -> Iterator[str]:
    def right(among: Sequence[LabelledResult], threshold: float = min_confidence) -> str:
        return _share(sum(_accepted(trial.test, threshold) == trial.expected for trial in among), len(among))

    yield f"Accuracy at min_confidence {min_confidence:g}: {right(trials)}"
    yield f"  in scope, routed right: {right([trial for trial in trials if trial.expected != NO_INTENT])}"
    yield f"  out of scope, rejected: {right([trial for trial in trials if trial.expected == NO_INTENT])}"

    pairs = ((trial.expected, _accepted(trial.test, min_confidence)) for trial in trials)
    if confused := Counter(pair for pair in pairs if pair[0] != pair[1]):
        yield "\nMost confused (expected -> got)"
        for (expected, got), count in confused.most_common(_PAIRS_SHOWN):
            yield f"{count:>6}  {one_line(expected)} -> {one_line(got)}"

    yield f"\n{'min_confidence':<16}{'accuracy':<20}{'local_first settles':<22}its precision"
    for threshold in sorted({*_THRESHOLDS, min_confidence}):
        settled = [trial for trial in trials if trial.test["local"]["confidence"] >= max(SURE_CONFIDENCE, threshold)]
        precision = _share(sum(trial.test["local"]["intent_name"] == trial.expected for trial in settled), len(settled))
        yield f"{threshold:<16g}{right(trials, threshold):<20}{_share(len(settled), len(trials)):<22}{precision}"


def _router(name: str, api: Api) -> Json:
    routers = list(api.listed(_ROUTERS))
    named = [router for router in routers if folded(name) in (router["id"], folded(router["config"]["name"]))]
    if not named:
        raise NotFound(f"no such router{did_you_mean(name, [router['config']['name'] for router in routers])}")
    if len(named) > 1:
        raise Invalid(f"several routers have that name; give an id: {', '.join(router['id'] for router in named)}")
    return named[0]


def _failure(trial: LabelledResult) -> str | None:
    code: str | None = trial.test["error_code"] or trial.test["local"]["error_code"]
    return code


def _accepted(test: Json, threshold: float) -> str:
    return str(test["intent_name"]) if test["intent_name"] and test["confidence"] >= threshold else NO_INTENT


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part}/{whole})" if whole else "-"
