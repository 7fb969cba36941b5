"""Keys, the admin, scopes and languages."""

import pytest
from playwright.async_api import expect

from tests.e2e.console.browsing import button, calls_during, send, sign_in, write
from tests.e2e.harness import ADMIN_TOKEN
from tests.e2e.test_turn_routes import open_channel


async def test_a_key_is_checked_kept_in_the_tab_alone_and_forgotten_on_signing_out(visit, shop):
    page, urls = await visit(), []
    page.on("request", lambda request: urls.append(request.url))
    for wrong in ("", "not-a-key", "chave-€"):
        await sign_in(page, wrong)
        await expect(page.get_by_role("alert")).to_contain_text("The key is not valid")
        await expect(page.locator("[data-busy]")).to_have_count(0)

    await sign_in(page, f" {shop.token} ")
    await expect(page.get_by_label("Channel")).to_have_value("site")
    assert shop.token in await page.evaluate("JSON.stringify(sessionStorage)")
    assert shop.token not in f"{await page.context.storage_state()} {urls} {page.url}"

    await button(page, "Sign out").click()
    await expect(button(page, "Sign in")).to_be_visible()
    assert await page.evaluate("sessionStorage.length") == 0


async def test_a_revoked_key_is_signed_out_and_leaves_nothing_on_screen(visit, shop):
    write(shop, "Ana", "oi")
    key = shop.server.admin.post("/ai/keys", json={"customer_id": shop.id, "scopes": ["data:read"]}).json()
    page = await visit(key["token"], "inbox", failing=["/ai/"], has_clock=True)
    await page.get_by_role("link", name="Ana").click()

    shop.server.admin.delete(f"/ai/keys/{key['id']}", headers={"X-Host-Id": shop.id}).raise_for_status()
    await expect(page.get_by_label("API key")).to_be_focused()
    await expect(page.get_by_role("alert")).to_contain_text("has been revoked")
    await expect(page.locator("body")).not_to_contain_text("Ana")
    assert (await page.evaluate("sessionStorage.length"), await calls_during(page, 5)) == (0, [])


async def test_the_admin_chooses_a_customer_and_sees_only_theirs(visit, shop, other_tenant):
    open_channel(other_tenant.http, "outro")
    page = await visit()
    await sign_in(page, ADMIN_TOKEN)
    await page.get_by_label("Customer").select_option(other_tenant.id)
    await button(page, "Open").click()

    await expect(page.get_by_role("banner")).to_contain_text("Outra loja")
    await expect(page.get_by_role("option")).to_have_text(["Canal outro"])


@pytest.mark.sqlite
async def test_a_local_server_needs_no_token(visit, start_server, shop):
    local = start_server("--local")
    open_channel(local.new_customer().http, "site")
    page = await visit(at=local)
    await button(page, "Sign in").click()
    await button(page, "Open").click()
    await send(page, "oi")

    await expect(page.locator(".reply")).to_have_text("Olá!")


async def test_a_missing_scope_is_named_and_the_rest_works(visit, shop):
    write(shop, "Ana", "oi")
    page = await visit(shop.key("data:read"), failing=["/ai/"])
    await expect(page.get_by_role("alert")).to_contain_text("This key lacks the scope agents:read.")

    await page.get_by_role("link", name="Inbox").click()
    await page.get_by_role("link", name="Ana").click()
    await button(page, "Take over").click()
    await expect(page.get_by_text("This key lacks the scope data:write.")).to_be_visible()


async def test_the_language_is_the_browsers_until_it_is_switched_and_a_switch_loses_nothing(visit, shop):
    page = await visit(shop.token, locale="pt-BR")
    await send(page, "oi")
    await expect(page.locator(".step")).to_contain_text("Concluído")
    await expect(page.locator(".run .facts")).to_contain_text("US$ 0,0")
    await expect(page.locator("html")).to_have_attribute("lang", "pt")
    await page.get_by_label("Mensagem").fill("pela metade")

    await button(page, "English").click()
    await expect(page.locator("html")).to_have_attribute("lang", "en")
    await expect(page.locator(".step")).to_contain_text("Completed")
    await expect(page.locator(".run .facts")).to_contain_text("$0.0")
    await expect(page.get_by_label("Message")).to_have_value("pela metade")

    await page.reload()
    await expect(button(page, "Sign out")).to_be_visible()


async def test_a_new_customer_is_told_what_each_view_lacks(visit, tenant):
    page = await visit(tenant.token)
    lacks = {"Playground": "Nobody answers any channel", "Routers": "no routers yet", "Inbox": "no conversations yet"}
    for view, words in lacks.items():
        await page.get_by_role("link", name=view).click()
        await expect(page.get_by_text(words)).to_be_visible()


async def test_the_header_names_the_customer_of_any_operators_key(visit, other_tenant):
    page = await visit(other_tenant.key("data:read"), "inbox", failing=["/ai/"])

    await expect(page.get_by_role("banner")).to_contain_text("Outra loja")
