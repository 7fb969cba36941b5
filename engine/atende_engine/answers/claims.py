"""Reads where an answer says that something was done, or is being done."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from atende_engine.answers.clauses import Clause, clauses, plain, waits_for_reply
from atende_engine.answers.vocabulary import TABLES, either, pattern

Voice = Literal["new", "own", "state", "future"]
"""`new`: "Pronto, cancelei", "Agendado!". `own`: "Cancelei". `state`: "Foi cancelado". `future`: "Será cancelado"."""


class Claim(NamedTuple):
    deed: str
    """A table's name under `deeds` in words.toml."""
    voice: Voice
    about: str
    """The words around the verb."""
    sentence: str


def _verbs() -> dict[str, tuple[str, str]]:
    """Each form of each verb, with its deed and its tense."""
    endings = {
        "past": "ei",
        "plural": "amos",
        "reflexive": "ou aron",
        "participle": "ado ada ados adas",
        "plain": "ar arlo arla arle",
        "ongoing": "ando",
    }
    verbs = {}
    for deed, table in TABLES["deeds"].items():
        for verb in table["verbs"].split():
            stem = verb[:-2]
            for tense, listed in endings.items():
                for ending in listed.split():
                    if verb.endswith("ar"):
                        spelled = re.sub("g$", "gu", re.sub("c$", "qu", stem)) if ending == "ei" else stem
                        verbs[spelled + ending] = verbs[re.sub("z$", "c", spelled) + ending] = deed, tense
                    else:
                        regular = verb[-2:] + ending[2:] if tense == "plain" else "i" + ending[1:]
                        verbs[stem + ("i" if ending == "ei" else regular)] = deed, tense
        for verb in table["english"].split():
            stem = verb.removesuffix("e")
            for spelled in (stem, stem + stem[-1]):
                verbs |= {spelled + "ed": (deed, "participle"), spelled + "ing": (deed, "ongoing")}
            verbs[verb] = deed, "plain"
        for tense in ("past", "participle"):
            verbs |= dict.fromkeys(table.get(tense, "").split(), (deed, tense))
    return verbs


_VERBS = _verbs()
_WORD = re.compile(r"[a-z]+")
_ONLY_DONE = pattern(r"\W*(?:<ready>\W*)+")
_FRESH = pattern(r"^\W*<ready>\b|\b<just_now>\b")
_NOW = pattern(r"\b<now>\b")
_ALREADY = pattern(r"\b(?:ja|ya|already|sim|yes)\b")
_THEIRS = pattern(r"\b(?:<your>|<matter>s?)\b|\d{3}|^\W*(?:\w+ ?)?$")
_WE = re.compile(r"vamos|iremos|we\b")
_PAST = re.compile(r"foi|foram|fue|was|were|ha[sn]? |have")
_IMPERSONAL = pattern(r"\b<impersonal>")
_THEN_DENIED = re.compile(r" (?:e|y|and) (?:\S+ ){0,3}(?:nao|not|no (?:se|fue|pudo)|\w+n't)\b.*")
_FIGURATIVE = pattern(r"\w+ (?:\w+ ){0,2}?<figurative>\b")
_LEADS: dict[str, re.Pattern[str]] = {
    name: pattern(rf"(?:{lead})(?:<adverb> ){{0,2}}(?:te |lhe |o |a )?$")
    for name, lead in {
        "own": r"\b(?:<i_have>) ",
        "just": r"\b(?:acab(?:ei|o|amos) de|consegui|(?:i|we) (?:was able|were able|managed) to) ",
        "passive": r"(?:\b<was>|'s|'re) (?:<adverb> )?(?:been |sido |being |sendo |siendo )?",
        "future": r"\b<will_be> ",
        "promise": r"\b(?:<about_to>) (?:<adverb> )?(?:go ahead and |proceed to )?",
        "reflexive": r"\bse (?:le |te )?",
        "joined": r"\b(?:and|y|e) ",
    }.items()
}
_HEADLINE = pattern(
    r"\W*(?:<ready> )?(?:tudo |todo |all |successfully |(?P<what>(?:<your> )?<matter>s? (?:\S*\d\S* |de \w+ )?))?"
)
_HEADLINE_END = pattern(r"\W*$| (?:com sucesso|con exito|successfully|para|pra|for|e|y|and)\b")
_NOUNS = {
    deed: pattern(rf"\b{either(table['nouns'])}\b") for deed, table in TABLES["deeds"].items() if "nouns" in table
}


