"""Takes values from what people said: a model proposes, and code checks that they are in the text."""

import asyncio
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from atende_engine.actions.context import RunContext
from atende_engine.answers.grounding import has_new_figures
from atende_engine.conversations.conversations import Role
from atende_engine.core.errors import Invalid
from atende_engine.core.types import Json
from atende_engine.core.words import content_words, language_of, terms, words
from atende_engine.dates.resolver import Mention, mentions
from atende_engine.models.asking import ModelReply, ask, clipped, prompt_text, quoted
from atende_engine.models.chat import ModelError
from atende_engine.records.schemas import Schema

_SMALL_NUMBERS = (
    "zero cero|um uma un uno una one|dois duas dos two|tres three|quatro cuatro four|cinco five|seis six"
    "|sete siete seven|oito ocho eight|nove nueve nine|dez diez ten"
)
_NUMBER_NAMES = {name: number for number, names in enumerate(_SMALL_NUMBERS.split("|")) for name in names.split()}
_EMAIL = re.compile(r"(?<![\w.+'-])[\w.+'-]+@[\w-]+(?:\.[\w-]+)+")
_DIGITS = re.compile(r"\d(?:[ ()./-]{0,3}\d)*")

SYSTEM = prompt_text(__package__, "extraction")
WITH_EXAMPLES = f"{SYSTEM}\n\n{prompt_text(__package__, 'extraction_examples')}"
"""With no example, the embedded model leaves the first text field empty whatever was said."""

_MOMENT = re.compile(r"(?P<date>\d{4}-\d\d-\d\d)?[T ]?(?:(?P<time>\d\d:\d\d)(?::00)?(?:Z|[+-]\d\d:\d\d)?)?")
_TIME_ALONE = re.compile(r"(as |a las? |at )?\d\d?(h\d*| \d\d)? ?(h|hs|horas?|am|pm)?( (da|de la) \w+)?")
_TOLD = ("type", "format", "enum", "pattern", "title", "description", "items", "properties")


def is_identifier(value: str) -> bool:
    """An e-mail address, or a number such as a phone, a CPF or a postcode."""
    return "@" in value or bool(re.fullmatch(r"[+(]*\d(?:[ ()./-]{0,3}\d){6,}", value))


def occurs(value: str | float, text: str) -> bool:
    """Whether the text holds the value, whatever its accents, letter case, punctuation or inflection."""
    if not isinstance(value, str):
        named = {_NUMBER_NAMES.get(word) for word in words(text)}
        return value in named or not has_new_figures(f"{value:.15g}", text)
    if "@" in value:
        if addresses := set(_EMAIL.findall(value.casefold())):
            return addresses <= set(_EMAIL.findall(text.casefold())) and occurs(value.replace("@", " "), text)
    elif is_identifier(value):
        return _has_digits(re.sub(r"\D", "", value), text)
    said = words(text)
    language = language_of(said)
    wanted = content_words(words(value), language) or words(value)
    return bool(wanted) and set(terms(wanted, language)) <= set(terms(said, language))


def _has_digits(digits: str, text: str) -> bool:
    """They must be whole groups of the text's: a number with a digit dropped is another number."""
    pattern = r"(?<!\d)" + r"[ ()./-]{0,3}".join(digits) + r"(?!\d)"
    return any(re.search(pattern, run) for run in _DIGITS.findall(text))


class Utterance(NamedTuple):
    role: Role
    text: str
    at: datetime
    """When it was said, in the customer's time zone: what "tomorrow" counts from."""


class Extracted(NamedTuple):
    data: Json
    rejected: list[str]
    """The fields that were given a value which their schema refuses."""


class _AsText(ModelReply):
    data: str


class _AsObject(ModelReply):
    data: Json


async def extract(run: RunContext, fields: Mapping[str, Json], said: Sequence[Utterance]) -> Extracted:
    """Only what a user said counts as evidence; the agent's words tell the model what they were answering."""
    dates = await asyncio.to_thread(lambda: [mentions(each.text, each.at, run.language) for each in said])
    lines = ["Fields:", *(f"{quoted(name)}: {_told(field)}" for name, field in fields.items()), "Text:"]
    for each, found in zip(said, dates, strict=True):
        lines += [f"{each.role}: {quoted(each.text)}", *map(_explained, found)]
    proposed = await _proposal(run, fields, "\n".join(lines))
    evidence = _Said(
        text="\n".join(each.text for each in said if each.role == "user"),
        dates=[date for each, found in zip(said, dates, strict=True) if each.role == "user" for date in found],
        is_strict=run.model.profile.makes_values_up,
    )
    return await asyncio.to_thread(_checked, proposed, fields, evidence, run)


