"""Reading conversations, deciding approvals, and taking part."""

from playwright.async_api import expect

from tests.e2e.console.browsing import MARKUP, PATIENCE_MS, button, calls_during, held, lose_the_answer, send, write
from tests.e2e.harness import saying
from tests.e2e.test_turn_routes import open_channel
from tests.standins.replies import answer, plan, small_talk


def row(page, name):
    return page.locator(".conversations a", has=page.get_by_text(name, exact=True))


def said(page):
    return page.locator(".messages:visible .bubble > .words")


async def test_a_person_takes_over_replies_and_releases_and_a_double_click_does_each_once(visit, shop):
    write(shop, "Ana", MARKUP)
    page = await visit(shop.token, "inbox")
    await row(page, "Ana").click()
    await expect(said(page)).to_have_text([MARKUP, "Olá!"])

    # Slowly enough for the second click to land on the button that takes the first one's place.
    await button(page, "Take over").click()
    await button(page, "Release to the agents").hover()
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)
    await page.get_by_label("Your reply").fill("Aqui é a Bia.")
    await button(page, "Send").dblclick()
    await expect(said(page)).to_have_text([MARKUP, "Olá!", "Aqui é a Bia."])
    await expect(row(page, "Ana")).to_contain_text("Taken over")
    assert write(shop, "Ana", "oi") == ["Aqui é a Bia."]

    await button(page, "Release to the agents").click()
    await expect(page.get_by_text("With the agent", exact=True)).to_be_visible()
    assert write(shop, "Ana", "oi") == ["Olá!"]
    await expect(page.locator("main :is(img, script)")).to_have_count(0)


async def test_an_answer_is_approved_as_it_is_or_edited_and_a_rejected_edit_is_not_sent(visit, shop):
    open_channel(shop.http, "zap", mode="assisted")
    cases = {"Ana": ("Olá!", "Approve"), "Bia": ("Bom dia!", "Approve"), "Caio": ("Rascunho", "Reject")}
    for name in cases:
        write(shop, name, "oi", "zap")
    page = await visit(shop.token, "inbox")

    for name, (text, decision) in cases.items():
        await row(page, name).click()
        await expect(page.get_by_role("heading", name=name)).to_be_visible()
        draft = page.get_by_role("textbox", name="The answer, which you may edit")
        await expect(draft).to_have_value("Olá!")
        await draft.fill(" ")
        await button(page, "Approve").click()
        await draft.fill(text)
        await button(page, decision).dblclick()
        await expect(row(page, name)).not_to_contain_text("Waits for approval")

    decided = [(each["status"], each.get("text")) for each in shop.http.get("/ai/approvals").json()["data"]]
    assert decided == [("rejected", None), ("approved", "Bom dia!"), ("approved", None)]


async def test_a_write_shows_what_it_would_do_and_is_made_once_approved(visit, shop, provider):
    open_channel(shop.http, "zap", mode="assisted")
    ticket = {"operation": "create", "collection": "tickets", "data": {"subject": MARKUP}}
    provider.script(plan(("formFlowCrud", ticket), "respondToUser"), answer("Abri o chamado."))
    write(shop, "Ana", f"abra um chamado: {MARKUP}", "zap")
    page = await visit(shop.token, "inbox")
    await row(page, "Waits for approval").click()

    await expect(page.locator(".approval")).to_contain_text("Vendas wants to make a change")
    await expect(page.locator(".approval pre")).to_contain_text(MARKUP)
    assert shop.http.get("/ai/collections/tickets/records").json()["data"] == []
    await button(page, "Approve").dblclick()
    await expect(said(page).last).to_contain_text("Abri o chamado.")
    assert len(shop.http.get("/ai/collections/tickets/records").json()["data"]) == 1


