"""What the inbox shows of a message: its files, its cards and whether it arrived."""

import io
import wave

from playwright.async_api import expect

from tests.e2e.console.browsing import (
    PHONE,
    PICTURE,
    PICTURE_URL,
    button,
    expect_drawn,
    fits_its_width,
    serve_the_picture,
    write,
)
from tests.e2e.console.test_inbox import row, said
from tests.e2e.harness import eventually, saying
from tests.e2e.test_turn_routes import open_channel, turn
from tests.e2e.test_whatsapp import ANA
from tests.standins.agent import HostedAgent, completed
from tests.standins.providers import Raw
from tests.standins.web import Site
from tests.standins.whatsapp_cloud import Meta

DRAWING = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>"
LOADS = """url => new Promise(done => Object.assign(new Image(), {
    onload: () => done(true), onerror: () => done(false), src: url }))"""


def silence():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000))
    return file.getvalue()


def send_parts(shop, *parts):
    message = turn(user={"ref": "usr_ana", "name": "Ana"}, input={"parts": list(parts)})
    shop.http.post("/turns/site", json=message).raise_for_status()


async def test_a_picture_is_drawn_and_then_freed_and_a_file_that_holds_a_script_is_only_downloaded(visit, shop):
    with Site() as site:
        site.script(Raw(200, PICTURE), Raw(200, DRAWING))
        send_parts(shop, {"type": "image", "url": site.url, "mediaType": "image/png", "caption": "Paguei"})
        send_parts(shop, {"type": "image", "url": site.url, "mediaType": "image/svg+xml", "filename": "a.svg"})
    send_parts(shop, {"type": "location", "latitude": -23.5, "longitude": -46.6, "name": "Praça da Sé"})
    write(shop, "Bia", "oi")
    page = await visit(shop.token, "inbox", failing=[shop.server.url])
    await row(page, "Ana").click()

    picture = page.locator(".messages img")
    await expect_drawn(picture)
    place = page.locator(".bubble", has_text="Praça da Sé").get_by_role("link")
    assert "mlat=-23.5&mlon=-46.6" in await place.get_attribute("href")
    async with page.expect_download() as download:
        await button(page.locator(".bubble", has_text="a.svg"), "Download").click()
    assert (await (await download.value).path()).read_bytes() == DRAWING

    url = await picture.get_attribute("src")
    assert await page.evaluate(LOADS, f"{url}#shown")
    await row(page, "Bia").click()
    await expect(said(page)).to_have_text(["oi", "Olá!"])
    assert not await page.evaluate(LOADS, f"{url}#left")


async def test_a_voice_note_can_be_played_beside_its_transcript(visit, shop):
    """Transcribing has tests of its own, so this message is given its parts at the page's wire."""
    voice = {"type": "media", "kind": "audio", "mediaType": "audio/wav", "size": 16_044, "attachmentId": "a1"}

    async def with_voice(route):
        conversation = await (await route.fetch()).json()
        conversation["messages"][0]["parts"] = [voice, {"type": "text", "text": "Bom dia", "transcript": True}]
        await route.fulfill(json=conversation)

    write(shop, "Ana", "oi")
    page = await visit(shop.token, "inbox")
    await page.route("**/ai/conversations/*", with_voice)
    await page.route("**/ai/attachments/a1", lambda route: route.fulfill(body=silence()))
    await row(page, "Ana").click()

    await expect(page.locator("audio")).to_have_js_property("duration", 1)
    await expect(page.locator(".bubble").first).to_contain_text("Automatic transcriptBom dia")
    await page.unroute_all(behavior="wait")


async def test_a_draft_shows_its_card_and_buttons_and_keeps_them_through_an_edit(visit, tenant):
    choices = {"type": "choices", "text": "Quer ver?", "choices": [{"id": "s", "label": "Quero"}]}
    with HostedAgent() as agent:
        agent.script(completed({"type": "card", "title": "Sofá", "imageUrl": PICTURE_URL}, choices))
        open_channel(tenant.http, "fora", mode="assisted", external={"url": agent.url})
        write(tenant, "Ana", "tem sofá?", "fora")
    page = await visit(tenant.token, "inbox")
    await serve_the_picture(page)
    await row(page, "Ana").click()

    await expect_drawn(page.locator(".approval img"))
    await expect(page.locator(".approval")).to_contain_text("Quero")
    await page.get_by_label("The answer, which you may edit").fill("Quer ver de perto?")
    await button(page, "Approve").click()

    reply = page.locator(".messages .own")
    await expect(reply).to_contain_text("Quer ver de perto?")
    await expect(reply).to_contain_text("Quero")
    await expect_drawn(reply.locator("img"))


async def test_a_reply_that_did_not_arrive_says_so_and_so_does_its_channel(visit, shop):
    with Meta() as meta:
        stored = shop.http.get("/ai/channels/site").json()
        changes = {"kind": "whatsapp", "connector": meta.connector(), "burst_seconds": 0}
        changed = shop.http.put("/ai/channels/site", json=stored | changes | {"expected_revision": stored["revision"]})
        meta.webhook_url, meta.token = changed.raise_for_status().json()["webhook_url"], "the-next-token"
        meta.post(meta.text(ANA, "oi"))
        eventually(lambda: shop.http.get("/ai/channels/site").json().get("last_fault"))
    page = await visit(shop.token, "inbox")
    await page.locator(".conversations a").click()

    await expect(page.locator(".messages .own")).to_contain_text("Not delivered")
    await expect(page.locator(".faults")).to_contain_text("token has expired")
    await expect(page.locator(".heading")).to_contain_text("A message did not reach the end user.")


async def test_new_messages_however_many_neither_move_nor_take_away_those_being_read(visit, shop):
    def add(numbers):
        messages = [{"role": "user", "text": f"m{number}"} for number in numbers]
        shop.run(**saying("fim", conversationKey="longa", messages=messages))

    add(range(49))
    page = await visit(shop.token, "inbox")
    await row(page, "longa").click()
    first = said(page).first
    await first.scroll_into_view_if_needed()
    place = await first.bounding_box()

    add(range(49, 99))
    add(range(99, 110))

    await expect(said(page).filter(has_text="m1").last).to_have_text("m109")
    assert [text for text in await said(page).all_inner_texts() if text != "fim"] == [f"m{n}" for n in range(110)]
    assert await first.bounding_box() == place


async def test_on_a_phone_the_reply_box_is_in_sight_however_long_the_name_and_the_history(visit, shop):
    for _ in range(6):
        write(shop, "Ana", "quero saber mais " * 8, name="Maria Aparecida " * 12, phone="+5511999990000")
    page = await visit(shop.token, "inbox", viewport=PHONE, locale="pt-BR")
    await page.locator(".conversations a").click()

    await expect(said(page).last).to_be_in_viewport()
    await expect(button(page, "Enviar")).to_be_in_viewport(ratio=1)
    await expect(button(page, "Assumir")).to_be_in_viewport(ratio=1)
    assert await fits_its_width(page)

    await page.set_viewport_size(PHONE | {"height": 540})
    await expect(said(page).last).to_be_in_viewport()
    await expect(button(page, "Enviar")).to_be_in_viewport(ratio=1)