async def _proposal(run: RunContext, fields: Mapping[str, Json], user: str) -> Json:
    if run.model.profile.takes_any_schema:
        properties = {name: _loose(field) for name, field in fields.items()}
        data = {"type": "object", "properties": properties, "required": list(fields), "additionalProperties": False}
        schema = {"type": "object", "properties": {"data": data}, "required": ["data"], "additionalProperties": False}
        return (await ask(run.model, _AsObject, WITH_EXAMPLES, user, schema=schema)).data
    system = f'{SYSTEM}\nWrite "data" as a string that holds its JSON object.'
    reply = await ask(run.model, _AsText, system, user, max_tokens=4096)
    with suppress(ValueError, RecursionError):
        if isinstance(proposed := json.loads(reply.data), dict):
            return proposed
    raise ModelError(f"{run.model.name} gave an unreadable reply (data: not a JSON object)", code="model_bad_reply")


def _loose(field: Json) -> Json:
    """Its type or null: a grammar that enforced its rules would bend a wrong value until it fits."""
    kind = field.get("type")
    return {"anyOf": [{"type": kind if isinstance(kind, str) else "string"}, {"type": "null"}]}


def _told(field: Json) -> str:
    return clipped(quoted({key: field[key] for key in _TOLD if key in field}), 2000)


def _days(date: Mention) -> list[str]:
    if date.time and _TIME_ALONE.fullmatch(" ".join(words(date.text))):
        return []  # "At three" answers a question about the time, and does not move the day to today.
    return sorted({date.start.isoformat(), date.end.isoformat()})


def _explained(date: Mention) -> str:
    return f"({quoted(date.text)} is {' '.join(filter(None, [' to '.join(_days(date)), date.time]))})"


class _Said(NamedTuple):
    text: str
    dates: list[Mention]
    is_strict: bool
    """Whether every value must occur in the text, and not only dates, times, contacts and ids."""

    def supports(self, value: object, label: str) -> bool:
        """`label` is what the value's field is called."""
        if isinstance(value, dict):
            return all(self.supports(child, name) for name, child in value.items() if child is not None)
        if isinstance(value, list):
            return all(self.supports(child, label) for child in value)
        if isinstance(value, str) and (moment := _MOMENT.fullmatch(value)) and moment.lastgroup:
            return self._has_day(moment["date"]) and self._has_time(moment["time"])
        if not (self.is_strict or (isinstance(value, str) and is_identifier(value))):
            return True
        if isinstance(value, bool):
            return any(occurs(word, self.text) for word in words(label) if len(word) > 3)
        if label.partition(" ")[0] in ("email", "phone") and not is_identifier(str(value)):
            return False
        # Somebody who says which field to change has not yet given its value.
        is_label = isinstance(value, str) and set(words(value)) <= set(words(label))
        return isinstance(value, str | int | float) and not is_label and occurs(value, self.text)

    def _has_day(self, day: str | None) -> bool:
        return not day or any(day in _days(date) for date in self.dates) or not has_new_figures(day, self.text)

    def _has_time(self, time: str | None) -> bool:
        if not time or any(date.time == time for date in self.dates):
            return True
        hour, minute = int(time[:2]), time[3:]
        alone = rf"|^\s*0?{hour}\s*$|\b0?{hour} ?(h|hs|horas)\b" if minute == "00" else ""
        return re.search(rf"(?im)\b0?{hour}[:h]{minute}(?!\d){alone}", self.text) is not None


def _checked(proposed: Json, fields: Mapping[str, Json], evidence: _Said, run: RunContext) -> Extracted:
    found = Extracted({}, [])
    for name, field in fields.items():
        value = proposed.get(name)
        value = value.strip() if isinstance(value, str) else value
        if evidence.is_strict and not value:  # The embedded model overlooks a choice that was plainly named.
            named = [
                choice for choice in field.get("enum", ()) if isinstance(choice, str) and occurs(choice, evidence.text)
            ]
            value = named[0] if len(named) == 1 else value
        if value in (None, "", [], {}) or not evidence.supports(value, f"{name} {field.get('title', '')}"):
            continue
        rules = Schema({"properties": {name: field}})
        for spelling in _spellings(value, field, evidence, run):
            with suppress(Invalid):
                rules.check({name: spelling})
                found.data[name] = spelling
                break
        else:
            found.rejected.append(name)
    return found


def _spellings(value: object, field: Json, evidence: _Said, run: RunContext) -> Iterator[object]:
    """The value, and the other ways to write it that its field may want."""
    moment = _MOMENT.fullmatch(value) if isinstance(value, str) else None
    day, time = (moment["date"], moment["time"]) if moment else (None, None)
    if not (day and time and field.get("format") == "date-time"):  # Its offset is the customer's, not the model's.
        yield value
    if type(value) in (int, float) and field.get("type") == "string":
        yield str(value)
    if not isinstance(value, str):
        return
    yield from (choice for choice in field.get("enum", ()) if str(choice).casefold() == value.casefold())
    for date in evidence.dates:
        if not moment and words(value) == words(date.text) and date.start == date.end:
            day, time = next(iter(_days(date)), None), date.time
    with suppress(ValueError):
        if time:
            local = datetime.fromisoformat(f"{day or run.now.date()}T{time}").replace(tzinfo=run.now.tzinfo).isoformat()
            yield from [local] if day else []
            yield from (time, local.partition("T")[2])
    if day:
        yield day
