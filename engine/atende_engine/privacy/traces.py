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
_GAP = r"[ ()./-]{0,3}"
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_ACCENT = re.compile("[\u0300-\u036f]")


class Traces:
    def __init__(self, person: Person, messages: Iterable[str], others_names: Iterable[str]) -> None:
        owned = (*person.records, *person.conversations, *person.followups)
        self._ids = {*person.run_ids, *(each.id for each in owned)}
        self._openings = {text[:_OPENING] for text in messages if len(text) >= SHORTEST_MESSAGE}
        shared = {word for name in others_names for word in _words(name)}
        names = [
            r"[\W_]+".join(words)
            for words in map(_words, person.names)
            if len(words) > 1 or (words and len(words[0]) >= SHORTEST_LONE_NAME and words[0] not in shared)
        ]
        handles = {*(user.ref for user in person.users), *(each.key for each in person.conversations)}
        wholes = [*names, *(re.escape(_folded(handle)) for handle in handles if _is_telling(handle))]
        patterns = [*(rf"(?<![^\W_]){whole}(?![^\W_])" for whole in wholes), *map(_spellings, person.contacts)]
        self._pattern = re.compile("|".join(patterns) or "(?!)")

    def are_in(self, text: str) -> bool:
        return text[:_OPENING] in self._openings or self.ids_are_in(text) or bool(self._pattern.search(_folded(text)))

    def are_in_json(self, body: str) -> bool:
        values = list(_values(json.loads(body)))
        return any(value[:_OPENING] in self._openings for value in values) or self.are_in("\0x\0".join(values))

    def ids_are_in(self, text: str) -> bool:
        return not self._ids.isdisjoint(_UUID.findall(text))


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
    return _ACCENT.sub("", unicodedata.normalize("NFKD", plain)).casefold()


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
