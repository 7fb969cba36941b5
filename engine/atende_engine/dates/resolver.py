"""Finds the dates that a text mentions."""

import re
from datetime import date, datetime, timedelta

from atende_engine.language import Language
from atende_engine.shapes import CamelModel


class Mention(CamelModel):
    text: str
    start: date
    end: date
    """Inclusive."""
    time: str | None
    """`HH:MM`, on the first day."""
    ambiguous: bool


def mentions(text: str, reference: datetime, language: Language) -> list[Mention]:
    word = {"pt": "amanhã", "es": "mañana", "en": "tomorrow"}[language]
    day = reference.date() + timedelta(days=1)
    return [Mention(text=found, start=day, end=day, time=None, ambiguous=False) for found in re.findall(word, text)]
