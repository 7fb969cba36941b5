"""The languages that atende speaks, and its own texts for end users."""

import tomllib
from importlib.resources import files
from typing import Literal

Language = Literal["pt", "es", "en"]

_LANGUAGES: dict[str, Language] = {"pt": "pt", "es": "es", "en": "en"}
_TEXTS: dict[str, dict[Language, str]] = {
    name: translations
    for file in (files(__package__) / "texts").iterdir()
    for name, translations in tomllib.loads(file.read_text(encoding="utf-8")).items()
}


def language_of(tag: str) -> Language:
    """The language of a tag such as `pt-BR`; English for one that atende has no texts in."""
    return _LANGUAGES.get(tag.replace("_", "-").partition("-")[0].lower(), "en")


def say(text: str, language: Language, /, **values: object) -> str:
    return _TEXTS[text][language].format(**values)
