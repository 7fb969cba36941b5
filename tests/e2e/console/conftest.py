"""One real server and one real Chromium. Playwright's async API shares the loop of the other async tests."""

import json
from contextlib import AsyncExitStack, closing

import pytest
from playwright.async_api import async_playwright, expect

from atende_server.cli.examples import FOLDERS
from tests.e2e.command import atende
from tests.e2e.conftest import using
from tests.e2e.console.browsing import DESKTOP, PATIENCE_MS, watched
from tests.e2e.harness import Server, Tenant, tool
from tests.e2e.test_turn_routes import open_channel
from tests.standins.replies import small_talk


@pytest.fixture(scope="session")
def server(tmp_path_factory, shared_provider):
    variables = using(shared_provider) | {"ATENDE_ALLOWED_PRIVATE_HOSTS": "127.0.0.1"}
    with closing(Server(tmp_path_factory.mktemp("console"), **variables)) as server:
        yield server.start()


@pytest.fixture(scope="session")
def example(server):
    done = atende("apply", FOLDERS["broker"], "--yes", server=server)
    assert done.returncode == 0, done.stderr
    return Tenant(server, "ipe-saude")


@pytest.fixture
def shop(tenant, provider):
    """A customer whose channel `site` has an agent that says "Olá!"."""
    provider.respond = lambda _: small_talk("Olá!")
    open_channel(tenant.http, "site")
    return tenant


@pytest.fixture(scope="session")
async def browser():
    expect.set_options(timeout=PATIENCE_MS)
    async with async_playwright() as playwright:
        chromium = await playwright.chromium.launch(
            executable_path=tool("chromium"),
            args=["--disable-gpu", "--disable-quic"],
            ignore_default_args=["--disable-back-forward-cache"],  # An operator's browser has it.
        )
        yield chromium
        await chromium.close()


@pytest.fixture
async def visit(browser, server):
    """`visit(token, view)` gives a page of its own, signed in. `failing` names the paths that may answer an error."""
    async with AsyncExitStack() as pages:

        async def visit(token=None, view="", *, at=server, failing=(), has_clock=False, **options):
            context = await browser.new_context(**{"locale": "en-US", "viewport": DESKTOP} | options)
            pages.push_async_callback(context.close)
            context.set_default_timeout(PATIENCE_MS)
            page = pages.enter_context(watched(await context.new_page(), at.url, failing))
            if has_clock:
                await page.clock.install()
            if token:
                await page.add_init_script(f"sessionStorage['atende.session'] = '{json.dumps({'token': token})}'")
            await page.goto(f"{at.url}/console#{view}")
            return page

        yield visit
