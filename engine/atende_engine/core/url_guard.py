"""The one guard for every URL that a customer supplies, so that none can reach the installation's own network."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import aclosing, suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2

from atende_engine.core.errors import Invalid

MAX_RESPONSE_BYTES = 2**20
_CONNECT_SECONDS = 4
_RESOLVE_SECONDS = 5

_NAT64 = ip_network("64:ff9b::/96")
_IPV6_UNICAST = ip_network("2000::/3")
_NOT_PUBLIC = [ip_network(block) for block in ("192.0.0.0/24", "168.63.129.16/32", "2001::/23", "2002::/16")]
"""What `is_global` passes in some or all Pythons: protocol assignments, Azure's host agent, and tunnels into IPv4."""

Resolve = Callable[[str], Awaitable[list[str]]]
Send = Callable[[httpx2.Request], Awaitable[httpx2.Response]]


class Refused(httpx2.TransportError):
    """The guard stopped a call. The message is ours, and safe to show."""


class BadAddress(Refused):
    """Nothing was sent."""


class Redirected(Refused):
    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(f"answered with a redirect (HTTP {response.status_code}), which is never followed")
        self.location = response.headers.get("location", "")


class ResponseTooLarge(Refused):
    def __init__(self, max_bytes: int) -> None:
        super().__init__(f"answered with more than {max_bytes:,} bytes")


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _IPV6_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in block for block in _NOT_PUBLIC)


def cause_of(error: httpx2.HTTPError) -> str:
    """Why a call failed, without the other side's words or the URL, which may hold a secret."""
    return str(error) if isinstance(error, Refused) else f"could not be reached ({type(error).__name__})"


async def _system_resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(place[0]) for *_, place in found))


class UrlGuard:
    def __init__(self, allowed_hosts: Iterable[str] = (), resolve: Resolve = _system_resolve) -> None:
        self._allowed = {_plain(host) for host in allowed_hosts}
        self._resolve = resolve
        self._wire: asyncio.Task[httpx2.AsyncHTTPTransport] | None = None

    async def check(self, url: str, field: str) -> None:
        """Raise `Invalid` for a URL that is about to be saved. Every call checks again, since a name can move."""
        try:
            parsed = httpx2.URL(url)
            if parsed.userinfo:
                raise Refused("must hold no user or password")
            if not self._is_exempt(parsed):
                await self._addresses(parsed)
        except (httpx2.InvalidURL, UnicodeError):
            raise Invalid(f"{field}: must be a URL, such as https://example.com/path") from None
        except Refused as refusal:
            raise Invalid(f"{field}: {refusal}") from None

    def transport(self, seconds: float, max_bytes: int = MAX_RESPONSE_BYTES) -> httpx2.AsyncBaseTransport:
        """What every call to such a URL goes through. A client that is given a transport uses no proxy variable."""
        return _GuardedTransport(self._send, seconds, max_bytes)

    def streaming_transport(self) -> httpx2.AsyncBaseTransport:
        """For answers that are read as they come. The caller limits the time, and may follow a redirect through it."""
        return _StreamingTransport(self._send)

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        """Connects to the very address that was checked, with TLS still verified against the name."""
        *first, last = await self._addresses(request.url)
        for address in first:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await self._send_to(address, request)
        return await self._send_to(last, request)

    async def _send_to(self, address: str, request: httpx2.Request) -> httpx2.Response:
        pinned = httpx2.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={"sni_hostname": request.url.raw_host.decode(), "timeout": {"connect": _CONNECT_SECONDS}},
        )
        pinned.headers["connection"] = "close"
        return await (await self._connections()).handle_async_request(pinned)

    async def _addresses(self, url: httpx2.URL) -> list[str]:
        """Where a call to the URL may connect, or `Refused`."""
        exempt = self._is_exempt(url)
        try:
            async with asyncio.timeout(_RESOLVE_SECONDS):
                found = await self._resolve(url.raw_host.decode())
        except (OSError, UnicodeError):
            found = []
        if not found or not (exempt or all(is_public(ip_address(address)) for address in found)):
            # One message for both, or it would tell which internal names exist.
            rule = "" if exempt else " to public addresses only, or be in ATENDE_ALLOWED_PRIVATE_HOSTS"
            raise BadAddress(f"must have a host that resolves{rule}")
        return found

    async def _connections(self) -> httpx2.AsyncHTTPTransport:
        """The connections under every guarded transport. Made in a thread, since it reads the trusted certificates."""
        # A pool goes by address, so a kept connection could serve a name that its certificate was never checked for.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        self._wire = self._wire or asyncio.create_task(asyncio.to_thread(httpx2.AsyncHTTPTransport, limits=limits))
        return await asyncio.shield(self._wire)

    def _is_exempt(self, url: httpx2.URL) -> bool:
        """Whether the administrator listed its host. Raises `Refused` for what is wrong wherever the host leads."""
        if url.scheme not in ("http", "https") or not url.raw_host or not 0 <= (url.port or 0) < 2**16:
            raise BadAddress("must be an https URL with a host and a valid port")
        exempt = _plain(url.raw_host.decode()) in self._allowed
        if url.scheme == "http" and not exempt:
            raise BadAddress("must be https, unless its host is in ATENDE_ALLOWED_PRIVATE_HOSTS")
        return exempt


class ClosedGuard(UrlGuard):
    """Lets any URL be saved, and none be called or even looked up."""

    async def check(self, url: str, field: str) -> None:
        pass

    async def _addresses(self, url: httpx2.URL) -> list[str]:
        raise BadAddress("is never called in a scenario")


def _plain(host: str) -> str:
    return host.strip().strip("[]").removesuffix(".").lower()


class _GuardedTransport(httpx2.AsyncBaseTransport):
    """Reads the whole response within its limits, and lets no client see a redirect to follow."""

    def __init__(self, send: Send, seconds: float, max_bytes: int) -> None:
        self._send = send
        self._seconds = seconds
        self._max_bytes = max_bytes

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            async with asyncio.timeout(self._seconds), aclosing(await self._send(request)) as response:
                if response.is_redirect:
                    raise Redirected(response)
                content = await self._read(response)
        except TimeoutError:
            raise Refused(f"gave no whole answer in {self._seconds:g} s") from None
        for name in ("content-encoding", "content-length", "transfer-encoding"):
            response.headers.pop(name, None)
        return httpx2.Response(response.status_code, headers=response.headers, content=content)

    async def _read(self, response: httpx2.Response) -> bytes:
        # Layers of compression can keep the decoder busy without ever giving a byte to count.
        if "," in response.headers.get("content-encoding", ""):
            raise Refused("answered with more than one layer of compression")
        content = bytearray()
        async with aclosing(response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                content += chunk
                if len(content) > self._max_bytes:
                    raise ResponseTooLarge(self._max_bytes)
        return bytes(content)


class _StreamingTransport(httpx2.AsyncBaseTransport):
    def __init__(self, send: Send) -> None:
        self._send = send

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        request.headers["accept-encoding"] = "identity"  # So that the bytes counted are the bytes read.
        response = await self._send(request)
        if response.headers.get("content-encoding", "identity") != "identity":
            await response.aclose()
            raise Refused("answered with compression, which was not asked for")
        return httpx2.Response(response.status_code, headers=response.headers, stream=_Counted(response))


class _Counted(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._response.aiter_raw():
            if self._response.num_bytes_downloaded > MAX_RESPONSE_BYTES:
                raise ResponseTooLarge(MAX_RESPONSE_BYTES)
            yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()
