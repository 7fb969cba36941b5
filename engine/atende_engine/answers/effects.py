"""Reads what an effect did, or was meant to do, from its line of the evidence."""

import json
import re
from typing import NamedTuple

from atende_engine.answers.states import is_about_a_booking, states_of
from atende_engine.answers.vocabulary import TABLES, either, folded

_DEEDS = TABLES["deeds"]
_SIGNS = {deed: re.compile(rf"(?<![a-z]){either(row['signs'])}") for deed, row in _DEEDS.items() if "signs" in row}
_OWN_ACTIONS = {
    "updateTicket": {"change"},
    "captureConversationDataToForm": {"change"},
    "followupNotify": {"send", "book"},
    "sendEmail": {"send"},
}
_OPERATIONS = {"create": {"record"}, "update": {"change"}, "delete": {"delete"}}
_OPERATION = re.compile(r'"operation": ?"(\w+)"')


class Effect(NamedTuple):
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


def read_effect(line: str) -> Effect:
    action, _, rest = line.partition(" ")
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", action.rpartition(".")[2]).lower()
    end = _end_of_params(rest)
    request = f"{name} {folded(rest[:end])}"
    return Effect(action, request, folded(rest[end:]), _deeds(action, name, request))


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
