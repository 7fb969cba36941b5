"""A question without its greetings, and without what plainly tells who asked it."""

import re

from atende_engine.core.words import FUNCTION_WORDS, words

MAX_CHARACTERS = 250
GAP = "…"

_CLAUSE = re.compile(r".+?(?:[,;.!?]+(?:\s+|$)|\n+|$)")
_GREETING = (
    r"oi+e?|ol[aá]+|opa|e a[ií]|bom dia|boa (?:tarde|noite)|hola|buen[oa]s (?:d[ií]as|tardes|noches)|hi|hello|hey"
    r"|good (?:morning|afternoon|evening)|por (?:favor|gentileza)|please"
)
_OPENING = re.compile(rf"^(?:(?:{_GREETING})\b\W*)+", re.IGNORECASE)
_COURTESY = re.compile(
    r"\W*(?:tudo (?:bem|bom)|td bem|(?:muito )?obrigad[oa]|valeu|gente|pessoal"
    r"|(?:s[oó] |tenho )?uma (?:d[uú]vida|pergunta)|gracias|thanks|thank you)?\W*",
    re.IGNORECASE,
)
_INTRODUCTION = re.compile(
    r"\b(?:(?i:meu nome [eé]|me chamo|me llamo|mi nombre es|my name is) (?:\w+|…)"
    r"|(?i:(?:eu )?sou|aqui [eé]|soy|i am|i'm|this is)(?: [oa])? (?:[A-ZÀ-Ý]\w+|…))"
    r"(?: (?:d[aeo]s? )?(?:[A-ZÀ-Ý]\w+|…))*(?: (?:e|y|and)\b)?"
)
_CONTACT = re.compile(r"(?<!\S)(?:\S*@|https?://)\S*\w|[+(]?\d(?:[ ()./-]{0,2}\d){4,}")
_ONLY_A_CONTACT = re.compile(r"(?:e )?(?:(?:meu|mi|my) )?(?:[\w-]+:? )?(?:(?:[eé]|es|is) )?…\W*", re.IGNORECASE)
_PARTICLES = frozenset().union(*FUNCTION_WORDS.values())


def gist(text: str, asker: str | None = None) -> str:
    """It knows only patterns, so a person must read it before it is published."""
    names = {word for word in words(asker or "") if word not in _PARTICLES}
    text = _CONTACT.sub(GAP, text[: 8 * MAX_CHARACTERS])
    text = re.sub(r"\w+", lambda word: GAP if names.intersection(words(word[0])) else word[0], text)
    text = re.sub(f"{GAP}(?: (?:d[aeo]s? )?{GAP})+", GAP, text)
    clauses = (_OPENING.sub("", _INTRODUCTION.sub("", clause).strip()) for clause in _CLAUSE.findall(text))
    kept = [each for each in clauses if not (_COURTESY.fullmatch(each) or _ONLY_A_CONTACT.fullmatch(each))]
    said = " ".join((" ".join(kept) or text).split())[:MAX_CHARACTERS].rstrip(",; ")
    return said[:1].upper() + said[1:MAX_CHARACTERS]
