"""A loopback server that stands in for an agent hosted elsewhere."""

from tests.standins.providers import Raw
from tests.standins.web import Site


def completed(*outputs, delay=0, **fields):
    """A string is a text part."""
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in outputs]
    return Raw(200, {"status": "completed", "outputs": parts, **fields}, delay=delay)


class HostedAgent(Site):
    """Says "Olá!" once its script has run out."""

    def __init__(self):
        super().__init__()
        self.otherwise = completed("Olá!")
