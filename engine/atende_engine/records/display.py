"""JSON values as a person reads them: on one line, in their locale, and never rounded."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from decimal import Decimal
from hashlib import sha256
from zoneinfo import ZoneInfo

from babel import Locale
from babel.dates import format_date, format_time, get_date_format
from babel.lists import format_list
from babel.numbers import format_currency, get_decimal_symbol, get_territory_currencies

from atende_engine.core.language import Language, language_of, say
from atende_engine.core.types import Json
from atende_engine.core.words import words
from atende_engine.tenancy.customers import Customer

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
DATE = re.compile(r"\d{4}-\d\d-\d\d")
TIME = re.compile(r"\d\d:\d\d(?::\d\d)?")
_MOMENT = re.compile(rf"{DATE.pattern}[T ]{TIME.pattern}(?:\.0+)?(?:Z|[+-]\d\d:\d\d)?")
_CODE = re.compile(r"(?=\D*\d)#?[A-Z0-9][A-Z0-9-]*")
_AMOUNT = re.compile(r"(?:0|[1-9][0-9]{0,14})(?:\.[0-9][0-9]?)?")  # Three decimals could be a Brazilian thousand.
_QUOTES = (('"', '"'), ("“", "”"), ("«", "»"))
_EXACT_DIGITS = 20
"""Babel rounds a number that has many more."""

_MONEY = re.compile(
    r"\b(?:precos?|precios?|prices?|valor|amount|monto|importe|custo|costo|cost|saldo|frete|mensalidade|subtotal)\b"
    r"|^total(?: (?:do |del |a )?(?:pedido|pagar|pago|compra|geral))?$|^(?:order|grand) total$"
)
_NOT_MONEY = re.compile(
    r"\b(?:id|codigo|code|numero|number|qtd|quantidade|cantidad|quantity|count|tipo|type|centro|center|amount of)\b"
)
_OTHER_UNIT = re.compile(
    r"\b(?:cents?|centavos?|centimos?|minor|smallest|percent\w*|porcent\w*|pct|pontos|puntos|points|milhas|miles"
    r"|dias|days|horas|hours|kg|ml|usd|eur|dolar|dolares|dollars?|euros?)\b"
)
_CURRENCY = re.compile(r"\b(?:currency|moeda|moneda|divisa)\b")


@dataclass(frozen=True)
class Display:
    language: Language
    locale: Locale
    zone: ZoneInfo
    currency: str | None

    @classmethod
    def of(cls, customer: Customer, language: Language) -> "Display":
        locale = Locale.parse(customer.locale, sep="-")
        currencies = get_territory_currencies(locale.territory) if locale.territory else []
        return cls(language, locale, ZoneInfo(customer.time_zone), next(iter(currencies), None))

    def say(self, text: str, /, **values: object) -> str:
        return say(text, self.language, **values)

    def joined(self, parts: Sequence[str]) -> str:
        return format_list(parts, locale=self.language)

    def among(self, names: Sequence[str]) -> "Display":
        """Where a field of its own names the currency, an amount must not claim the local one."""
        return replace(self, currency=None) if any(_CURRENCY.search(_folded(name)) for name in names) else self

    def fields(self, data: Json, schema: Json) -> str:
        """In brackets, in the schema's order."""
        declared = _part(_merged(schema), "properties")
        fields = {name: _part(declared, name) for name in (*declared, *sorted(data)) if name in data}
        display = self.among([*declared, *data])
        shown = (f"{label}: {display.value(data[name], name, fields[name])}" for name, label in labels(fields).items())
        return f"({'; '.join(shown)})"

    def value(self, value: object, name: str, schema: Json) -> str:
        schema = _merged(schema)
        match value:
            case bool():
                return self.say("yes" if value else "no").lower()
            case int() | float():
                return self._number(Decimal(str(value)), is_money=_is_money(name, schema))
            case str() if value:
                return self._text(value, name, schema)
            case list() if value:
                items = [self.value(item, name, _part(schema, "items")) for item in value]
                is_nested = any(isinstance(item, list) for item in value)
                return self.joined([f"({item})" for item in items] if is_nested else items)
            case dict() if value:
                return self.fields(value, schema)
        return self.say("record_blank")

    def bare(self, value: object, name: str, schema: Json) -> str:
        """Without quotation marks, for a sentence that the business wrote."""
        shown = self.value(value, name, schema)
        return shown[1:-1] if isinstance(value, str) and (shown[0], shown[-1]) in _QUOTES else shown

    def _text(self, text: str, name: str, schema: Json) -> str:
        if UUID.fullmatch(text):
            # It tells a person nothing, but two calls that differ only in it must not read the same.
            return f"ref. {sha256(text.encode()).hexdigest()[:6].upper()}"
        if _AMOUNT.fullmatch(text) and _is_money(name, schema):
            return self._number(Decimal(text), is_money=True)
        with suppress(ValueError, OverflowError):
            if DATE.fullmatch(text):
                return self._date(date.fromisoformat(text))
            if TIME.fullmatch(text):
                return self._time(time.fromisoformat(text))
            if _MOMENT.fullmatch(text):
                at = datetime.fromisoformat(text)
                at = at.astimezone(self.zone) if at.tzinfo else at
                return self.say("value_moment", day=self._date(at.date()), time=self._time(at.time()))
        if _CODE.fullmatch(text):
            return text
        is_choice = isinstance(choices := schema.get("enum"), list) and text.replace("_", " ") not in choices
        return quoted(text.replace("_", " ") if is_choice else text)

    def _number(self, number: Decimal, *, is_money: bool) -> str:
        plain = format(number, "f")
        if is_money and self.currency and len(plain) <= _EXACT_DIGITS:
            return one_line(format_currency(number, self.currency, locale=self.locale, decimal_quantization=False))
        # With no thousands' separator, since it may be an order's number or a year.
        return plain.removesuffix(".0").replace(".", get_decimal_symbol(self.locale))

    def _date(self, day: date) -> str:
        if language_of(str(self.locale)) != self.language:  # To them, 03/04 may be another day.
            return format_date(day, "long", self.language)
        return format_date(day, re.sub("y+", "yyyy", get_date_format("short", self.locale).pattern), self.locale)

    def _time(self, at: time) -> str:
        return one_line(format_time(at, "medium" if at.second else "short", locale=self.locale))


