"""Finds where an answer claims a deed that no effect did and no record shows."""

import json
import re
from collections.abc import Sequence
from functools import cached_property

from atende_engine.answers.claims import Claim, claims
from atende_engine.answers.evidence import Evidence
from atende_engine.answers.vocabulary import TABLES, either, folded, pattern

MAX_CLAIMS = 40
"""How many different claims of one answer are checked."""

_DEEDS = TABLES["deeds"]
_SIGNS = {deed: re.compile(rf"(?<![a-z]){either(table['signs'])}") for deed, table in _DEEDS.items()}
_STATES = {deed: re.compile(rf"(?<![a-z]){either(table['states'])}") for deed, table in _DEEDS.items()}
_FIELDS = {field: re.compile(rf"(?<![a-z]){either(words)}(?![a-z])") for field, words in TABLES["fields"].items()}
_OWN_ACTIONS = {
    "updateticket": {"change", "record"},
    "captureconversationdatatoform": {"change", "record"},
    "followupnotify": {"send", "record"},
    "sendemail": {"send"},
}
_OPERATIONS = {"create": {"record"}, "update": {"change", "record"}, "delete": {"delete", "cancel"}}
_OPERATION = re.compile(r'"operation": ?"(\w+)"')
_CODE = re.compile(r"(?<![\d$.,/:])(?<!\$ )\d{3,}(?![\d/:]|[.,]\d|[a-z])")
_HOUR = re.compile(r"\b(\d\d?)(?:h|:\d\d)")
_MOMENT = pattern(r'"(?!<stamp>)\w+": ?"[^"]{0,20}?(?:\d-\d\d-\d\d|\d/\d\d|\d:\d\d|\dh)')
_STAMP = pattern("<stamp>")
_PERMISSION = pattern("<permission>")
_BOOKING = pattern(r"<booking>")
_FREE_SLOTS = pattern(r"<free_slots>")
_SHORT_VALUE = re.compile(r'"(\w{1,40})": ?(?:"([^"]{1,40})"|true|[1-9\[{])')
_STATUS = re.compile(r"status|situac|estado|state")
_CHANGED_FIELDS = pattern(
    r"\b(?:<your>|o|the|el) (?:\w+ )??(?:nome|nombre|name|telefon\w|phone|e-?mail|endereco|address|direccion)"
)
_ANOTHER_PART = re.compile(
    r" (?:para|pra|to|for|com|with|no|na|em|in|on|con|en|(?:e|and|y) (?!seu|sua|o |your|su |tu ))"
)


class _Effect:
    def __init__(self, line: str) -> None:
        action, _, rest = line.partition(" ")
        self.line = folded(line)
        self.action = action.lower()
        self.name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", action.rpartition(".")[2]).lower()
        self.request = folded(rest[: _end_of_params(rest)])

    @cached_property
    def deeds(self) -> set[str]:
        """All that it can fairly be said to do."""
        deeds = set(_OWN_ACTIONS.get(self.action, ()))
        if self.action == "formflowcrud" and (operation := _OPERATION.search(self.request)):
            deeds = set(_OPERATIONS.get(operation[1], ()))
        elif not deeds:
            deeds = {deed for deed, signs in _SIGNS.items() if signs.search(self.name)} - {"do"}
            if not deeds:
                return set(_DEEDS)
            if deeds & {"cancel", "delete"}:
                deeds -= {"book", "pay"}
        if deeds & {"change", "record"} or self.action == "followupnotify":
            states = _states(self.request)
            deeds |= {deed for deed, signs in _STATES.items() if signs.search(states)}
            if "cancel" not in deeds and (_MOMENT.search(self.request) or _BOOKING.search(self.name + self.request)):
                deeds.add("book")
        if self.action == "followupnotify":
            deeds |= {"book"} if "cancel" not in deeds else set()
        return deeds.union({"do"}, *(_DEEDS[deed].get("implies", "").split() for deed in deeds))

    @cached_property
    def marks(self) -> set[str]:
        return _marks(f"{self.name} {self.request}")


