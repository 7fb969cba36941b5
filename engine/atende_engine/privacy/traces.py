"""Telling whether a text that is not a person's own holds something of them, however it is spelt."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator

from atende_engine.privacy.people import Person
from atende_engine.records.contacts import Contact

SHORTEST_LONE_NAME = 5
SHORTEST_MESSAGE = 20
"""Anybody may have written a shorter one."""

_OPENING = 80
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_UUID_END = re.compile(r"-[0-9a-f]{12}")
_NUMBER = re.compile(r"[0-9.e+-]+")
_PUNCTUATION = " ()./-"
_GAP = f"[{_PUNCTUATION}]{{0,3}}"
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_ACCENT = re.compile("[\u0300-\u036f]")


class Traces:
    def __init__(self, person: Person, messages: Iterable[str], others_names: Iterable[str]) -> None:
        owned = (*person.records, *person.conversations, *person.followups)
        self._ids = {*person.run_ids, *(each.id for each in owned)}
        self._openings = {text[:_OPENING] for text in messages if len(text) >= SHORTEST_MESSAGE}
        shared = {word for name in others_names for word in _words(name)}
        names = [
            words
            for words in map(_words, person.names)
            if len(words) > 1 or (words and len(words[0]) >= SHORTEST_LONE_NAME and words[0] not in shared)
        ]
        known_as = {*(user.ref for user in person.users), *(each.key for each in person.conversations)}
        handles = [_folded(handle) for handle in known_as if _is_telling(handle)]
        wholes = [*map(r"[\W_]+".join, names), *map(re.escape, handles)]
        patterns = [*(rf"(?<![^\W_]){whole}(?![^\W_])" for whole in wholes), *map(_spellings, person.contacts)]
        self._pattern = re.compile("|".join(patterns) or "(?!)")
        # The patterns are slow, so they are tried only on a text that has a clue: a part that any match must have.
        contacts = (_folded(value)[-8:] if kind == "phone" else _folded(value) for kind, value in person.contacts)
        numbers = filter(_NUMBER.fullmatch, self._openings)  # JSON may have one outside quotes.
        clues = (*(max(words, key=len) for words in names), *handles, *contacts, *numbers)
        self._clues = set(map(_unpunctuated, clues))
        self._id_ends = {id[-13:] for id in self._ids}

    def are_in(self, text: str) -> bool:
        if text[:_OPENING] in self._openings or self.ids_are_in(text):
            return True
        return self._has_a_clue(folded := _folded(text)) and bool(self._pattern.search(folded))

    def are_in_json(self, body: str) -> bool:
        if "\\" not in body and not self._may_be_in_unescaped(body):
            return False
        values = list(_values(json.loads(body)))
        return any(value[:_OPENING] in self._openings for value in values) or self.are_in("\0x\0".join(values))

    def ids_are_in(self, text: str) -> bool:
        return not self._ids.isdisjoint(_UUID.findall(text))

    def _may_be_in_unescaped(self, body: str) -> bool:
        """JSON with no escapes holds each of its strings as it is, so most bodies need no parsing."""
        return (
            not self._id_ends.isdisjoint(_UUID_END.findall(body))
            or self._has_a_clue(_folded(body))
            or not self._openings.isdisjoint([part[:_OPENING] for part in body.split('"')[1::2]])
        )

    def _has_a_clue(self, folded: str) -> bool:
        return any(map(_unpunctuated(folded).__contains__, self._clues))


def has_a_lone_name(person: Person) -> bool:
    """Whether `Traces` needs the others' names."""
    return any(len(words) == 1 and len(words[0]) >= SHORTEST_LONE_NAME for words in map(_words, person.names))


def _values(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _values(item)
    else:
        yield str(value)


def _folded(text: str) -> str:
    """A text may itself be JSON, with its escapes."""
    plain = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
    return (plain if plain.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", plain))).casefold()


def _unpunctuated(text: str) -> bytes:
    return text.encode(errors="replace").translate(None, _PUNCTUATION.encode())


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", _folded(name))


def _is_telling(handle: str) -> bool:
    """A ref or a key such as `ana` or `1042` turns up by chance."""
    return len(handle) >= 8 and not handle.isalpha()


def _spellings(contact: Contact) -> str:
    value = _folded(contact.value)
    if contact.kind == "email":
        return rf"(?<![\w.]){re.escape(value)}(?!\.?\w)"
    if contact.kind == "legal_id":
        return rf"(?<![^\W_]){_GAP.join(value)}(?![^\W_])"
    # After its area code or after none, with Brazil's ninth digit or without.
    area, line = value[1:-8].removesuffix("9")[-2:], value[-8:]
    no_area = r"(?<!\d)(?<!\d[ ).-])(?<!\d\) )"
    return rf"(?:{_GAP.join(area)}{_GAP}|{no_area})(?:9{_GAP})?{_GAP.join(line)}(?!\d)"
