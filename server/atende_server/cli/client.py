"""The JSON API of a running server, as the client commands use it."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Self

import httpx2

from atende_engine.core.errors import AtendeError, Invalid, Unavailable
from atende_engine.core.types import Json

DEFAULT_URL = "http://127.0.0.1:8080"

_TIMEOUT = httpx2.Timeout(300, connect=5)
# Between two events there may be a whole model call, and the embedded model's first download.
MODEL_TIMEOUT = httpx2.Timeout(1800, connect=5)
_MAX_EVENT_BYTES = 64 << 20
_PIECE_BYTES = 1 << 18
_START_SECONDS = 5
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_WHERE_TOKENS_ARE = (
    "set ATENDE_TOKEN to a customer's key or the admin token, which is in .atende/admin-token unless you chose your own"
)


class ConnectionLost(Unavailable):
    """The call may have reached the server."""


class Api:
    def __init__(self, url: str, token: str | None, timeout: httpx2.Timeout = _TIMEOUT) -> None:
        try:
            address = httpx2.URL(url)
        except httpx2.InvalidURL:
            address = httpx2.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo:
            raise Invalid(f"ATENDE_URL: must be an address such as {DEFAULT_URL}")
        self.url = url.rstrip("/")
        self._http = httpx2.Client(base_url=address, timeout=timeout, trust_env=address.host not in _LOOPBACK)
        if token:
            self._set_header("Authorization", f"Bearer {token.strip()}", source="ATENDE_TOKEN")

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        return cls(environment.get("ATENDE_URL") or DEFAULT_URL, environment.get("ATENDE_TOKEN"))

    def close(self) -> None:
        self._http.close()

    def act_for(self, customer_id: str | None) -> None:
        """Name the customer of the calls that follow, as the admin token must."""
        if customer_id:
            self._set_header("X-Host-Id", customer_id, source="--customer")

    def wait_if_starting(self) -> None:
        """Give a server that was started just now the time to serve. Any fault is for the next call to name."""
        deadline = time.monotonic() + _START_SECONDS
        with suppress(httpx2.HTTPError):
            while time.monotonic() < deadline:
                with suppress(httpx2.ConnectError):
                    if self._http.get("/healthz", timeout=_START_SECONDS).status_code != 503:
                        return
                time.sleep(0.1)

    def call(self, method: str, path: str, body: Json | None = None, **query: str) -> Json:
        with self._reaching():
            response = self._http.request(method, path, json=body, params=query)
            self._raise_refusal(response)
            return dict(response.json())

    def upload(self, path: str, body: Json, sent: Callable[[float], None]) -> Json:
        """Post a large body, and tell `sent` what share of it has gone."""
        content = json.dumps(body).encode()

        def pieces() -> Iterator[bytes]:
            for start in range(0, len(content), _PIECE_BYTES):
                yield content[start : start + _PIECE_BYTES]
                sent((start + _PIECE_BYTES) / len(content))

        with self._reaching():
            response = self._http.post(path, content=pieces(), headers={"Content-Type": "application/json"})
            self._raise_refusal(response)
            return dict(response.json())

    def listed(self, path: str, **query: str) -> Iterator[Json]:
        """Everything on a list, page after page."""
        while True:
            page = self.call("GET", path, None, **query)
            yield from page.get("data", [])
            if not page.get("next_page_token"):
                return
            query["page_token"] = page["next_page_token"]

    def events(self, path: str, body: Json) -> Iterator[Json]:
        """The server-sent events of a call, as they come."""
        with self._reaching(), self._http.stream("POST", path, json=body, timeout=MODEL_TIMEOUT) as response:
            self._raise_refusal(response)
            for event in httpx2.EventSource(response, max_event_size=_MAX_EVENT_BYTES):
                yield json.loads(event.data)

    def _set_header(self, name: str, value: str, source: str) -> None:
        if not (value.isascii() and value.isprintable()):
            raise Invalid(f"{source}: has a character that does not belong there")
        self._http.headers[name] = value.strip()

    def _raise_refusal(self, response: httpx2.Response) -> None:
        if response.is_success:
            return
        try:
            error = json.loads(response.read())["error"]
            message, code = error["message"], error["code"]
        except (ValueError, KeyError, TypeError):
            raise Unavailable(f"{self.url} answered HTTP {response.status_code}; is ATENDE_URL right?") from None
        if code == "unauthenticated":
            sent = "Authorization" in self._http.headers
            message = f"{message if sent else 'the server needs a token'}; {_WHERE_TOKENS_ARE}"
        elif code == "invalid" and "must name a customer" in message:
            message = "name the customer with --customer ID; its id is in its atende.yaml"
        raise AtendeError(message, code=code)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise Unavailable(f"cannot reach {self.url} ({error}); start `atende serve`, or set ATENDE_URL") from None
        except httpx2.TimeoutException:
            raise Unavailable(f"{self.url} took too long to answer") from None
        except (json.JSONDecodeError, httpx2.SSEError):
            raise Unavailable(f"{self.url} does not answer as atende does; is ATENDE_URL right?") from None
        except httpx2.TransportError:
            raise ConnectionLost(f"the connection to {self.url} was lost") from None