class _Facts:
    def __init__(self, evidence: Evidence) -> None:
        self.done = [_Effect(line) for line in evidence.done]
        self.earlier = [_Effect(line) for line in evidence.done_earlier]
        self.failed = [_Effect(line) for line in evidence.failed]
        self._results = evidence.results

    @cached_property
    def records(self) -> list[str]:
        return [folded(line) for line in self._results] + [effect.line for effect in self.done + self.earlier]

    def bear_out(self, claim: Claim) -> bool:
        done, failed = _doing(claim, self.done), _doing(claim, self.failed)
        if done:
            # Of two effects of a kind, the claim may be of the one that failed.
            only_failed = set[str]().union(*(effect.marks for effect in failed))
            only_failed.difference_update(*(effect.marks for effect in done))
            return only_failed.isdisjoint(_marks(claim.about)) and _covers_fields(claim, done)
        if claim.voice == "future":
            return not failed
        if claim.voice == "new" or (claim.voice == "own" and failed):
            return False
        if failed:
            return self._is_despite(claim, failed)
        if (earlier := _doing(claim, self.earlier)) and _covers_fields(claim, earlier) and _names(claim, earlier):
            return True
        return claim.voice == "state" and self._is_on_record(claim)

    def _is_despite(self, claim: Claim, failed: Sequence[_Effect]) -> bool:
        """A state told after a like effect failed: "it was already cancelled", or "the other booking stands"."""
        if re.search(r"\b(?:ja|ya|already|continua|sigue|still|remains)\b", claim.about):
            said = any(
                _STATES[claim.deed].search(effect.line[len(effect.action) + len(effect.request) :]) for effect in failed
            )
            return said or self._is_on_record(claim)
        marks = _marks(claim.about)
        return bool(marks) and all(marks.isdisjoint(effect.marks) for effect in failed) and self._is_on_record(claim)

    def _is_on_record(self, claim: Claim) -> bool:
        records = _about(_CODE.findall(claim.about), self.records)
        if claim.deed == "send" and _FIELDS["email"].search(claim.about):
            records = [record for record in records if "mail" in record.partition(" ")[0]]
        return any(_shows(record, claim.deed) for record in records)


def false_deeds(message: str, evidence: Evidence) -> list[str]:
    claimed = list(dict.fromkeys(claims(message)))[:MAX_CLAIMS]
    if not claimed:
        return []
    facts = _Facts(evidence)
    return [claim.sentence for claim in claimed if not facts.bear_out(claim)]


def _end_of_params(text: str) -> int:
    try:
        return json.JSONDecoder().raw_decode(text, text.index("{"))[1]
    except (ValueError, RecursionError):
        return len(text)


def _doing(claim: Claim, effects: Sequence[_Effect]) -> list[_Effect]:
    return [effect for effect in effects if claim.deed in effect.deeds]


def _fields(text: str) -> set[str]:
    return {field for field, words in _FIELDS.items() if words.search(text)}


def _hours(text: str) -> set[str]:
    return {f"{int(hour) % 12}h" for hour in _HOUR.findall(re.sub(r"(?<=\d)t(?=\d)", " ", text))}


def _marks(text: str) -> set[str]:
    """What tells one deed from another of its kind."""
    return {*_CODE.findall(text), *_hours(text), *_fields(text)}


def _covers_fields(claim: Claim, effects: Sequence[_Effect]) -> bool:
    """Whether each of the person's details that is said to have changed is in one of the effects."""
    if claim.deed != "change":
        return True
    named = _fields(" ".join(_CHANGED_FIELDS.findall(_ANOTHER_PART.split(claim.about)[0])))
    written = set[str]().union(*(_fields(effect.line) for effect in effects))
    return named <= written or not written


def _names(claim: Claim, effects: Sequence[_Effect]) -> bool:
    """Whether the codes and hours in the claim are those of the effects, where these have any."""
    lines = " ".join(effect.line for effect in effects)
    hours = _hours(lines) if not re.search(r':\d\d(?:z|\+00:00)"', lines) else set()
    return all(code in lines for code in _CODE.findall(claim.about)) and (not hours or _hours(claim.about) <= hours)


def _about(codes: Sequence[str], records: list[str]) -> list[str]:
    """The records with one of the codes, if there are any; of a list, only those rows."""
    found = []
    for record in records:
        if any(code in record for code in codes):
            rows = [row for row in re.findall(r"\{[^{}]*\}", record) if any(code in row for code in codes)]
            found += [f"{record.partition(' ')[0]} {row}" for row in rows if _STATUS.search(row)] or [record]
    return found or records


def _states(record: str) -> str:
    """A record's short values, and the names of its fields that are set. Longer ones are prose, such as a policy."""
    return " ".join(
        f"{'' if _STAMP.match(key) else key} {value}"
        for key, value in _SHORT_VALUE.findall(record)
        if not _PERMISSION.search(key) and not value.startswith(("nao ", "not ", "no ")) and value not in ("nao", "no")
    )


def _shows(record: str, deed: str) -> bool:
    states = _states(record)
    if deed in ("book", "confirm") and not _STATES["book"].search(states):
        cancelled = len(_STATES["cancel"].findall(states))
        moments = len(_MOMENT.findall(record))
        free = _FREE_SLOTS.search(f"{record.partition(' ')[0]} {states}")
        if not free and (moments > 2 * cancelled or (_BOOKING.search(record) and states and not cancelled)):
            return True
    return bool(_STATES[deed].search(states))
