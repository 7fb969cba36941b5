"""The example business behind the real service: applied once, and then copied afresh for each case."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path
from secrets import token_urlsafe
from tempfile import TemporaryDirectory
from typing import TypeVar
from zoneinfo import ZoneInfo

from atende_engine.core.settings import Settings
from atende_engine.engine import open_engine
from atende_engine.models.chat import ChatModel
from atende_engine.models.embedder import Embedder
from atende_server.cli.apply.applying import apply_folder
from atende_server.cli.apply.folder import read_folder
from atende_server.cli.client import Api
from atende_server.cli.examples import FOLDERS
from atende_server.cli.terminal import Terminal
from atende_server.serving import serving
from benchmarks.runs.embedder import RememberingEmbedder
from benchmarks.runs.outside import HOST, Outside, listening

T = TypeVar("T")

CUSTOMER = "ipe-saude"
ASKED_AT = datetime(2026, 3, 10, 10, tzinfo=ZoneInfo("America/Sao_Paulo"))


@dataclass(frozen=True)
class Business:
    folder: Path
    embedder: Embedder
    outside: Outside

    async def on_a_copy(self, model: ChatModel, work: Callable[[Api], T]) -> T:
        self.outside.mails.clear()
        with TemporaryDirectory() as copy:
            shutil.copytree(self.folder, copy, dirs_exist_ok=True)
            return await self.serve(Path(copy), model, work)

    async def serve(self, folder: Path, model: ChatModel | None, work: Callable[[Api], T]) -> T:
        token, shift = token_urlsafe(), ASKED_AT - datetime.now(UTC)
        settings = Settings.model_validate(
            {
                "data_dir": folder,
                "database_url": None,
                "admin_token": token,
                "public_url": None,
                "smtp_url": self.outside.smtp_url,
                "mail_from": "atendimento@example.com",
                "allowed_private_hosts": HOST,
            }
        )
        opening = open_engine(
            settings, os.environ, model=model, embedder=self.embedder, clock=lambda: datetime.now(UTC) + shift
        )
        async with opening as engine, serving(engine, settings) as address:
            with closing(Api(f"http://{address}", token)) as api:
                api.act_for(CUSTOMER)
                return await asyncio.to_thread(work, api)


@asynccontextmanager
async def example_business(embedder: Embedder) -> AsyncIterator[Business]:
    def set_up(api: Api) -> None:
        with redirect_stdout(StringIO()):
            apply_folder(read_folder(FOLDERS["broker"], {}), api, Terminal(), customer_id=CUSTOMER, confirmed=True)
        api.call("POST", "/ai/webhooks", {"url": outside.webhook_url, "events": ["followup.due", "message.outbound"]})

    async with listening() as outside:
        with TemporaryDirectory() as folder:
            business = Business(Path(folder), RememberingEmbedder(embedder), outside)
            await business.serve(business.folder, None, set_up)
            yield business
