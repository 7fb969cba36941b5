"""Plays scenarios in the test's own process."""

from atende_engine.core.settings import Settings
from atende_engine.models.registry import Models
from atende_server.cli.scenarios.suite import play_suite


async def played(suite, model, embedder):
    """The last outcome of each."""
    results = await play_suite(suite, Settings(), {}, Models(model, embedder, None, None))
    return {name: plays[-1] for name, plays in results.items()}
