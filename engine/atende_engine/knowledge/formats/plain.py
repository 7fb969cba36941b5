"""Plain text."""

from atende_engine.knowledge.formats.reading import Reading
from atende_engine.uploads.decoding import decoded


def read(content: bytes) -> Reading:
    return Reading(decoded(content), [])
