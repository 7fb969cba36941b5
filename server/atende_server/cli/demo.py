"""The whole product in one command: serve, apply an example business, and ask it something."""

import asyncio
import json
import os
import shlex
import signal
import sysconfig
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from atende_engine.core.settings import Settings
from atende_engine.engine import open_engine
from atende_engine.models.registry import open_models
from atende_engine.tenancy.keys import Scope
from atende_engine.tenancy.secrets import ADMIN_TOKEN_FILE, given_or_kept
from atende_server.address import Address
from atende_server.cli.apply.applying import apply_folder
from atende_server.cli.apply.folder import read_folder
from atende_server.cli.ask import Asking
from atende_server.cli.client import MODEL_TIMEOUT, Api
from atende_server.cli.examples import FOLDERS, ExampleName
from atende_server.cli.models import pull_models
from atende_server.cli.terminal import Terminal
from atende_server.cli.warm_up import warm_up
from atende_server.logs import log_to_stderr
from atende_server.serving import serving


class _Tour(NamedTuple):
    request: str
    next_request: str
    chat_arguments: tuple[str, ...]


_TOURS: dict[ExampleName, _Tour] = {
    "shop": _Tour("Vocês abrem no sábado?", "Quanto custa a caneca?", ("Site",)),
    "broker": _Tour(
        "Busque informações sobre planos de saúde na base de conhecimento e responda de forma clara.",
        "Qual é a carência para parto?",
        ("WhatsApp",),
    ),
    "clinic": _Tour(
        "Quanto custa uma consulta?",
        "Quais horários estão livres na próxima segunda-feira, na unidade Centro?",
        ("WhatsApp", "--phone", "+5511900000001"),  # Somebody who has orders.
    ),
}
_KEY_NAME = "demo"
_KEY_SCOPES = [scope for scope in Scope if scope is not Scope.RUNS_END_USER]


def run_demo(settings: Settings, terminal: Terminal, example: ExampleName, *, port: int, once: bool) -> None:
    folder, tour = FOLDERS[example], _TOURS[example]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log_to_stderr()
    # Serving comes first, so that a busy port or data folder shows before a download of minutes.
    with _in_background(settings, port) as (address, served):
        terminal.note("Getting the models ready; only the first run downloads them", "bold")
        pull_models(settings)
        admin_token = given_or_kept(settings.admin_token, settings.data_dir / ADMIN_TOKEN_FILE)
        with closing(Api(f"http://{address}", admin_token, MODEL_TIMEOUT)) as api:
            terminal.note(f"\nApplying the example business in {folder}", "bold")
            apply_folder(read_folder(folder, {}), api, terminal, customer_id=None, confirmed=True)
            terminal.note(f"\n> {tour.request}\n", "bold")
            Asking(api, terminal).until_answered({"instructions": tour.request})
            if once:
                return
            if asyncio.run(_uses_the_embedded_model(settings)):
                terminal.note("\nPreparing the model for the playground; the first time takes minutes", "bold")
                warm_up(api)
            token = _new_key(api)
        with suppress(KeyboardInterrupt):
            terminal.say(f"\nServing until Ctrl-C. Open http://{address}/console and sign in with this key:", "bold")
            terminal.say(f"\n{token}")
            terminal.say("\nOr, in another terminal, try:", "bold")
            for command in _commands_to_try(address, token, tour):
                terminal.say(f"\n{command}")
            served.result()


@contextmanager
def _in_background(settings: Settings, port: int) -> Iterator[tuple[Address, Future[None]]]:
    """Serve from a thread, which leaves this one to the terminal and Ctrl-C. The future fails if the server does."""
    ready: Future[Address] = Future()
    stop: Future[None] = Future()

    async def serve() -> None:
        async with open_engine(settings, os.environ) as engine, serving(engine, settings, port=port) as address:
            ready.set_result(address)
            await asyncio.wait([asyncio.wrap_future(stop)])

    with ThreadPoolExecutor(1) as thread:
        served = thread.submit(asyncio.run, serve())
        try:
            wait(list[Future[Any]]([ready, served]), return_when=FIRST_COMPLETED)
            if served.done():
                served.result()
            yield ready.result(), served
        finally:
            stop.set_result(None)


async def _uses_the_embedded_model(settings: Settings) -> bool:
    async with open_models(settings, os.environ) as models:
        return models.default is models.local


def _new_key(api: Api) -> str:
    """An operator's key to the example, so that the admin token is never printed. The last demo's key is revoked."""
    for key in list(api.listed("/ai/keys")):
        if key.get("name") == _KEY_NAME:
            api.call("DELETE", f"/ai/keys/{key['id']}")
    return str(api.call("POST", "/ai/keys", {"name": _KEY_NAME, "scopes": _KEY_SCOPES})["token"])


def _commands_to_try(address: Address, token: str, tour: _Tour) -> list[str]:
    url, authorization = f"http://{address}", f"Authorization: Bearer {token}"
    body = json.dumps({"instructions": tour.next_request}, ensure_ascii=False)
    as_json, method = "Content-Type: application/json", "atende.v1.EngineService/RunWithAgents"
    program = str(Path(sysconfig.get_path("scripts"), "atende"))
    commands = (
        ["curl", f"{url}/runWithAgents", "-H", authorization, "-H", as_json, "-d", body],
        ["grpcurl", "-plaintext", "-H", authorization, "-d", body, str(address), method],
        [f"ATENDE_URL={url}", f"ATENDE_TOKEN={token}", program, "ask", tour.next_request],
        [f"ATENDE_URL={url}", f"ATENDE_TOKEN={token}", program, "chat", *tour.chat_arguments],
    )
    return [shlex.join(command) for command in commands]