async def test_new_messages_come_by_themselves_and_leave_the_focus_and_a_draft_alone(visit, shop):
    write(shop, "Ana", "um")
    page = await visit(shop.token, "inbox")
    await row(page, "Ana").click()
    box = page.get_by_role("textbox", name="Your reply")
    await box.fill("pela met")

    write(shop, "Ana", "dois")
    write(shop, "Bia", "oi")
    await expect(said(page)).to_have_text(["um", "Olá!", "dois", "Olá!"])
    await expect(page.locator(".conversations strong")).to_have_text(["Bia", "Ana"])
    await page.keyboard.type("ade")
    await expect(box).to_have_value("pela metade")

    await row(page, "Bia").click()
    await expect(box).to_have_value("")
    await row(page, "Ana").click()
    await expect(box).to_have_value("pela metade")


async def test_whoever_writes_again_goes_to_the_top_and_keeps_the_focus(visit, shop):
    for name in ("Ana", "Bia"):
        write(shop, name, "oi")
    page = await visit(shop.token, "inbox")
    await expect(page.locator(".conversations strong")).to_have_text(["Bia", "Ana"])
    await row(page, "Ana").focus()

    write(shop, "Ana", "voltei")

    await expect(page.locator(".conversations strong")).to_have_text(["Ana", "Bia"])
    await expect(row(page, "Ana")).to_be_focused()


async def test_a_slow_answer_shows_in_no_other_conversation_and_a_slow_reply_is_sent_once(visit, shop):
    write(shop, "Ana", "segredo da Ana")
    write(shop, "Bia", "oi")
    ana = shop.http.get("/ai/conversations?key=usr_Ana").json()["data"][0]["id"]
    page = await visit(shop.token, "inbox")

    async with held(page, f"**/ai/conversations/{ana}?*") as answered:
        await row(page, "Ana").click()
        await answered.wait()
        await row(page, "Bia").click()
        await expect(said(page)).to_have_text(["oi", "Olá!"])
    async with held(page, "**/messages") as answered:
        await send(page, "Já vejo.")
        await answered.wait()
        await page.keyboard.press("Enter")

    await expect(page.get_by_label("Your reply")).to_have_value("")
    await expect(said(page)).to_have_text(["oi", "Olá!", "Já vejo."])
    await expect(page.locator(".messages:visible small")).to_contain_text(["End user", "Agent", "Staff"])
    assert write(shop, "Bia", "ok") == ["Já vejo."]


async def test_a_reply_whose_answer_is_lost_is_said_once_and_the_same_words_can_be_said_anew(visit, shop):
    async def send_unanswered(text):
        await page.route("**/messages", lose_the_answer, times=1)
        await send(page, text)
        await expect(page.get_by_text("The server did not answer.")).to_be_visible()

    async def send_answered():
        await box.press("Enter")
        await expect(box).to_have_value("")

    write(shop, "Ana", "oi")
    page = await visit(shop.token, "inbox", failing=["/ai/conversations/"])
    await row(page, "Ana").click()
    box = page.get_by_label("Your reply")

    await send_unanswered("um")
    await send_answered()
    await box.fill("um")
    await send_answered()
    await send_unanswered("dois")
    await box.fill("três")
    await send_answered()
    await send_unanswered("quatro")
    await box.clear()
    await box.fill("quatro")
    await send_answered()

    assert write(shop, "Ana", "ok") == ["um", "um", "dois", "três", "quatro", "quatro"]


