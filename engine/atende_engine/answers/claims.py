"""Reads where an answer says that something was done, or is being done."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from atende_engine.answers.clauses import Clause, clauses, is_only, plain, waits_for_reply
from atende_engine.answers.vocabulary import TABLES, either, pattern

Tense = Literal["past", "plural", "reflexive", "participle", "plain", "ongoing"]

_ENDINGS: dict[Tense, tuple[str, str]] = {
    "past": ("ei", "i"),
    "plural": ("amos", "imos"),
    "reflexive": ("ou aron", "iou ieron"),
    "participle": ("ado ada ados adas", "ido ida idos idas"),
    "plain": ("ar arlo arla arle", "er ir erlo irlo"),
    "ongoing": ("ando", "endo indo iendo"),
}
"""For Portuguese and Spanish verbs in -ar, and for the others."""

Voice = Literal["new", "own", "state", "future"]
"""`new`: "Pronto, cancelei", "Agendado!". `own`: "Cancelei". `state`: "Foi cancelado". `future`: "Será cancelado"."""


def _romance(verb: str) -> Iterator[tuple[str, Tense]]:
    stem = verb[:-2]
    for tense, endings in _ENDINGS.items():
        for ending in endings[not verb.endswith("ar")].split():
            yield stem + ending * (2 if stem.endswith("u") and ending == "i" else 1), tense
    if verb.endswith(("car", "gar", "zar")):  # "Marquei", "paguei", "actualicé".
        yield re.sub(".$", lambda last: {"c": "qu", "g": "gu", "z": "c"}[last[0]], stem) + "ei", "past"


def _english(verb: str) -> Iterator[tuple[str, Tense]]:
    yield verb, "plain"
    stem = verb.removesuffix("e")
    for spelled in (stem, stem + stem[-1]):
        yield spelled + "ed", "participle"
        yield spelled + "ing", "ongoing"


def _forms(table: dict[str, str]) -> Iterator[tuple[str, Tense]]:
    for verb in table["verbs"].split():
        yield from _romance(verb)
    for verb in table["english"].split():
        yield from _english(verb)
    for tense in _ENDINGS:
        yield from ((irregular, tense) for irregular in table.get(tense, "").split())


VERBS: dict[str, tuple[str, Tense]] = {
    form: (deed, tense) for deed, table in TABLES["deeds"].items() for form, tense in _forms(table)
}
"""Each form, with its deed and its tense."""


class Claim(NamedTuple):
    deed: str
    """A table's name under `deeds` in words.toml."""
    voice: Voice
    about: str
    """The words around the verb."""
    sentence: str


class _VerbPhrase(NamedTuple):
    verb: str
    voice: Voice
    start: int


_WORD = re.compile(r"[a-z]+")
_LONGEST_LEAD = 60
_READY = re.compile(r"\W*(?:pronto|prontinho|listo)(?:, \w+)?(?:[.!]|[^\w?:]*$)")
_INTERJECTION = re.compile(r"[^\w:-]*(?:\w+(?: \w+)?, ){0,2}")
_CONFIRMS_A_MATTER = pattern(r"\W*$| (?:\w+ ){0,2}<matter>")
_FRESH = pattern(r"^\W*<ready>\b|\b<just_now>\b")
_NOW = pattern(r"\b<now>\b")
_ALREADY = pattern(r"\b(?:ja|ya|already|sim|yes)\b")
_THEIRS = pattern(r"\b(?:<your>|<matter>s?)\b|\d{3}|^\W*(?:\w+ ?)?$")
_WE = re.compile(r"vamos|iremos|we\b")
_PAST = re.compile(r"foi|foram|fue|was|were|ha[sn]? |have")
_IMPERSONAL = pattern(r"\b<impersonal>")
_THEN_DENIED = re.compile(r" (?:e|y|and) (?:\S+ ){0,3}(?:nao|not|no (?:se|fue|pudo)|\w+n't)\b.*")
_FIGURATIVE = {
    deed: re.compile(rf" (?:\w+ ){{0,2}}{either(table['figurative'])}\b")
    for deed, table in TABLES["deeds"].items()
    if "figurative" in table
}
_LEADS: dict[str, re.Pattern[str]] = {
    name: pattern(rf"(?:{lead})(?:<adverb> ){{0,2}}(?:te |lhe |o |a )?$")
    for name, lead in {
        "own": r"\b(?:<i_have>) ",
        "just": r"\b(?:acab(?:ei|o|amos) de|consegui|(?:i|we) (?:was able|were able|managed) to) ",
        "participle": r"(?:\b<was>|'s|'re) (?:<adverb> )?(?:been |sido |being |sendo |siendo )?",
        "future": r"\b<will_be> ",
        "promise": r"\b(?:<about_to>) (?:<adverb> )?(?:go ahead and |proceed to )?",
        "reflexive": r"\bse (?:le |te )?",
        "joined": r"\b(?:and|y|e) ",
    }.items()
}
_HEADLINE = pattern(
    r"\W*(?:<ready> )?(?:tudo |todo |all |successfully |(?P<what>(?:<your> )?<matter>s? (?:\S*\d\S* |de \w+ )?))?"
)
_HEADLINE_END = pattern(r"\W*$| (?:com sucesso|con exito|successfully|para|pra|for|com|con|with|e|y|and)\b")
_DESCRIBES = pattern(r"\W*<describing>")
_NOUNS = {
    deed: pattern(rf"\b{either(table['nouns'])}\b") for deed, table in TABLES["deeds"].items() if "nouns" in table
}
_IDIOMS = {
    deed: pattern(rf"\b{either(table['idioms'])}") for deed, table in TABLES["deeds"].items() if "idioms" in table
}
_ITEM = r"(?:(?:[oa]|el|la|the) )?(?:<matter> )?#?[a-z-]{0,4}\d{3,}"
_LISTED = pattern(rf"\d{{3,}}+(?:(?:,|,? e|,? y|,? and) {_ITEM})+(?=\W*$| <after_a_list>\b)")


