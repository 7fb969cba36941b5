"""Fetches the embedded models ahead of their first use."""

import asyncio
import os

from atende_engine.models.registry import open_models
from atende_engine.settings import Settings


def pull_models(settings: Settings) -> None:
    async def pull() -> None:
        async with open_models(settings, os.environ) as models:
            await models.pull()

    asyncio.run(pull())
