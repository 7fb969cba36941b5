"""Finds the dates that a text mentions."""

from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import get_args

from pydantic import Field

from atende_engine.core.language import Language
from atende_engine.core.types import CamelModel
from atende_engine.dates.clocks import EARLIEST_USUAL_HOUR, Clock, DayPart
from atende_engine.dates.days import Span
from atende_engine.dates.grammar import GRAMMAR
from atende_engine.dates.tokens import known_words, tokens

VERB_REACH = 5
"""How many tokens before a date a verb in the past tense still bears on it."""


class Mention(CamelModel):
    text: str
    start: date
    end: date
    """Inclusive."""
    time: str | None
    """`HH:MM`, on the first day."""
    ambiguous: bool
    """Whether the words have another likely reading, so that it is worth confirming."""
    is_day_guessed: bool = Field(default=False, exclude=True)
    """Whether the text gave only a time."""


def mentions(text: str, reference: datetime, language: Language) -> list[Mention]:
    """The text's dates, in order. `reference` is when it was written, in the writer's local time."""
    read = GRAMMAR.rewritten(tokens(text, language), reference)
    found: list[Mention] = []
    for at, token in enumerate(read):
        if "clock" in token.tags:
            span = _on_likely_day(token.tags["clock"], reference, found[-1] if found else None)
        elif "span" in token.tags:
            span = token.tags["span"]
        else:
            continue
        clock = span.clock and span.clock.during(span.part)
        if clock and span.part == DayPart.NIGHT and span.end < date.max and clock.hour < EARLIEST_USUAL_HOUR:
            span = replace(span, start=span.start + timedelta(1), end=span.end + timedelta(1), ambiguous=True)
        # Portuguese is written on the 24-hour clock, so "às 9" leaves no doubt.
        either_half = clock and clock.ambiguous and (language != "pt" or clock.hour < EARLIEST_USUAL_HOUR)
        past_tense = any("past" in earlier.tags for earlier in read[max(0, at - VERB_REACH) : at])
        doubts = (span.ambiguous, either_half, past_tense and span.start > reference.date())
        found.append(
            Mention(
                text=text[token.start : token.end],
                start=span.start,
                end=span.end,
                time=f"{clock.minutes // 60 % 24:02}:{clock.minutes % 60:02}" if clock else None,
                ambiguous=any(doubts),
                is_day_guessed="clock" in token.tags and all(each.is_day_guessed for each in found),
            )
        )
    return found


def likely_language(text: str, default: Language) -> Language:
    """The language that knows most of the text's words; `default` in a tie."""
    languages: tuple[Language, ...] = (default, *get_args(Language))
    return max(languages, key=lambda language: known_words(text, language))


def _on_likely_day(clock: Clock, reference: datetime, previous: Mention | None) -> Span:
    """A time with no day is on the day last spoken of, or else it is the next one to come."""
    if previous:
        return Span(previous.start, previous.start, ambiguous=True, clock=clock)
    day = reference.date() + timedelta(clock.minutes < reference.hour * 60 + reference.minute)
    return Span(day, day, clock=clock)
