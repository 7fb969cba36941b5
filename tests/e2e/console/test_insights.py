from playwright.async_api import expect

from tests.e2e.console.browsing import MARKUP, PHONE, button, fits_its_width, tab_to, write
from tests.standins.replies import answer


async def test_an_operator_reads_the_figures_and_answers_a_question_on_a_phone(visit, shop, provider):
    write(shop, "Ana", "Oi")
    provider.respond = lambda _: answer("Vou chamar alguém.", used=(), handoff=True)
    write(shop, "Bia", "Quero um atendente")
    provider.respond = lambda _: answer("Não sei.", used=(), unanswered=True)
    write(shop, "Caio", "Sou o Caio, meu CPF é 529.982.247-25. Tem estacionamento?")
    write(shop, "Davi", "Bom dia, aqui é o Davi Prado, meu telefone é (11) 95550-0101. Vocês têm estacionamento?")
    write(shop, "Eva", MARKUP)
    page = await visit(shop.token, "insights", viewport=PHONE, locale="pt-BR")
    await expect(page.locator(".figures dd")).to_contain_text(["5", "80%"])
    await expect(page.locator(".reasons li")).to_have_text(["O agente chamou a equipe.1"])
    await page.get_by_label("Período").select_option("30")
    await expect(page.locator(".chart tr")).to_have_count(31)
    rows = page.locator(".questions > li")
    await expect(rows).to_contain_text(["2 vezes", MARKUP])
    await expect(rows.first.get_by_role("link")).to_have_count(2)

    await tab_to(page, rows.first.get_by_text("Responder"))
    for key in ("Enter", "Tab", "Tab"):
        await page.keyboard.press(key)
    await page.keyboard.type("Sim, na rua de trás.")
    await page.reload()
    await expect(rows.first.locator("textarea")).to_have_value("Sim, na rua de trás.")
    assert await fits_its_width(page)
    await button(page, "Publicar").click()
    await expect(rows).to_have_count(1)
    await page.reload()
    await expect(rows).to_contain_text([MARKUP])
    await expect(rows).to_have_count(1)
    [listed] = shop.http.get("/ai/documents").json()["data"]
    document = shop.http.get(f"/ai/documents/{listed['id']}").json()
    assert (document["visibility"], document["text"]) == ("public", "Tem estacionamento?\nSim, na rua de trás.")


async def test_a_link_opens_a_run_with_its_agent_and_version(visit, shop):
    write(shop, "Ana", "Oi")
    [run] = shop.http.get("/ai/runs").json()["data"]
    agent = shop.http.get(f"/ai/agents/{run['agent_id']}").json()["config"]["name"]
    page = await visit(shop.token, f"run/{run['id']}")
    await expect(page.locator(".run dd")).to_contain_text([agent, "1"])
    await page.get_by_role("link", name="Open the conversation").click()
    await expect(page.locator(".log")).to_contain_text("Olá!")
