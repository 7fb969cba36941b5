"""All three views with no mouse, and on a phone."""

from playwright.async_api import expect

from tests.e2e.console.browsing import PHONE, button, fits_its_width, send, tab_to
from tests.e2e.test_turn_routes import open_channel
from tests.standins.replies import answer, plan, question_plan

LONG_WORD = "x" * 200


async def test_every_view_works_by_keyboard_alone(visit, example, provider):
    async def use(target, typing=""):
        await tab_to(page, target)
        await page.keyboard.type(typing)
        await page.keyboard.press("Enter")

    handoff = plan(("respondToUser", {"message": "Certo.", "handoff": True}))
    provider.script(question_plan("Qual plano?", "Essencial", "Premium"), handoff)
    page = await visit()
    await expect(page.get_by_label("API key")).to_be_focused()
    await page.keyboard.insert_text(example.token)
    await page.keyboard.press("Enter")

    await use(page.get_by_label("Message", exact=True), "quero um plano")
    await use(page.get_by_role("button", name="interruptForInput"))
    await expect(page.locator(".step-detail")).to_contain_text("Qual plano?")
    await use(button(page, "Premium"))

    await use(page.get_by_role("link", name="Open in the inbox"))
    await use(button(page, "Take over"))
    await expect(page.get_by_label("Your reply")).to_be_focused()
    await page.keyboard.type("Sou a Bia.\n")
    await expect(page.locator(".messages")).to_contain_text("Sou a Bia.")
    await use(button(page, "Release to the agents"))
    await expect(page.get_by_text("With the agent", exact=True)).to_be_visible()

    await use(page.get_by_role("link", name="Routers"))
    await use(page.get_by_label("Message to try"), "posso pagar por Pix?")
    await expect(page.locator(".trial")).to_contain_text("Financeiro")


async def test_no_view_is_wider_than_a_phone(visit, example, shop, provider):
    open_channel(shop.http, "zap", mode="assisted")
    provider.script(plan(*[("analyzeDateMention", {"text": LONG_WORD})] * 4, "respondToUser"), answer(LONG_WORD))
    page = await visit(shop.token, viewport=PHONE, locale="pt-BR", color_scheme="dark")
    await page.get_by_text("Quem sou eu").click()
    await page.get_by_label("Nome").fill(LONG_WORD)
    await button(page, "Ser esta pessoa").click()
    await page.get_by_label("Canal").select_option("zap")
    await send(page, LONG_WORD)
    for number in (0, 3):  # A row that is wider than the screen scrolls to both of its ends.
        await page.locator(".step").nth(number).click()
        await expect(page.locator(".step").nth(number)).to_be_in_viewport(ratio=0.99)
    await expect(page.locator(".step-detail")).to_contain_text(LONG_WORD)
    assert await fits_its_width(page)

    await page.get_by_role("link", name="Abrir na caixa de entrada").click()
    await expect(button(page, "Aprovar")).to_be_visible()
    assert await fits_its_width(page)
    await page.get_by_role("link", name="← Conversas").click()
    await expect(page.locator(".conversations a")).to_be_visible()
    assert await fits_its_width(page)

    page = await visit(example.token, "routers", viewport=PHONE, locale="pt-BR")
    await send(page, LONG_WORD)
    await expect(page.locator(".trial")).to_be_visible()
    assert await fits_its_width(page)
