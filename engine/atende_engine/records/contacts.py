"""Phones, e-mail addresses and legal ids, reduced from how people write them to one spelling each."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Literal, NamedTuple, get_args

from babel.core import get_global, parse_locale

Kind = Literal["phone", "email", "legal_id"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""Also the names of the lead's fields that hold them."""

_BRAZIL, _MEXICO, _ARGENTINA = 55, 52, 54
_WRITTEN_AS_LEGAL_ID = re.compile(r"\d{3}\.\d{3}\.\d{3}-\d\d|\w\w\.\w{3}\.\w{3}/\w{4}-\d\d|\d{9}-\d\d")
_BETWEEN = {
    "phone": re.compile(r"[^\d ()+.-]+|(?<=\d{4}) (?:- )?(?=[(+]|\d\d ?\d{4})"),
    "email": re.compile(r"[\s,;/|]+"),
}
_MOST_IN_A_FIELD = 10


class Contact(NamedTuple):
    kind: Kind
    value: str


def contact(kind: Kind, written: object, locale: str) -> Contact | None:
    """None for what is no contact of that kind, so that "n/a" never makes two people one."""
    text = "" if written is None else str(written).strip()
    value = _phone(text, _region(locale)) if kind == "phone" else _email(text) if kind == "email" else _legal_id(text)
    return Contact(kind, value) if value else None


def several(kind: Kind, written: object, locale: str) -> list[Contact]:
    """Each contact in a field that may list a few, such as `(11) 98765-4321 / (11) 3456-7890`."""
    if whole := contact(kind, written, locale):
        return [whole]
    parts = _BETWEEN[kind].split(str(written), 3 * _MOST_IN_A_FIELD) if written and kind in _BETWEEN else ()
    return list(dict.fromkeys(found for part in parts if (found := contact(kind, part, locale))))[:_MOST_IN_A_FIELD]


def contacts_in(fields: Mapping[str, object], locale: str) -> list[Contact]:
    return [found for kind in KINDS if (found := contact(kind, fields.get(kind), locale))]


def readings(written: str, locale: str) -> list[Contact]:
    """All that a text may be. Eleven bare digits are a mobile number as much as a CPF."""
    kinds: list[Kind] = ["email"] if "@" in written else ["phone"] if re.search(r"[+(]", written) else [*KINDS]
    return [found for kind in kinds if (found := contact(kind, written, locale))]


def _email(text: str) -> str | None:
    return text.lower() if re.fullmatch(r"[^@\s]+@[^@\s]+", text) else None


def _legal_id(text: str) -> str | None:
    value = re.sub(r"[\W_]", "", text).upper()
    return value if len(value) >= 5 and len(set(value)) > 1 and re.search(r"\d", value) else None


def _phone(text: str, region: str) -> str | None:
    digits = re.sub(r"[^0-9]", "", text)
    if len(set(digits)) < 2 or _WRITTEN_AS_LEGAL_ID.fullmatch(text):
        return None
    if re.match(r"[^0-9+]*\+", text):
        return _international(f"+{digits}", region)
    # WhatsApp writes a foreign number with no plus. The customer's own country comes first: 55 is an area code too.
    return (
        _international(digits, region, in_use=True)
        or (_international(f"+{digits}", region, in_use=True) if len(digits) > 10 else None)
        or _international(digits, region)
    )


def _international(digits: str, region: str, *, in_use: bool = False) -> str | None:
    import phonenumbers

    try:
        number = phonenumbers.parse(digits, region)
    except phonenumbers.NumberParseException:
        return None
    country, national = number.country_code, str(number.national_number)
    if country == _BRAZIL and len(national) < 10:  # With no area code it is a different person in every city.
        return None
    if country == _BRAZIL and len(national) == 10 and national[2] in "6789":
        national = f"{national[:2]}9{national[2:]}"
    elif country == _MEXICO and len(national) == 11:
        national = national.removeprefix("1")
    elif country == _ARGENTINA and len(national) == 10:
        national = f"9{national}"
    number.national_number = int(national)
    is_whole = phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
    if not is_whole or (in_use and not phonenumbers.is_valid_number(number)):
        return None
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


@cache
def _region(locale: str) -> str:
    language, territory, *_ = parse_locale(locale, sep="-")
    return territory or parse_locale(get_global("likely_subtags").get(language, language))[1] or ""
