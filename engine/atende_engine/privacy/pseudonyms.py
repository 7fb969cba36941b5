"""Puts invented contacts in place of real ones: the same for each, however it is written."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, count

from pydantic import JsonValue
from stdnum.br import cpf

from atende_engine.core.words import words

_NAMES = ("Alex", "Moreira", "Teles", "Paiva", "Viana", "Leme", "Brito", "Sales")
_PARTICLES = {"da", "das", "de", "del", "do", "dos", "la", "los", "van", "von", "the"}
_TELLING_DIGITS = 8
"""The end of a phone, which is the same with or without its country code, its area code and Brazil's ninth digit."""
_GAP = r"[\s.()/\u2010-\u2015-]{0,3}"
_DASH = r"[ .\u2010-\u2015-]{0,3}"
_CODES = rf"(?:\+?55{_DASH})?(?:\(?0?\d\d\)?{_DASH})?(?:9{_DASH})?"
_EMAIL = r"(?<![\w.+-])[\w.+-]+(?:@|%40)[\w-]+(?:\.[\w-]+)+"
_CPF = r"\d{3}[. ]\d{3}[. ]\d{3}[-. /]?\d\d|\d{9}-\d\d"
_PHONE = (
    rf"{_CODES}[2-9]\d{{3}}{_DASH}\d{{4}}|\+\d(?:{_GAP}\d){{7,14}}|\(?\d{{3}}\)?[ .-]\d{{3}}[ .-]\d{{4}}|\d{{10,13}}"
)
_NEVER = "(?!)"


class Pseudonyms:
    """Any phone, e-mail address or CPF is found by its look. The person's own are found in any spelling."""

    def __init__(self, names: Iterable[str], phones: Iterable[str], legal_ids: Iterable[str]) -> None:
        parts = (word for name in names for word in words(re.sub(r"\d", " ", name)))
        real = list(dict.fromkeys(filter(_is_telling, parts)))
        invented = chain(_NAMES, (f"Nome{number}" for number in count(1)))
        self._names = dict(zip(real, (name for name in invented if name.lower() not in real), strict=False))
        self._numbers: dict[str, dict[str, int]] = {"email": {}, "phone": {}, "cpf": {}}
        own_phone = _spelt_anyhow(_digits(phone)[-_TELLING_DIGITS:] for phone in phones)
        own_id = _spelt_anyhow(re.sub(r"[\W_]", "", id) for id in legal_ids)
        self._pattern = re.compile(
            rf"(?P<email>{_EMAIL})|(?<!\d)(?:(?P<own_id>{own_id})|(?P<own_phone>{_CODES}(?:{own_phone}))"
            rf"|(?P<cpf>{_CPF})|(?P<phone>{_PHONE}))(?!\d)|(?P<word>[^\W\d_]+)",
            re.IGNORECASE,
        )

    def text(self, text: str) -> str:
        return self._pattern.sub(self._replacement, unicodedata.normalize("NFC", text))

    def value(self, value: JsonValue) -> JsonValue:
        if isinstance(value, dict):
            return {self.text(key): self.value(child) for key, child in value.items()}
        if isinstance(value, list):
            return [self.value(child) for child in value]
        if isinstance(value, float) and not value.is_integer():
            return value
        written = str(int(value) if isinstance(value, float) else value)
        return value if (replaced := self.text(written)) == written else replaced

    def phone(self, written: str) -> str:
        return f"+55 11 9{9000 + self._number('phone', _digits(written)[-_TELLING_DIGITS:]) % 1000}-0000"

    def email(self, written: str) -> str:
        return f"pessoa{self._number('email', written.lower().replace('%40', '@'))}@example.com"

    def legal_id(self, written: str) -> str:
        """With the right check digits, since a form or a tool may test them."""
        stem = f"{self._number('cpf', _digits(written)):09}"
        return str(cpf.format(next(filter(cpf.is_valid, (f"{stem}{check:02}" for check in range(100))))))

    def _replacement(self, found: re.Match[str]) -> str:
        written, kind = found[0], found.lastgroup
        if kind == "word":
            return self._names.get("".join(words(written)), written)
        if kind == "email":
            return self.email(written)
        # Eleven bare digits are a mobile number as much as a CPF.
        is_a_cpf = kind == "phone" and written.isdecimal() and cpf.is_valid(written)
        is_a_cpf = is_a_cpf and written[-_TELLING_DIGITS:] not in self._numbers["phone"]
        return self.legal_id(written) if is_a_cpf or kind in ("own_id", "cpf") else self.phone(written)

    def _number(self, kind: str, key: str) -> int:
        seen = self._numbers[kind]
        return seen.setdefault(key, len(seen) + 1)


def _is_telling(word: str) -> bool:
    return len(word) > 1 and word.isalpha() and word not in _PARTICLES


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _spelt_anyhow(values: Iterable[str]) -> str:
    return "|".join(_GAP.join(value) for value in values if len(value) >= 5) or _NEVER
