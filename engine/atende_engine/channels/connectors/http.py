"""A connector's calls to its platform, through the URL guard."""

from collections.abc import Mapping
from hmac import compare_digest

import httpx2

from atende_engine.channels.connectors.connector import NotSent, PlatformError
from atende_engine.core.errors import TooLarge
from atende_engine.core.types import Json
from atende_engine.core.url_guard import (
    MAX_RESPONSE_BYTES,
    BadAddress,
    Redirected,
    ResponseTooLarge,
    UrlGuard,
    cause_of,
)
from atende_engine.outbound.files import File

CALL_SECONDS = 20
DOWNLOAD_SECONDS = 60
_MAX_REDIRECTS = 3


class PlatformHttp:
    """Both methods give the answer whatever its status, since only a connector knows what that means."""

    def __init__(self, guard: UrlGuard) -> None:
        self._guard = guard

    async def call(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        json: Json | None = None,
        *,
        seconds: float = CALL_SECONDS,
        max_bytes: int | None = None,
        files: Mapping[str, File] | None = None,
    ) -> httpx2.Response:
        """Raises `NotSent` if the platform cannot have acted, and a plain `PlatformError` if it may have.

        An answer over a given `max_bytes` is `TooLarge`. With `files`, it is a form whose other fields are `json`'s.
        """
        uploads = {name: (file.name, file.content, file.content_type) for name, file in (files or {}).items()}
        body: Json = {"data": json, "files": uploads} if uploads else {"json": json}
        try:
            return await self._send(httpx2.Request(method, url, headers=headers, **body), seconds, max_bytes)
        except Redirected as error:
            raise NotSent(f"the platform {error}; check base_url", is_channel_fault=True) from None
        except (BadAddress, httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            subject = "base_url" if isinstance(error, BadAddress) else "the platform"
            raise NotSent(f"{subject} {cause_of(error)}", can_retry=True, is_channel_fault=True) from None
        except httpx2.HTTPError as error:
            raise PlatformError(f"the platform {cause_of(error)}", can_retry=method == "GET") from None

    async def download(self, url: str, max_bytes: int, headers: Mapping[str, str] | None = None) -> httpx2.Response:
        """Follows redirects, each through the guard, and drops `headers` on leaving the first URL's origin.

        Raises `TooLarge` or `PlatformError`.
        """
        try:
            place = httpx2.URL(url)
            for _ in range(_MAX_REDIRECTS + 1):
                try:
                    return await self._send(httpx2.Request("GET", place, headers=headers), DOWNLOAD_SECONDS, max_bytes)
                except Redirected as redirect:
                    before, place = place, place.join(redirect.location)
                    headers = headers if origin(place) == origin(before) else None
        except (httpx2.InvalidURL, UnicodeError):
            raise PlatformError("the file's address is not a URL") from None
        except httpx2.HTTPError as error:
            can_retry = not isinstance(error, BadAddress)
            raise PlatformError(f"the file's address {cause_of(error)}", can_retry=can_retry) from None
        raise PlatformError(f"the file's address redirects more than {_MAX_REDIRECTS} times")

    async def _send(self, request: httpx2.Request, seconds: float, max_bytes: int | None) -> httpx2.Response:
        transport = self._guard.transport(seconds, max_bytes or MAX_RESPONSE_BYTES)
        request.headers["user-agent"] = "atende"
        try:
            return await transport.handle_async_request(request)
        except ResponseTooLarge:
            if max_bytes:
                raise too_large(max_bytes) from None
            raise


def too_large(max_bytes: int) -> TooLarge:
    return TooLarge(f"the file has more than {max_bytes:,} bytes")


def is_same(given: str, secret: str) -> bool:
    """In constant time, whatever characters a caller sent."""
    return compare_digest(given.encode(errors="surrogatepass"), secret.encode())


def origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def json_of(response: httpx2.Response) -> Json:
    """Empty for what is not a JSON object, such as a proxy's error page."""
    try:
        body = response.json()
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def downloaded(response: httpx2.Response, name: str, media_type: str = "") -> File:
    if not response.is_success:
        # An event can come before its file has reached storage.
        can_retry = response.status_code in (404, 429) or response.is_server_error
        raise PlatformError(f"the file's address answered HTTP {response.status_code}", can_retry=can_retry)
    media_type = media_type or response.headers.get("content-type", "application/octet-stream")
    return File(name, media_type, response.content)