async def test_a_click_meant_for_one_approval_misses_the_one_that_just_took_its_place(visit, shop, provider):
    open_channel(shop.http, "zap", mode="assisted")
    write(shop, "Ana", "oi", "zap")
    page = await visit(shop.token, "inbox", has_clock=True)
    await row(page, "Ana").click()
    draft = page.get_by_role("textbox", name="The answer, which you may edit")
    await draft.focus()
    await button(page, "Approve").hover()

    await page.clock.pause_at(await page.evaluate("Date.now() / 1000 + 1"))
    provider.script(small_talk("Sinto muito."))
    write(shop, "Ana", "cancele", "zap")
    for _ in range(PATIENCE_MS // 100):
        if await draft.count() and await draft.input_value() != "Olá!":
            break
        await page.clock.run_for(100)
    await expect(draft).to_have_value("Sinto muito.")
    await expect(button(page, "Approve")).to_be_disabled()
    await expect(page.get_by_role("heading", name="Ana")).to_be_focused()

    await page.clock.resume()
    await button(page, "Approve").click()
    await expect(said(page).last).to_have_text("Sinto muito.")


async def test_an_erased_conversation_leaves_the_screen_and_is_asked_for_no_more(visit, shop):
    write(shop, "Ana", "meu segredo")
    page = await visit(shop.token, "inbox", failing=["/ai/conversations/"], has_clock=True)
    await row(page, "Ana").click()
    await expect(said(page).first).to_have_text("meu segredo")

    shop.http.post("/ai/privacy/erase", json={"contact": "usr_Ana", "channel_id": "site"}).raise_for_status()
    await expect(page.locator(".reader")).to_contain_text("This conversation does not exist")
    await expect(page.locator("body")).not_to_contain_text("Ana")
    await expect(page.locator("body")).not_to_contain_text("meu segredo")
    assert not [url for url in await calls_during(page, 5) if "/ai/conversations/" in url]


async def test_older_conversations_and_messages_are_paged_and_a_filter_finds_who_waits(visit, shop, provider):
    provider.script(plan(("respondToUser", {"handoff": True})))
    write(shop, "Ana", "quero uma pessoa")
    for number in range(25):
        shop.run(**saying("oi", conversationKey=f"n{number}"))
    shop.run(**saying("fim", conversationKey="n24", messages=[{"role": "user", "text": "eco"}] * 50))
    page = await visit(shop.token, "inbox")
    titles = page.locator(".conversations strong")

    await expect(titles).to_have_text([f"n{number}" for number in reversed(range(25))])
    await button(page, "Older conversations").click()
    await expect(page.locator(".waiting strong")).to_have_text(["Ana"])
    await expect(titles).to_have_count(26)

    await row(page, "n24").click()
    await expect(said(page)).to_have_count(50)
    await button(page, "Earlier messages").click()
    await expect(said(page)).to_have_text(["oi", *["eco"] * 50, "fim"])
    await expect(said(page).first).not_to_be_in_viewport()
    await expect(said(page).nth(2)).to_be_in_viewport()
    await expect(page.locator(".reader .log")).to_be_focused()
    await expect(button(page, "Take over")).to_be_hidden()

    await page.get_by_label("Only those that need a person").check()
    await expect(titles).to_have_text(["Ana"])


async def test_each_of_a_rules_approvals_names_it_and_a_rejection_can_say_why(visit, shop, provider):
    shop.http.post("/ai/rules", json={"name": "chamados", "collection": "tickets", "then": "approval"})
    for subject in ("Troca", "Reembolso"):
        ticket = {"operation": "create", "collection": "tickets", "data": {"subject": subject}}
        provider.script(plan(("formFlowCrud", ticket)))
        write(shop, "Ana", f"abra um chamado: {subject}")
    page = await visit(shop.token, "inbox")
    await row(page, "Waits for approval").click()
    await expect(page.get_by_text("Required by the rule chamados")).to_have_count(2)

    card = page.locator(".approval", has_text="Troca")
    await card.get_by_label("If you reject").fill("Passou do prazo.")
    await button(card, "Reject").click()

    await expect(said(page).last).to_have_text("Passou do prazo.")
    await expect(page.locator(".approval")).to_contain_text(["Reembolso"])


async def test_a_request_made_out_of_hours_is_marked_until_it_is_released(visit, shop, provider):
    path = f"/ai/customers/{shop.id}"
    stored = shop.server.admin.get(path).json()
    shop.server.admin.put(path, json=stored | {"expected_revision": stored["revision"], "hours": {}}).raise_for_status()
    provider.script(plan(("respondToUser", {"handoff": True})))
    write(shop, "Ana", "quero uma pessoa")
    page = await visit(shop.token, "inbox")
    await row(page, "Waits for a person").click()

    await button(page, "Release to the agents").click()

    await expect(row(page, "Ana")).not_to_contain_text("Waits for a person")
