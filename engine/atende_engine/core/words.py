"""The words of a text as search compares them: stemmed, and blind to case and accents."""

import re
import unicodedata
from collections.abc import Sequence
from zlib import crc32

from Stemmer import Stemmer

_FUNCTION_WORDS = {
    "portuguese": """a ao aos as ate com como da das de dele dela do dos e ela elas ele eles em entre era essa esse esta
        estao este eu foi foram ha isso isto ja lhe mais mas me meu meus minha minhas na nao nas no nos num numa o onde
        os ou para pela pelas pelo pelos por porque pra quais qual quando quantas quanto quantos que quem sao se ser seu
        seus sua suas tambem tem um uma voce voces""",
    "spanish": """a al como con cual cuales cuando cuantas cuanto cuantos de del donde el ella ellos en entre era es esa
        ese eso esta estan este esto fue fueron ha han hasta hay la las le les lo los mas me mi mis no o para pero por
        porque que quien quienes se ser son su sus tambien tiene un una usted ustedes y ya yo""",
    "english": """a an and are as at be been but by did do does for from had has have he her his how i if in is it its
        me my no not of on or our s she that the their there they this to was we were what when where which who whom why
        will with you your""",
}
STEMMERS = {"pt": "portuguese", "es": "spanish", "en": "english"}
FUNCTION_WORDS = {language: frozenset(words.split()) for language, words in _FUNCTION_WORDS.items()}

# Accents come off first, so that a word typed without them has the same stem. Snowball needs them on these endings,
# and does not know these plurals.
_PORTUGUESE_ENDINGS = {
    "cao": "ção",
    "coes": "ção",
    "ao": "ão",
    "aos": "ão",
    "oes": "ão",
    "encia": "ência",
    "encias": "ência",
    "ancia": "ância",
    "ancias": "ância",
    "avel": "ável",
    "aveis": "ável",
    "ivel": "ível",
    "iveis": "ível",
    "ais": "al",
    "eis": "el",
    "ns": "m",
}
_PORTUGUESE_ENDING = re.compile(f"(?<=..)(?:{'|'.join(_PORTUGUESE_ENDINGS)})$")
_ACCENTS = re.compile("[\u0300-\u036f\u00ad]")
_LETTERS_OR_DIGITS = re.compile(r"[^\W\d_]+|\d+")
_WITH_MARKS = re.compile(r"[\w./\u2010-\u2013-]+")
_CODE_PARTS = 6


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(text))


def codes(text: str) -> list[str]:
    """Each code that is written with marks inside it, without them: "AB-12/34" gives "ab1234". A decimal is none."""
    marked = (each.strip(".") for each in _WITH_MARKS.findall(text) if not each.isalnum())
    split = (words(each) for each in marked if re.search(r"\d", each) and not re.fullmatch(r"\d+\.\d\d?", each))
    return ["".join(parts) for parts in split if len(parts) > 1]


def spellings(query: str) -> list[set[str]]:
    """For each word that a query asks for, the words of a text that count as it.

    A code is asked for by its runs of letters and of digits, and each is also found joined to its neighbours. So
    "KTR1293", "ktr 1293" and "KTR-1293" find one another.
    """
    parts = _LETTERS_OR_DIGITS.findall(folded(query))
    asked = {part: {part} for part in content_words(parts, language_of(words(query)))}
    for start in range(len(parts)):
        for end in range(start + 2, min(start + _CODE_PARTS, len(parts)) + 1):
            if not (joined := "".join(parts[start:end])).isalpha():
                for part in asked.keys() & parts[start:end]:
                    asked[part].add(joined)
    return list(asked.values())


def language_of(words: Sequence[str]) -> str:
    """The language with the most function words among them; Portuguese in a tie."""
    return _likeliest(words)[0][0]


def sure_language_of(words: Sequence[str]) -> str | None:
    """Only if it has at least two function words among them, and more than any other."""
    (language, first), (_, second) = _likeliest(words)[:2]
    return language if first > max(second, 1) else None


def content_words(words: Sequence[str], language: str) -> list[str]:
    return [word for word in words if word not in FUNCTION_WORDS[language]]


def terms(words: Sequence[str], language: str) -> list[int]:
    """A 32-bit number for each word's stem in that language."""
    if language == "portuguese":
        words = [_PORTUGUESE_ENDING.sub(lambda ending: _PORTUGUESE_ENDINGS[ending[0]], word) for word in words]
    # A stemmer is cheap to make, and cannot be shared between threads.
    return [crc32(f"{language} {folded(stem)}".encode()) for stem in Stemmer(language).stemWords(words)]


def _likeliest(words: Sequence[str]) -> list[tuple[str, int]]:
    """Each language, with how many of the words are its function words."""
    counts = [(language, sum(word in known for word in words)) for language, known in FUNCTION_WORDS.items()]
    return sorted(counts, key=lambda count: -count[1])


def folded(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
