"""Finds where an answer claims a deed that no effect did and no record shows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property

from atende_engine.answers.claims import VERBS, Claim, claims_and_notes
from atende_engine.answers.evidence import Evidence
from atende_engine.answers.facts import STATES, Deed, read_effect, shows, with_codes
from atende_engine.answers.vocabulary import TABLES, either, folded, pattern

MAX_CLAIMS = 20
"""How many different claims of one answer are checked."""
LONGEST_QUESTION = 2000

_DETAILS = {name: re.compile(rf"(?<![a-z]){either(words)}(?![a-z])") for name, words in TABLES["details"].items()}
_SUBJECTS = {name: re.compile(either(words)) for name, words in TABLES["subjects"].items()}
_CODE = re.compile(r"(?<![\d$.,/:])(?<!\$ )(?!20[2-4]\d\b)\d{3,}+(?![/:a-z-]|[.,]\d)")
_HOUR = re.compile(r"(?<![\d:])(?<!:00[+-])(\d\d?)(?:h|:\d\d| ?[ap]m)")
_IN_UTC = re.compile(r'\d(?:z|\+00:00)"')
_STILL = re.compile(r"\b(?:ja|ya|already|continua|permanece|sigue|still|remains)\b")
_IS_OPEN = re.compile(r"\b(?:est[ae]|continu|s[ei]gu|fic|permanec)\w* (?:\w+ )?abi?ert")
_NAMES_A_DEED = re.compile(rf"\b(?:{'|'.join(sorted({verb[:5] for verb in VERBS}))})")
_SEVERAL = re.compile(r"\b(?:tod[oa]s|amb[oa]s|dois|duas|los dos|both|all(?! set| done))\b")
_ALL = re.compile(rf"{_SEVERAL.pattern}|\b(?:tudo|tod[oa]|all|everything)\b")
_BEYOND_THE_OBJECT = pattern(
    r" (?:para|pra|to|for|com|with|n[oa]|e[mn]|[io]n|con) | (?:e|and|y) (?!<your> |[oa] |the )"
)
_OF_A_REQUEST = re.compile(r"\b(?:retir|withdr|solicitac|solicitud|request|pedido de (?:reembolso|estorno|devolucao))")
_FOLLOWUP_ACTIONS = ("followupNotify ", "cancelFollowup ")
_REMINDER = r"(?:lembr|recorda|remind|avis|alert|notifica|follow)"
_OBJECT = re.compile(
    rf"{_REMINDER}|(?:{'|'.join(each.pattern for name, each in _SUBJECTS.items() if name != 'message')}"
    rf"|visit|exame|vacina|cirurgia)\w{{0,20}}+(?P<other>(?! (?:(?:d[eo]l?|of) (?:\w+ )?)?{_REMINDER}))"
)
_AND_MORE = re.compile(r" (?:e|y|and) (?:tambem |tambien )?(?:(?:[oa]|el|la|the|seu|sua|su|tu|your) ){1,2}")


def false_deeds(message: str, evidence: Evidence) -> list[str]:
    claimed = list(dict.fromkeys(claims_and_notes(message)))[:MAX_CLAIMS]
    if not claimed:
        return []
    facts, others = _Facts(evidence), _Facts(_without_followups(evidence))
    return [claim.sentence for claim in claimed if not (others if _is_of_no_reminder(claim) else facts).bear_out(claim)]


def _is_of_no_reminder(claim: Claim) -> bool:
    """As "cancelei a consulta" is, and "cancelei o lembrete da consulta" is not."""
    if claim.deed not in ("book", "confirm", "cancel", "delete"):
        return False
    objects = (_OBJECT.search(each) for each in _AND_MORE.split(claim.about))
    return any(found and found["other"] is not None for found in objects)


def _without_followups(evidence: Evidence) -> Evidence:
    def kept(lines: Sequence[str]) -> list[str]:
        return [line for line in lines if not line.startswith(_FOLLOWUP_ACTIONS)]

    return replace(evidence, done=kept(evidence.done), done_earlier=kept(evidence.done_earlier))


class _Facts:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._done = [read_effect(line) for line in evidence.done]
        self._failed = [read_effect(line) for line in evidence.failed]
        self._shows = cache(shows)

    @cached_property
    def _earlier(self) -> list[Deed]:
        return [read_effect(line) for line in self._evidence.done_earlier]

    @cached_property
    def _records(self) -> list[str]:
        return [folded(line) for line in self._evidence.results] + [each.line for each in self._done + self._earlier]

    def _was_only_asked_to_look(self) -> bool:
        """Then a bare "Pronto!" is of the looking."""
        evidence = self._evidence
        questions = [text for text in evidence.texts if "?" in text and len(text) < LONGEST_QUESTION]
        talk = folded(" ".join([*(words.text for words in evidence.said[-3:]), *questions]))
        return bool(evidence.results and evidence.said) and not _NAMES_A_DEED.search(talk)

    def bear_out(self, claim: Claim) -> bool:
        done, failed = _doing(claim, self._done), _doing(claim, self._failed)
        if done and _is_of_the_failed(claim, done, failed):
            return False
        if done and _fits(claim, done):
            return True
        if claim.deed == "do" and not self._failed and self._was_only_asked_to_look():
            return True
        if claim.voice == "future" or claim.deed == "note":
            return not failed
        if claim.voice == "new":  # A summing up may join what was done now to what was done before.
            return bool(done) and _fits(claim, done + _doing(claim, self._earlier))
        if failed:
            return claim.voice == "state" and self._stands_despite(claim, failed)
        if self._evidence.awaits_approval and claim.deed in ("cancel", "delete") and _OF_A_REQUEST.search(claim.about):
            return False  # It still waits, whatever was withdrawn or changed before.
        if (earlier := _doing(claim, self._earlier)) and _fits(claim, earlier):
            return _has_its_hours(claim, [effect.line for effect in earlier])
        if claim.voice == "state" and claim.deed not in ("record", "do") and self._is_in_an_error(claim):
            return True
        return claim.voice == "state" and self._is_on_record(claim)

    def _stands_despite(self, claim: Claim, failed: Sequence[Deed]) -> bool:
        """A state told after a like effect failed: "it was already cancelled", or "your other booking stands"."""
        if any(_STILL.search(effect.outcome) and STATES[claim.deed].search(effect.outcome) for effect in failed):
            return bool(_STILL.search(claim.about))
        marks, of_failed = _marks([claim.about]), _marks(effect.request for effect in failed)
        another = marks.isdisjoint(of_failed) if marks else False
        return (another or bool(_STILL.search(claim.about))) and self._is_on_record(claim)

    def _is_in_an_error(self, claim: Claim) -> bool:
        errors = [*(effect.outcome for effect in self._failed), *map(folded, self._evidence.errors)]
        return any(STATES[claim.deed].search(error) for error in errors)

    def _is_on_record(self, claim: Claim) -> bool:
        records = with_codes(_CODE.findall(claim.about), self._records)
        if claim.deed in ("record", "do") or (claim.deed == "send" and _SUBJECTS["message"].search(claim.about)):
            # Any record was made at some time, so it must be one of the thing that the claim names.
            subjects = [subject for subject in _SUBJECTS.values() if subject.search(claim.about)]
            if not subjects and _IS_OPEN.search(claim.about):
                return True
            records = [record for record in records if any(subject.search(record) for subject in subjects)]
        deed = "book" if claim.deed == "confirm" and _SUBJECTS["booking"].search(claim.about) else claim.deed
        showing = (record for record in records if self._shows(record, deed))
        return any(_has_its_hours(claim, [record]) for record in showing)


def _doing(claim: Claim, effects: Sequence[Deed]) -> list[Deed]:
    return [effect for effect in effects if claim.deed in effect.deeds]


def _is_of_the_failed(claim: Claim, done: Sequence[Deed], failed: Sequence[Deed]) -> bool:
    """Of two effects of a kind, whether the claim takes in the one that failed."""
    only_failed = _marks(effect.request for effect in failed) - _marks(effect.request for effect in done)
    retried = not only_failed and {effect.action for effect in failed} <= {effect.action for effect in done}
    if _SEVERAL.search(claim.about):  # Then a step with other params is likelier another of them than a second try.
        tried = {effect.params for effect in done}
        retried = retried and all(each.params in tried or _CODE.search(each.params) for each in failed)
    return not retried and bool(_ALL.search(claim.about) or only_failed & _marks([claim.about]))


def _fits(claim: Claim, effects: Sequence[Deed]) -> bool:
    """False if the effects are plainly of another order, or of other details of the person, than the claim names."""
    lines = " ".join(effect.line for effect in effects)
    codes = _CODE.findall(claim.about)
    sizes = {len(code) for effect in effects for code in _CODE.findall(effect.request)}
    if not any(code in lines for code in codes) and any(len(code) in sizes for code in codes):
        return False
    written = _details(lines) if claim.deed == "change" else set()
    return not written or _details(_BEYOND_THE_OBJECT.split(claim.about)[0]) <= written


def _has_its_hours(claim: Claim, lines: Sequence[str]) -> bool:
    if claim.deed != "book" or not (claimed := _hours(claim.about)) or any(map(_IN_UTC.search, lines)):
        return True
    hours = _hours(" ".join(lines))
    return not hours or not claimed.isdisjoint(hours)


def _details(text: str) -> set[str]:
    return {name for name, words in _DETAILS.items() if words.search(text)}


def _hours(text: str) -> set[str]:
    return {f"{int(hour) % 12}h" for hour in _HOUR.findall(text)}


def _marks(texts: Iterable[str]) -> set[str]:
    """What tells one deed from another of its kind."""
    text = " ".join(texts)
    return {*_CODE.findall(text), *_hours(text), *_details(text)}
