"""The charts of an agent's answer."""

import pytest
from playwright.async_api import expect

from tests.e2e.console.browsing import MARKUP, PHONE, fits_its_width, send
from tests.e2e.test_turn_routes import open_channel
from tests.standins.agent import HostedAgent, completed


async def test_each_kind_of_chart_is_drawn_to_scale_and_gives_its_numbers(visit, tenant):
    rows = [["jan", 10], [MARKUP, 30], ["mar", None]]
    charts = [{"type": "chart", "kind": kind, "columns": ["mês", "n"], "rows": rows} for kind in ("bar", "line", "pie")]
    with HostedAgent() as agent:
        agent.script(completed("Veja:", *({"type": "data", "data": chart} for chart in charts)))
        open_channel(tenant.http, "fora", external={"url": agent.url})
        page = await visit(tenant.token, viewport=PHONE)
        await send(page, "vendas por mês")
        await expect(page.locator(".chart")).to_have_count(3)

    short, tall = [(await bar.bounding_box())["height"] for bar in await page.locator(".chart rect").all()]
    dashes = await page.locator(".pie circle").evaluate_all("all => all.map((c) => c.getAttribute('stroke-dasharray'))")
    assert tall == pytest.approx(short * 3, rel=0.02)
    assert dashes == ["25 100", "75 100", "0 100"]
    await expect(page.locator(".chart .dot")).to_have_count(2)
    await page.get_by_text("See the numbers").first.click()
    await expect(page.locator(".chart").first.locator("td")).to_have_text(["jan", "10", MARKUP, "30", "mar", "—"])
    assert await fits_its_width(page)
