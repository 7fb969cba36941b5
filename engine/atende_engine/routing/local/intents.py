"""What a local classifier learns from."""

from typing import NamedTuple


class Intent(NamedTuple):
    name: str
    description: str
    examples: tuple[str, ...]


Intents = tuple[Intent, ...]