def labels(fields: Mapping[str, Json]) -> dict[str, str]:
    """What each field is called inside a sentence. Those that would be called the same keep their own names."""
    found = {name: _label(name, field) for name, field in fields.items()}
    uses = Counter(found.values())
    return {name: label if uses[label] == 1 else as_words(name) for name, label in found.items()}


def as_words(name: str) -> str:
    """`orderId`, `order_id` and "Order Id" are "order id"; "CPF" stays."""
    parts = one_line(re.sub(r"_|(?<=[a-z]{2})(?=[A-Z])", " ", name)).split()
    return " ".join(part.lower() if part[1:].islower() else part for part in parts)


def quoted(text: str) -> str:
    """Between marks that it does not hold, so that it cannot seem to end early."""
    opening, closing = next((pair for pair in _QUOTES if pair[1] not in text), _QUOTES[-1])
    return f"{opening}{one_line(text).replace(closing, closing * 2)}{closing}"


def one_line(text: str) -> str:
    """A line break shows as a sign, and so does what could hide or reorder the text around it."""
    return "".join(map(_visible, " ↵ ".join(text.splitlines())))


def _visible(char: str) -> str:
    if char.isspace():
        return " "
    return "\ufffd" if unicodedata.category(char) in ("Cc", "Cf", "Cs") and char != "\u200d" else char  # Joins emoji.


def _label(name: str, field: Json) -> str:
    title = field.get("title")
    if isinstance(title, str) and title.strip() and title != name.title().replace("_", " "):  # As Pydantic makes one.
        return as_words(title)
    return re.sub(r"^id (?!d[aeo]l? )| id$", "", as_words(name.replace("-", " ")), flags=re.IGNORECASE)


def _is_money(name: str, schema: Json) -> bool:
    names = [_folded(name), _folded(str(schema.get("title", "")))]
    about = f"{schema.get('title', '')} {schema.get('description', '')}"
    if "%" in about or _OTHER_UNIT.search(f"{names[0]} {_folded(about)}") or any(map(_NOT_MONEY.search, names)):
        return False
    return schema.get("format") in ("currency", "money") or any(map(_MONEY.search, names))


def _folded(name: str) -> str:
    return " ".join(words(as_words(name)))


def _merged(schema: Json) -> Json:
    """With what its branches say, such as those of an optional field."""
    merged: Json = {}
    for key in ("allOf", "anyOf", "oneOf"):
        for branch in schema[key] if isinstance(schema.get(key), list) else ():
            merged = (branch if isinstance(branch, dict) else {}) | merged
    return merged | schema


def _part(schema: Json, key: str) -> Json:
    return part if isinstance(part := schema.get(key), dict) else {}
