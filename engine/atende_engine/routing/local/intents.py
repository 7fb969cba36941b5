"""What a local classifier learns from."""

from typing import NamedTuple


class Intent(NamedTuple):
    name: str
    description: str
    examples: tuple[str, ...]

    @property
    def texts(self) -> list[str]:
        """The description and the examples, each once."""
        return list(dict.fromkeys((self.description, *self.examples)))


Intents = tuple[Intent, ...]
