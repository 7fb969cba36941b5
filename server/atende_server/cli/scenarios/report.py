"""What came of playing scenarios, for a person and for a CI service."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element, ElementTree, SubElement

from atende_server.cli.terminal import Terminal, plain

Status = Literal["passed", "failed", "mistake", "outage"]
"""An outage is a model that gave no answer, which says nothing of the agent."""

_LABELS = {"passed": "passed", "failed": "FAILED", "mistake": "MISTAKE", "outage": "MODEL UNAVAILABLE"}
_STYLES = {"passed": "green", "failed": "red", "mistake": "red", "outage": "yellow"}


@dataclass
class Outcome:
    """Of one play."""

    status: Status = "failed"
    faults: list[str] = field(default_factory=list)
    transcript: list[str] = field(default_factory=list)
    usage: Counter[str] = field(default_factory=Counter)
    seconds: float = 0

    def end(self, status: Status, *faults: str) -> None:
        self.status, self.faults = status, list(faults)

    @property
    def details(self) -> str:
        return "\n".join([*self.faults, *self.transcript])


Results = Mapping[str, Sequence[Outcome]]
"""Each scenario's plays, by its name."""


def all_passed(results: Results) -> bool:
    return all(_worst(plays).status == "passed" for plays in results.values())


def show_progress(terminal: Terminal, name: str, outcome: Outcome, done: int, total: int) -> None:
    terminal.note(f"[{done}/{total}] {name}: {_LABELS[outcome.status]} ({outcome.seconds:.1f} s)", "dim")


def show_results(terminal: Terminal, results: Results, repeat: int) -> None:
    for name, plays in results.items():
        worst, passes = _worst(plays), sum(play.status == "passed" for play in plays)
        share = f" ({passes} of {len(plays)} plays passed)" if len(plays) > 1 else ""
        terminal.say(f"{_LABELS[worst.status]} {name}{share}", _STYLES[worst.status])
        for play in {tuple(play.faults): play for play in plays if play.faults}.values():
            terminal.say("".join(f"    {line}\n" for line in play.details.splitlines()))
    terminal.say()
    for line in _summary(results, repeat):
        terminal.say(line)


def write_junit(file: Path, suite_name: str, results: Results) -> None:
    counts = Counter(_worst(plays).status for plays in results.values())
    totals = {"tests": len(results), "failures": counts["failed"], "errors": counts["mistake"] + counts["outage"]}
    root = Element("testsuites", {name: str(count) for name, count in totals.items()})
    suite = SubElement(root, "testsuite", root.attrib, name=_as_xml(suite_name))
    for name, plays in results.items():
        seconds, worst = f"{sum(play.seconds for play in plays):.3f}", _worst(plays)
        case = SubElement(suite, "testcase", name=_as_xml(name), classname=_as_xml(suite_name), time=seconds)
        if worst.status != "passed":
            tag = "failure" if worst.status == "failed" else "error"
            SubElement(case, tag, type=worst.status, message=_as_xml(worst.faults[0])).text = _as_xml(worst.details)
    file.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)


def _worst(plays: Sequence[Outcome]) -> Outcome:
    return min(plays, key=lambda play: ("mistake", "failed", "outage", "passed").index(play.status))


def _summary(results: Results, repeat: int) -> Iterator[str]:
    counts = Counter(_worst(plays).status for plays in results.values())
    others = {"failed": counts["failed"], "with a mistake": counts["mistake"]}
    others["not scored, since the model was unavailable"] = counts["outage"]
    passed = f"{counts['passed']} of {len(results)} passed{f' every time, in {repeat} plays each' * (repeat > 1)}"
    yield "; ".join([passed, *(f"{count} {what}" for what, count in others.items() if count)]) + "."
    usage = sum((play.usage for plays in results.values() for play in plays), Counter[str]())
    cost = f"US$ {usage['cost_usd']:.4f}"
    if unpriced := usage["unpriced_calls"]:
        cost = "cost unknown" if unpriced == usage["calls"] else f"{cost}, without {unpriced} calls of unknown cost"
    tokens = f"{usage['input_tokens']:,} tokens in and {usage['output_tokens']:,} out"
    yield f"{usage['calls']} model calls, {tokens}, {cost}."


def _as_xml(text: str) -> str:
    """XML has no way to write most control characters, or these two."""
    return plain(text).plain.replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
