"""Reads the evidence for what its effects did, and what state its records are in."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from atende_engine.answers.vocabulary import TABLES, either, folded, pattern

STATES = {deed: re.compile(rf"(?<![a-z]){either(table['states'])}") for deed, table in TABLES["deeds"].items()}

_SET_FIELD = re.compile(r'"(\w{1,40})": ?(?:"([^"]{1,40})"|true|[1-9{]|\[(?!\]))')
_STAMP = pattern("<stamp>")
_NO_STATE = pattern("<no_state>")
_DENIED = re.compile(r"(?:nao|not?)\b")
_STATUS = re.compile(r"status|situac|estado|state")
_MOMENT = pattern(r'"(?!<stamp>)\w+": ?"[^"]{0,20}?(?:\d-\d\d-\d\d|\d/\d\d|\d:\d\d|\dh)')
_BOOKING = pattern("<booking>")
_ORDER = re.compile(either(TABLES["subjects"]["order"]))
_FREE_SLOTS = pattern(r'^\S*<free_slots>|"\w{0,20}<free_slots>\w{0,20}"(?!: ?false)')

_DEEDS = TABLES["deeds"]
_SIGNS = {deed: re.compile(rf"(?<![a-z]){either(row['signs'])}") for deed, row in _DEEDS.items() if "signs" in row}
_OWN_ACTIONS = {
    "updateTicket": {"change"},
    "captureConversationDataToForm": {"change"},
    "followupNotify": {"send", "book"},
    "cancelFollowup": {"cancel", "delete"},
    "withdrawRequest": {"cancel", "delete"},
    "sendEmail": {"send"},
}
_OPERATIONS = {"create": {"record"}, "update": {"change"}, "delete": {"delete"}}
_OPERATION = re.compile(r'"operation": ?"(\w+)"')


def states_of(record: str) -> set[str]:
    """The deeds that its short values and the names of its set fields tell of. Long values are prose, as a policy."""
    told = " ".join(
        f"{'' if _STAMP.match(key) else key} {value}"
        for key, value in set(_SET_FIELD.findall(record))
        if not _NO_STATE.search(key) and not _DENIED.match(value)
    )
    return {deed for deed, state in STATES.items() if state.search(told)}


def is_about_a_booking(record: str) -> bool:
    return bool(_MOMENT.search(record) or _BOOKING.search(record))


def shows(record: str, deed: str) -> bool:
    if deed == "book" and _FREE_SLOTS.search(record):
        return False
    states = states_of(record)
    if deed in states or deed not in ("book", "confirm"):
        return deed in states
    if _ORDER.search(record) and not _BOOKING.search(record):
        return False
    # A booking often has no status: that it exists is enough.
    if "cancel" in states:
        rows = [row for row in _rows(record) if _STATUS.search(row)]
        return any(_MOMENT.search(row) and "cancel" not in states_of(row) for row in rows)
    booking = _MOMENT.search(record) or (_BOOKING.search(record) and "[]" not in record and "record" in states)
    return bool(booking) and not _FREE_SLOTS.search(record)


def with_codes(codes: Sequence[str], records: list[str]) -> list[str]:
    """The records with one of the codes, if there are any; of a list, only those rows."""
    found = []
    for record in records:
        if any(code in record for code in codes):
            rows = [row for row in _rows(record) if any(code in row for code in codes) and _STATUS.search(row)]
            found += [f"{record.partition(' ')[0]} {row}" for row in rows] or [record]
    return found or records


def _rows(record: str) -> list[str]:
    return re.findall(r"\{[^{}]*\}", record)


class Deed(NamedTuple):
    action: str
    request: str
    """Its name, summary and params, folded."""
    outcome: str
    """Its result or error, folded."""
    deeds: set[str]
    """All that it can fairly be said to do."""

    @property
    def line(self) -> str:
        return self.request + self.outcome

    @property
    def params(self) -> str:
        return self.request.partition("{")[2]


def read_effect(line: str) -> Deed:
    action, _, rest = line.partition(" ")
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", action.rpartition(".")[2]).lower()
    end = _end_of_params(rest)
    request = f"{name} {folded(rest[:end])}"
    return Deed(action, request, folded(rest[end:]), _deeds(action, name, request))


def _deeds(action: str, name: str, request: str) -> set[str]:
    if action == "formFlowCrud" and (operation := _OPERATION.search(request)):
        deeds = set(_OPERATIONS.get(operation[1], ()))
    else:
        deeds = set(_OWN_ACTIONS.get(action) or (deed for deed, signs in _SIGNS.items() if signs.search(name)))
    if not deeds:  # A tool whose name tells nothing may have done anything.
        return set(_DEEDS)
    if deeds & {"cancel", "delete"}:  # In "cancel_booking", the booking is only the object.
        deeds &= {"cancel", "delete", "refund"}
    elif deeds & {"change", "record"}:
        deeds |= states_of(request) | {"note"}
        if "cancel" not in deeds and is_about_a_booking(request):
            deeds.add("book")
    return deeds.union({"do", "apply"}, *(_DEEDS[deed].get("implies", "").split() for deed in deeds))


def _end_of_params(text: str) -> int:
    try:
        return json.JSONDecoder().raw_decode(text, text.index("{"))[1]
    except (ValueError, RecursionError):
        return len(text)
