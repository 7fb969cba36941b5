"""A stand-in model that repeats the marks in a request, so that a reply shows which messages it answers."""

import json
import re

from tests.standins.replies import answer, plan, small_talk

WRITE, HEARD, DONE = "anote", "Li", "Pronto:"


def mark(number: int) -> str:
    """A word of its own. It has no digits, which the engine would take for a date or an amount."""
    return "zq" + "".join("bcdfghjklm"[int(digit)] for digit in str(number))


def marks_in(text: str) -> list[str]:
    return re.findall(r"\bzq[b-m]+\b", text)


def echo(prompt: str) -> str:
    request, _, since = prompt.rpartition("Request: ")[2].partition("\n")
    marks = " ".join(marks_in(request))
    if WRITE not in request:
        return json.dumps(small_talk(f"{HEARD} {marks}."))
    if result := re.search(r"^\[(\d+)] Step \d+: ", since, re.MULTILINE):
        return json.dumps(answer(f"{DONE} {marks}.", [int(result[1])]))
    params = {"operation": "create", "collection": "tickets", "data": {"subject": marks}}
    return json.dumps(plan(("formFlowCrud", params)))
