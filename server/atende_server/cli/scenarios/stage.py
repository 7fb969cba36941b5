"""A business folder, applied once to a data folder of its own, of which each play gets a copy."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_urlsafe
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from pydantic import JsonValue, SecretStr

from atende_engine.core.settings import Settings
from atende_engine.core.url_guard import UrlGuard
from atende_engine.engine import Engine, open_engine
from atende_engine.mcp.tool import Tool
from atende_engine.models.registry import Models
from atende_engine.search.web import web_search
from atende_engine.tenancy.customers import Customer, NewCustomer
from atende_server.cli.apply.applying import changes_for
from atende_server.cli.apply.folder import Folder, read_folder
from atende_server.cli.apply.source import Place
from atende_server.cli.client import Api
from atende_server.cli.scenarios.embedder import RememberingEmbedder
from atende_server.cli.scenarios.listings import tools_of
from atende_server.cli.scenarios.outside import Outside
from atende_server.cli.terminal import Terminal
from atende_server.serving import serving

CUSTOMER_ID = "scenarios"

_OF_THE_ENVIRONMENT = ("model", "model_base_url", "model_effort", "model_timeout_seconds", "allowed_private_hosts")
"""The only settings that are kept."""
_NEVER_CALLED = {"webhooks", "tool_servers", "connector", "external"}
_INDEXING_SECONDS = 600


class Stage:
    def __init__(self, path: Path, environ: Mapping[str, str], given: Settings, models: Models, within: Path) -> None:
        self._unset: set[Place] = set()
        self.folder = _as_played(read_folder(path, environ, self._placeholder))
        self._environ, self._within = environ, within
        self._models = replace(models, embedder=RememberingEmbedder(models.embedder))
        self._token = token_urlsafe()
        kept = {name: getattr(given, name) for name in _OF_THE_ENVIRONMENT}
        self._settings = Settings.model_construct(data_dir=within / "data", admin_token=SecretStr(self._token), **kept)
        self._has_web_search = web_search(given, environ) is not None
        self._listings: dict[str, list[Tool]] = {}

    @property
    def uses_the_embedded_model(self) -> bool:
        business = self.folder.business
        own = business.customer.model if business.customer else None
        choices = [own, *(agent.model or own for agent in business.agents)]
        is_default = self._models.default is self._models.local
        return any(choice.provider == "local" if choice else is_default for choice in choices)

    def moment(self, now: datetime | None) -> datetime:
        """One with no offset is in the business's time zone."""
        customer = self.folder.business.customer or NewCustomer(name=CUSTOMER_ID)
        if not now:
            return datetime.now(UTC)
        return now if now.tzinfo else now.replace(tzinfo=ZoneInfo(customer.time_zone))

    @asynccontextmanager
    async def setting_up(self, tests: Path, now: datetime) -> AsyncIterator["Copy"]:
        """Applies the folder, and gives the original to look at."""
        business, guard = self.folder.business, UrlGuard(self._settings.allowed_private_hosts.split(","))
        for index, server in enumerate(business.tool_servers):
            is_whole = all(place[:2] != ("tool_servers", index) for place in self._unset)
            self._listings[server.name] = await tools_of(server, business, tests, guard if is_whole else None)
        outside = Outside(self._listings, {}, self._has_web_search)
        async with self._open(self._settings, outside, now) as engine:
            if not business.customer:
                await engine.tenancy.customers.create(NewCustomer(id=CUSTOMER_ID, name=CUSTOMER_ID))
            async with serving(engine, self._settings) as address:
                await asyncio.to_thread(self._apply, f"http://{address}")
            original = Copy(engine, await engine.tenancy.customers.get(CUSTOMER_ID), outside)
            await original.until_indexed()
            yield original

    @asynccontextmanager
    async def copy(self, now: datetime, answers: Mapping[str, JsonValue]) -> AsyncIterator["Copy"]:
        outside = Outside(self._listings, answers, self._has_web_search)
        with TemporaryDirectory(dir=self._within) as folder:
            await asyncio.to_thread(shutil.copytree, self._settings.data_dir, folder, dirs_exist_ok=True)
            async with self._open(self._settings.model_copy(update={"data_dir": Path(folder)}), outside, now) as engine:
                engine.outbound.files.listening_url = "https://atende.invalid"
                yield Copy(engine, await engine.tenancy.customers.get(CUSTOMER_ID), outside)

    def _open(self, settings: Settings, outside: Outside, now: datetime) -> AbstractAsyncContextManager[Engine]:
        models, shift = self._models, now - datetime.now(UTC)
        return open_engine(
            settings,
            self._environ,
            model=models.default,
            local=models.local,
            embedder=models.embedder,
            clock=lambda: datetime.now(UTC) + shift,
            stand_ins=outside.stand_ins,
        )

    def _apply(self, url: str) -> None:
        with closing(Api(url, self._token)) as api:
            for change in changes_for(self.folder, api, Terminal(), CUSTOMER_ID):
                change.make(api, self.folder.source)

    def _placeholder(self, place: Place) -> str | None:
        """What is never called needs none of its secrets."""
        if _NEVER_CALLED.isdisjoint(place[:3:2]):
            return None
        self._unset.add(place)
        return "https://unset.invalid" if str(place[-1]).endswith("url") else "1" * 32


@dataclass(frozen=True)
class Copy:
    engine: Engine
    customer: Customer
    outside: Outside

    async def until_indexed(self) -> None:
        """Or a catalogue would be found by its words alone, in some plays and not in others."""
        records = self.engine.data.records
        async with asyncio.timeout(_INDEXING_SECONDS):
            for collection in (await records.collections.all(self.customer)).values():
                while await records.is_indexing(collection):  # noqa: ASYNC110
                    await asyncio.sleep(0.05)


def _as_played(folder: Folder) -> Folder:
    """Any person is let in, and an assisted agent's draft is its reply."""
    for channel in folder.business.channels:
        channel.allowlist, channel.restricted = [], False
    for agent in folder.business.agents:
        agent.mode = None
    return folder
