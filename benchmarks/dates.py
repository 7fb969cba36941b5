"""The date resolver's score: `python -m benchmarks.dates FOLDER`, on its `dates.jsonl` and `dates-chat.jsonl`."""

import argparse
from collections import Counter
from datetime import date, datetime
from pathlib import Path

from pydantic import BaseModel

from atende_engine.core.language import Language
from atende_engine.dates.resolver import mentions


class Case(BaseModel):
    lang: Language
    text: str
    reference: datetime
    start: date | None
    end: date | None
    time: str | None


def verdict(case: Case) -> str:
    """Judges the first mention: its days, and its time where the case has one. A date where there is none is wrong."""
    found = mentions(case.text, case.reference, case.lang)
    if not found:
        return "no answer" if case.start else "right"
    first = found[0]
    return (
        "right" if (first.start, first.end) == (case.start, case.end) and case.time in (None, first.time) else "wrong"
    )


def read(file: Path) -> list[Case]:
    return [Case.model_validate_json(line) for line in file.read_text(encoding="utf-8").splitlines()]


def score(folder: Path) -> None:
    written, chat = read(folder / "dates.jsonl"), read(folder / "dates-chat.jsonl")
    sets = {language: [case for case in written if case.lang == language] for language in ("pt", "es", "en")}
    sets["chat, with a date"] = [case for case in chat if case.start]
    sets["chat, with none"] = [case for case in chat if not case.start]
    for name, cases in sets.items():
        counts = Counter(map(verdict, cases))
        figures = (
            f"{kind} {counts[kind]:>3} ({counts[kind] / len(cases):.1%})" for kind in ("right", "wrong", "no answer")
        )
        print(f"{name:<20}{'   '.join(figures)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    score(parser.parse_args().folder)
