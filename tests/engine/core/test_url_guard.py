"""Names are resolved by a table, and every connection is to a server that the test starts on loopback."""

import gzip
from ipaddress import ip_address

import httpx2
import pytest

from atende_engine.core.errors import Invalid
from atende_engine.core.url_guard import Refused, UrlGuard, is_public
from tests.standins.certificates import serving_as
from tests.standins.providers import Raw
from tests.standins.web import Site

PUBLIC = "8.8.8.8 200.147.67.142 2001:4860:4860::8888 ::ffff:8.8.8.8 64:ff9b::808:808"
NOT_PUBLIC = """
    0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.1 127.9.9.9 168.63.129.16 169.254.169.254 172.16.0.1 192.0.0.192 192.168.1.1
    198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1
    2001::1 2001:db8::1 2002:a00:1:: fd00::1 fe80::1 fe80::1%eth0 fec0::1 ff0e::1
"""


def guard(*allowed, **names):
    async def resolve(host):
        if (found := names.get(host.removesuffix(".test"))) is None:
            raise OSError("no such name")
        return found

    return UrlGuard(allowed, resolve)


async def get(url, *, allowed=("hook.test", "other.test"), seconds=10, **options):
    transport = guard(*allowed, hook=["127.0.0.1"], other=["127.0.0.1"]).transport(seconds, max_bytes=10_000)
    async with httpx2.AsyncClient(transport=transport, **options) as http:
        return await http.get(url)


@pytest.fixture
def site():
    with Site() as site:
        site.url = f"http://hook.test:{site.port}"
        yield site


@pytest.mark.parametrize("address", [*PUBLIC.split(), *NOT_PUBLIC.split()])
def test_only_a_globally_routed_unicast_address_is_public(address):
    assert is_public(ip_address(address)) == (address in PUBLIC.split())


@pytest.mark.parametrize(
    ("url", "rule"),
    [
        ("http://public.test", "must be https"),
        ("ftp://listed.test", "must be an https URL"),
        ("public.test/path", "must be an https URL"),
        ("https://", "must be an https URL"),
        ("https://public.test:99999", "port|must be a URL"),
        ("https://public.test/\r\nx", "must be a URL"),
        ("https://listed.test@public.test", "no user or password"),
        ("https://private.test", "public addresses only"),
        ("https://mixed.test", "public addresses only"),
        ("https://unknown.test", "public addresses only"),
        ("https://sub.listed.test", "public addresses only"),
    ],
)
async def test_a_bad_url_is_not_saved(url, rule):
    names = {"public": ["8.8.8.8"], "private": ["10.0.0.1"], "mixed": ["8.8.8.8", "::1"]}
    with pytest.raises(Invalid, match=f"^base_url: .*({rule})"):
        await guard("listed.test", **names).check(url, "base_url")


@pytest.mark.parametrize("url", ["https://public.test:8443/a?b", "http://LISTED.test./a", "http://[::1]:81"])
async def test_a_public_or_listed_host_may_be_saved(url):
    assert await guard(" Listed.test", "[::1]", public=["8.8.8.8"]).check(url, "url") is None


async def test_a_call_checks_the_address_again_before_it_connects(site):
    with pytest.raises(Refused, match="public addresses only"):
        await get(f"https://hook.test:{site.port}", allowed=())


async def test_a_call_goes_to_the_checked_address_under_its_name_and_past_any_proxy(site, monkeypatch):
    with Site() as proxy:
        for variable in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(variable, proxy.url)
        site.script(Raw(200, gzip.compress(b"ok"), {"Content-Encoding": "gzip"}))
        assert (await get(f"{site.url}/a?b=1")).text == "ok"
    assert [(r.path, r.headers["host"]) for r in site.requests] == [("/a?b=1", f"hook.test:{site.port}")]
    assert not proxy.requests


async def test_tls_is_verified_against_the_name(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    with Site(serving_as("hook.test", tmp_path / "cert.pem")) as site:
        assert (await get(f"https://hook.test:{site.port}")).status_code == 200
        with pytest.raises(httpx2.ConnectError, match="mismatch"):
            await get(f"https://other.test:{site.port}")
    assert len(site.requests) == 1


async def test_a_redirect_is_not_followed_even_by_a_client_that_would(site):
    site.script(Raw(307, headers={"Location": f"{site.url}/next"}))
    with pytest.raises(Refused, match="redirect"):
        await get(site.url, follow_redirects=True)
    assert len(site.requests) == 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Raw(200, b"x" * 10_001), "more than 10,000 bytes"),
        (Raw(200, gzip.compress(b"x" * 5_000_000, mtime=0), {"Content-Encoding": "gzip"}), "more than 10,000 bytes"),
        (Raw(200, b"x", {"Content-Encoding": "gzip, gzip"}), "layer of compression"),
    ],
)
async def test_a_large_answer_is_refused(site, reply, cause):
    site.script(reply)
    with pytest.raises(Refused, match=cause):
        await get(site.url)


async def test_a_slow_answer_is_given_up(site):
    site.script(Raw(200, delay=60))
    with pytest.raises(Refused, match="no whole answer"):
        await get(site.url, seconds=0.1)