def claims(message: str) -> Iterator[Claim]:
    return (claim for claim in claims_and_notes(message) if claim.deed != "note")


def claims_and_notes(message: str) -> Iterator[Claim]:
    """A note, as in "Anotado!", may only mean "I see", so it is false only beside a write that failed."""
    text = plain(message)
    if is_only(_READY, text):
        yield Claim("do", "new", "", text)
    waits = waits_for_reply(text)
    for clause in clauses(text):
        yield from _idioms(clause)
        phrases: list[_VerbPhrase] = []
        for verb in _WORD.finditer(clause.text):
            if verb[0] in VERBS and not _is_figurative(verb):
                phrase = _active(clause, verb) or _promise(clause, verb, waits) or _passive(clause, verb)
                phrase = phrase or _bare(clause, verb, phrases[-1].voice if phrases else None)
                if phrase and not clause.denies(phrase.start):
                    phrases.append(phrase)
        bounds = [0, *(phrase.start for phrase in phrases[1:]), len(clause.text)]
        for phrase, (start, end) in zip(phrases, pairwise(bounds), strict=False):
            about = _THEN_DENIED.sub("", clause.text[start:end])
            if not ((phrase.voice == "state" or VERBS[phrase.verb][1] == "plural") and _IMPERSONAL.search(about)):
                for each in _one_by_one(about):
                    yield Claim(_deed(VERBS[phrase.verb][0], about), phrase.voice, each, clause.sentence)


def _one_by_one(about: str) -> list[str]:
    """There are two claims in "cancelei os pedidos 1001 e 1002"."""
    listed = _LISTED.search(about)
    return [about.replace(listed[0], code) for code in re.findall(r"\d{3,}", listed[0])] if listed else [about]


def _idioms(clause: Clause) -> Iterator[Claim]:
    """As in "te esperamos quinta, às 14h", which has no verb of booking and may run on past its clause."""
    about = clause.text + ("" if "?" in clause.sentence else clause.sentence.partition(clause.text or ".")[2])
    for deed, idiom in _IDIOMS.items():
        found = None if clause.conditional else idiom.search(about)
        if found and found.start() < len(clause.text) and not clause.denies(found.start()):
            yield Claim(_deed(deed, found[0]), "own" if deed == "apply" else "state", about, clause.sentence)


def _deed(deed: str, about: str) -> str:
    """A vague verb takes its deed from a noun: "fiz o cancelamento" is a cancellation."""
    if deed not in ("do", "confirm", "record"):
        return deed
    named = [(found.start(), name) for name, nouns in _NOUNS.items() if (found := nouns.search(about))]
    return min(named)[1] if named else deed


