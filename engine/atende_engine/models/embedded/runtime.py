"""One llama.cpp server: started at first use, started again if it dies or hangs, and called over loopback."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2
import structlog

from atende_engine.core.types import Json
from atende_engine.models.chat import ModelError
from atende_engine.models.embedded.child import Child
from atende_engine.models.embedded.weights import Weights, fetch_weights

_LOAD_SECONDS = 600
_PING_SECONDS = 1


@dataclass(frozen=True)
class _Server:
    weights: Weights
    child: Child
    http: httpx2.AsyncClient
    watch: asyncio.Task[None]


class Runtime:
    def __init__(self, name: str, params: Callable[[Weights], Json], hang_seconds: float = 30) -> None:
        """`params` gives the fields of llama.cpp's `common_params` that this model needs.

        The process answers a ping even while it computes. It is replaced if that takes `hang_seconds`.
        """
        self._name = name
        self._params = params
        self._hang_seconds = hang_seconds
        self._start: asyncio.Task[_Server] | None = None
        self._closed = False

    async def load(self) -> Weights:
        """Wait until the model is fetched and serving."""
        return (await self._server()).weights

    async def post(self, path: str, body: Json) -> Any:
        """The reply's JSON. A refused request is `model_refused`; the caller sets the timeout."""
        for _ in range(2):
            server = await self._server()
            try:
                response = await server.http.post(path, json=body)
            except httpx2.TransportError:
                # The socket closes a moment before the process is seen to end.
                with suppress(TimeoutError):
                    await asyncio.wait_for(server.child.process.wait(), 2)
                continue
            if response.is_success:
                return response.json()
            code = "model_refused" if response.is_client_error else None
            raise ModelError(f"{self._name} answered HTTP {response.status_code}", code=code)
        raise ModelError(f"the process of {self._name} keeps stopping; the machine may be short of memory")

    async def tokenize(self, text: str, *, special: bool = False, framed: bool = False) -> list[int]:
        """Only with `special` does `<|im_end|>` become a control token. `framed` adds the model's start and end."""
        reply = await self.post("/tokenize", {"content": text, "parse_special": special, "add_special": framed})
        return list(reply["tokens"])

    async def replace(self) -> None:
        """End a process that answers pings but not requests. The next request starts another."""
        if self._start and self._start.done() and not self._start.cancelled() and not _ended(self._start):
            await self._start.result().child.stop()

    async def close(self) -> None:
        self._closed = True
        if self._start:
            self._start.cancel()
            (server,) = await asyncio.gather(self._start, return_exceptions=True)
            if isinstance(server, _Server):
                server.watch.cancel()
                await server.child.stop()
                await server.http.aclose()

    async def _server(self) -> _Server:
        if not self._closed:
            if self._start is None or _ended(self._start):
                self._start = asyncio.create_task(self._launch())
            start = self._start
            # Unlike `await`, this leaves the load running for the others when one caller is cancelled.
            await asyncio.wait([start])
            if not start.cancelled():
                return start.result()
        raise ModelError(f"{self._name} was stopped")

    async def _launch(self) -> _Server:
        key = secrets.token_urlsafe()
        http = await asyncio.to_thread(
            httpx2.AsyncClient,
            headers={"Authorization": f"Bearer {key}"},
            timeout=None,
            trust_env=False,
            # An idle connection would hold one of the server's few threads.
            limits=httpx2.Limits(max_connections=16, max_keepalive_connections=0),
        )
        try:
            weights = await fetch_weights(self._name)
            order = {"path": str(weights.file), "key": key, "params": self._params(weights)}
            async with asyncio.timeout(_LOAD_SECONDS):
                # Its log is dropped, since it may quote a prompt.
                child = await Child.start(f"{__package__}.serve", order, purpose=f"load {self._name}", quiet=True)
        except TimeoutError:
            raise ModelError(f"{self._name} did not load within {_LOAD_SECONDS} s", code="model_timeout") from None
        except OSError as error:
            raise ModelError(f"could not load {self._name}: {error.strerror}") from None
        http.base_url = httpx2.URL(child.answer)
        return _Server(weights, child, http, asyncio.create_task(self._watch(child)))

    async def _watch(self, child: Child) -> None:
        """A ping that fails ends the process, so the requests that wait for it go to a new one."""
        try:
            while True:
                await asyncio.sleep(_PING_SECONDS)
                async with asyncio.timeout(self._hang_seconds):
                    await child.ask({}, purpose=f"reach {self._name}")
        except (ModelError, TimeoutError) as error:
            structlog.get_logger().warning("model.stopped", name=self._name, hung=isinstance(error, TimeoutError))


def _ended(start: asyncio.Task[_Server]) -> bool:
    return start.done() and (start.exception() is not None or start.result().child.process.returncode is not None)
