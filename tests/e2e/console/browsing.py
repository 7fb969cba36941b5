"""What the console's tests do in a page, and what they never allow it."""

import asyncio
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.async_api import expect

from tests.e2e.test_turn_routes import turn

PATIENCE_MS = 30_000
DESKTOP = {"width": 1280, "height": 760}
PHONE = {"width": 360, "height": 740}
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"
PICTURE_URL = "https://pictures.test/a.png"
PICTURE = (Path(__file__).parents[3] / "docs/console.png").read_bytes()

# Signing in asks for the customers, to tell the admin from a key.
_PROBE = "/ai/customers"


@contextmanager
def watched(page, origin, failing):
    """Fails on a request to another origin, a dialog, an exception, or anything in the browser's console."""
    faults, allowed = [], (f"{origin}/", f"blob:{origin}/", PICTURE_URL)

    def note(message):
        path = urlsplit(message.location["url"]).path
        if not (message.text.startswith("Failed to load resource") and path.startswith((_PROBE, *failing))):
            faults.append(f"{path}: {message.text}")

    page.on("console", note)
    page.on("pageerror", lambda error: faults.append(error.stack or error.message))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda request: request.url.startswith(allowed) or faults.append(request.url))
    yield page
    assert not faults, faults


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def sign_in(page, token):
    await page.locator("input[type=password]").fill(token)
    await page.keyboard.press("Enter")


async def send(page, text):
    box = page.locator(".composer textarea:visible")
    await box.fill(text)
    await box.press("Enter")


async def tab_to(page, target):
    await target.wait_for()
    for _ in range(40):
        await page.keyboard.press("Tab")
        if await target.evaluate("element => element === document.activeElement"):
            assert await target.evaluate("element => getComputedStyle(element).outlineStyle") == "solid"
            return
    raise AssertionError(f"Tab never reaches {target}")


async def fits_its_width(page):
    """Whether neither the page nor any panel has more than its width shows."""
    return await page.evaluate(
        "[...document.querySelectorAll('html, .panel, .log, .scroller')].every(e => e.scrollWidth <= e.clientWidth)"
    )


@asynccontextmanager
async def held(page, pattern):
    """Keeps back the server's answers to these URLs until the block ends. Gives an event for the first of them."""
    arrived, released = asyncio.Event(), asyncio.Event()

    async def hold(route):
        response = await route.fetch()
        arrived.set()
        await released.wait()
        await route.fulfill(response=response)

    await page.route(pattern, hold)
    try:
        yield arrived
    finally:
        released.set()
        await page.unroute_all(behavior="wait")


async def serve_the_picture(page):
    await page.route(PICTURE_URL, lambda route: route.fulfill(body=PICTURE, content_type="image/png"))


async def expect_drawn(picture):
    await picture.scroll_into_view_if_needed()
    await expect(picture).not_to_have_js_property("naturalWidth", 0)


async def lose_the_answer(route):
    await route.fetch()
    await route.abort()


async def calls_during(page, seconds):
    """The URLs that the page asks for by itself in that time, by its own clock, which must be installed."""
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    await page.clock.run_for(seconds * 1000)
    await page.evaluate("fetch('/console/icon.svg')")  # By its end, every earlier request has been reported.
    return urls[:-1]


def write(tenant, name, /, text, channel="site", **user):
    """An end user's message, from outside the console. Gives the texts of the reply."""
    ref = f"usr_{name}"
    message = turn(ref, user={"ref": ref, "name": name} | user, input={"parts": [{"type": "text", "text": text}]})
    reply = tenant.http.post(f"/turns/{channel}", json=message).raise_for_status().json()
    return [part["text"] for part in reply["outputs"]]