def _is_figurative(verb: re.Match[str]) -> bool:
    words = _FIGURATIVE.get(VERBS[verb[0]][0])
    return bool(words and words.match(verb.string, verb.end()))


def _lead(name: str, verb: re.Match[str]) -> re.Match[str] | None:
    return _LEADS[name].search(verb.string, max(0, verb.start() - _LONGEST_LEAD), verb.start())


def _active(clause: Clause, verb: re.Match[str]) -> _VerbPhrase | None:
    """As in "cancelei", "I have cancelled" and "acabei de cancelar"."""
    deed, tense = VERBS[verb[0]]
    if deed == "confirm" and not _CONFIRMS_A_MATTER.match(clause.text, verb.end()):  # Otherwise it means "checked".
        return None
    fresh = _FRESH.search(clause.sentence)
    voice: Voice = "new" if fresh else "own"
    ours: Voice = "new" if fresh else "state"  # What "we" did, the business may have done, so a record can show it.
    if tense == "past":
        return _VerbPhrase(verb[0], voice, verb.start())
    # "Enviamos" is also the present tense.
    if tense == "plural" and (fresh or _ALREADY.search(clause.text, 0, verb.start())):
        return _VerbPhrase(verb[0], ours, verb.start())
    if tense == "participle" and (lead := _lead("own", verb)):
        return _VerbPhrase(verb[0], ours if lead[0].startswith(("we", "hemos")) else voice, lead.start())
    if tense == "plain" and (lead := _lead("just", verb)):
        return _VerbPhrase(verb[0], "new", lead.start())
    return None


def _promise(clause: Clause, verb: re.Match[str], waits: bool) -> _VerbPhrase | None:
    """As in "vou cancelar", "I am cancelling" and "será cancelado". Nothing runs after an answer to keep it."""
    deed, tense = VERBS[verb[0]]
    if clause.conditional or deed == "confirm":
        return None
    if tense == "participle" and (lead := _lead("future", verb)):
        return _VerbPhrase(verb[0], "future", lead.start())
    if tense not in ("plain", "ongoing") or not (lead := _lead("promise", verb)):
        return None
    if tense == "ongoing" or _NOW.search(clause.text):
        return _VerbPhrase(verb[0], "new", lead.start())
    # "We will send you a receipt" is the business's way, and not this answer's doing.
    return None if waits else _VerbPhrase(verb[0], "future" if _WE.match(lead[0]) else "new", lead.start())


def _passive(clause: Clause, verb: re.Match[str]) -> _VerbPhrase | None:
    """As in "foi cancelado", "está agendado" and "se canceló"."""
    deed, tense = VERBS[verb[0]]
    if tense not in ("participle", "reflexive") or not (lead := _lead(tense, verb)):
        return None
    if tense == "participle" and not _THEIRS.search(clause.text[: lead.start()]):
        return None
    habit = lead[0].startswith(("is ", "are ")) and deed not in ("book", "cancel", "confirm")
    if (habit or (clause.conditional and not _PAST.match(lead[0]))) and not _FRESH.search(clause.sentence):
        return None
    return _VerbPhrase(verb[0], "new" if _FRESH.match(clause.sentence) else "state", lead.start())


def _bare(clause: Clause, verb: re.Match[str], previous: Voice | None) -> _VerbPhrase | None:
    """As in "Agendado!" and "Pedido cancelado", or the second verb of "I have updated it and sent it"."""
    if VERBS[verb[0]][1] != "participle" or _DESCRIBES.match(clause.text):
        return None
    if previous and (lead := _lead("joined", verb)):
        return _VerbPhrase(verb[0], previous, lead.start())
    before = clause.text[: verb.start()]
    headline = _HEADLINE.fullmatch(re.split(" (?:e|y|and) ", before)[-1] if previous else before)
    if not headline or not _HEADLINE_END.match(clause.text, verb.end()) or clause.conditional:
        return None
    fresh = _FRESH.search(clause.sentence)
    # In a list or after a label, as in "Status: cancelado", the word describes a record.
    opening, _, rest = clause.sentence.partition(clause.text)
    closes = headline["what"] and opening.endswith(", ") and ":" not in opening and not rest
    if rest.startswith(":") or not (fresh or closes or _INTERJECTION.fullmatch(opening)):
        return None
    plainly_told = headline["what"] and not fresh and "!" not in clause.text
    return _VerbPhrase(verb[0], "state" if plainly_told else "new", verb.start())
