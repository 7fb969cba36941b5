"""Retake docs/console.png: the playground on the example business, with the tests' stand-in for the model.

Run it from the repository's root, with `chromium` on the PATH: `python -m scripts.console_screenshot`.
"""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, expect, sync_playwright

from atende_server.cli.examples import FOLDERS
from tests.e2e.command import atende
from tests.e2e.conftest import using
from tests.e2e.harness import Server, Tenant
from tests.standins.providers import ProviderStandIn
from tests.standins.replies import answer, plan, question_plan

PICTURE = Path(__file__).resolve().parent.parent / "docs/console.png"

CHAT = {
    "Qual é a carência para parto?": [answer("São 300 dias, nos três planos.")],
    "Como está o meu chamado?": [question_plan("É sobre qual assunto?", "Carteirinha", "Outro assunto")],
    "Carteirinha": [
        plan(
            ("findTicketByProtocol", {"protocol": "4101"}),
            ("findLeadByContact", {"contact": "(11) 95550-0101"}),
            ("ragSearch", {"query": "{{2.ticket.subject}}"}),
        ),
        answer("Ana, o seu chamado 4101 continua aberto: “Carteirinha não chegou”.", used=[]),
    ],
}


@contextmanager
def example_business() -> Iterator[tuple[Tenant, ProviderStandIn]]:
    with (
        TemporaryDirectory() as folder,
        ProviderStandIn() as provider,
        closing(Server(Path(folder), **using(provider))) as server,
    ):
        atende("apply", FOLDERS["broker"], "--yes", server=server.start()).check_returncode()
        yield Tenant(server, "ipe-saude"), provider


def chat(page: Page, business: Tenant, provider: ProviderStandIn) -> None:
    page.goto(f"{business.server.url}/console")
    page.locator("[type=password]").fill(business.token)
    page.keyboard.press("Enter")
    page.locator("summary").click()
    page.locator("[name=name]").fill("Ana Souza")
    page.locator("[name=phone]").fill("(11) 95550-0101")
    page.locator(".person button").click()
    page.locator("summary").click()
    for text, replies in CHAT.items():
        provider.script(*replies)
        page.locator("textarea").fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("[data-busy]")).to_have_count(0, timeout=60_000)
    page.locator(".run [role=status] [data-tone=good]").wait_for()


def main() -> None:
    with example_business() as (business, provider), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(locale="en-US", viewport={"width": 1200, "height": 760})
        chat(page, business, provider)
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