def claims(message: str) -> Iterator[Claim]:
    text = plain(message)
    if _ONLY_DONE.fullmatch(text[:80]):
        yield Claim("do", "new", "", text)
    if _VERBS.keys().isdisjoint(_WORD.findall(text)):
        return
    waits = waits_for_reply(text)
    for clause in clauses(text):
        verbs = [word for word in _WORD.finditer(clause.text) if word[0] in _VERBS]
        voiced: list[tuple[re.Match[str], Voice, int]] = []
        for verb in verbs:
            if found := _voice(clause, verb, waits, voiced[-1][1] if voiced else None):
                voiced.append((verb, *found))
        for at, (verb, voice, start) in enumerate(voiced):
            end = voiced[at + 1][2] if at + 1 < len(voiced) else len(clause.text)
            about = _THEN_DENIED.sub("", clause.text[start if at else 0 : end])
            deed = _VERBS[verb[0]][0]
            if deed in ("do", "confirm", "record"):
                # "Fiz o cancelamento" is a cancellation.
                named = [(found.start(), name) for name, nouns in _NOUNS.items() if (found := nouns.search(about))]
                deed = min(named)[1] if named else deed
            if not (deed == "book" and voice == "state" and _IMPERSONAL.search(about)):
                yield Claim(deed, voice, about, clause.sentence)


def _voice(clause: Clause, verb: re.Match[str], waits: bool, previous: Voice | None) -> tuple[Voice, int] | None:
    """How the verb is claimed, and where its phrase starts; None if it claims nothing."""
    (deed, tense), text, at = _VERBS[verb[0]], clause.text, verb.start()
    fresh = bool(_FRESH.search(clause.sentence))
    own: Voice = "new" if fresh else "own"

    def after(lead: str) -> int | None:
        found = _LEADS[lead].search(text, max(0, at - 60), at)
        return found.start() if found else None

    voice: Voice
    if tense == "past" or (tense == "plural" and (fresh or _ALREADY.search(text, 0, at))):
        voice, start = own, at
    elif tense == "participle" and (found := after("own")) is not None:
        voice, start = own, found
    elif tense == "plain" and (found := after("just")) is not None:
        voice, start = "new", found
    elif tense in ("plain", "ongoing") and (found := after("promise")) is not None:
        if clause.conditional or deed == "confirm" or (waits and tense == "plain" and not _NOW.search(text)):
            return None
        # "We will send you a receipt" is the business's way, and not this answer's doing.
        voice, start = "future" if _WE.match(text, found) and not _NOW.search(text) else "new", found
    elif tense == "participle" and (found := after("future")) is not None and not clause.conditional:
        voice, start = "future", found
    elif (
        tense in ("participle", "reflexive")
        and (found := after("passive" if tense == "participle" else tense)) is not None
    ):
        habit = text.startswith(("is ", "are "), found) and deed not in ("book", "cancel", "confirm") and not fresh
        subject = _THEIRS.search(text[:found]) or tense == "reflexive"
        if not subject or habit or (clause.conditional and not fresh and not _PAST.match(text, found)):
            return None
        voice, start = own if _FRESH.match(clause.sentence) else "state", found
    elif tense == "participle" and previous and (found := after("joined")) is not None:
        voice, start = previous, found
    elif (
        tense == "participle"
        and (headline := _HEADLINE.fullmatch(re.split(" (?:e|y|and) ", text[:at])[-1] if previous else text[:at]))
        and _HEADLINE_END.match(text, verb.end())
    ):
        # After a label, as in "Status: cancelado", the word describes a record.
        opens = clause.sentence.lstrip("¡ ").startswith(text) or fresh
        if not opens or clause.conditional or f"{text}:" in clause.sentence:
            return None
        voice, start = "state" if headline["what"] and not fresh and "!" not in text else "new", at
    else:
        return None
    return None if clause.denies(start) or _FIGURATIVE.match(text, at) else (voice, start)
