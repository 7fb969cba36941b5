"""Chatting with a channel, and watching its runs."""

from threading import Event

from playwright.async_api import expect

from tests.e2e.console.browsing import MARKUP, PICTURE_URL, button, held, lose_the_answer, send, serve_the_picture
from tests.e2e.test_turn_routes import open_channel
from tests.standins.agent import HostedAgent, completed
from tests.standins.providers import Raw, openai_reply
from tests.standins.replies import answer, plan, question_plan, small_talk

ANA = "(11) 95550-0101"


async def test_a_runs_plan_and_finished_steps_are_drawn_before_its_turn_ends(visit, example, provider):
    may_answer = Event()
    provider.script(
        plan(
            ("findTicketByProtocol", {"protocol": "4101"}),
            ("searchFormCatalogs", {"query": "Conforto"}),
            ("ragSearch", {"query": "{{1.ticket.subject}}"}),
        )
    )
    provider.respond = lambda _: may_answer.wait(60) and answer("Está aberto.")
    page = await visit(example.token)
    await page.get_by_text("Who I am").click()
    await page.get_by_label("Phone").fill(ANA)
    await button(page, "Be this person").click()
    await send(page, "como está o meu chamado?")

    await expect(page.locator(".step .badge")).to_have_text(["Completed"] * 3)
    await expect(page.locator(".thinking")).to_have_text("Thinking…")
    await expect(page.locator(".trace")).to_contain_text("→ SuporteClassifiedsuporte")
    await expect(page.locator(".reply")).to_have_text("Answering…")
    edges = await page.locator(".graph path").evaluate_all("all => all.map(({dataset: d}) => [d.from, d.to, d.kind])")
    assert [" ".join(edge) for edge in edges] == [
        "0 1 after",
        "0 2 after",
        "1 3 uses",
        "2 thinking after",
        "3 thinking after",
    ]
    await page.get_by_role("button", name="ragSearch").click()
    await expect(page.locator(".step-detail pre").first).to_contain_text('"query": "Carteirinha não chegou"')

    may_answer.set()
    await expect(page.locator(".reply")).to_have_text("Está aberto.")
    await expect(page.locator(".step .badge")).to_have_text(["Completed"] * 4)
    await expect(page.locator(".step .round")).to_have_text(["round 1"] * 3 + ["round 2"])
    await expect(page.locator(".thinking")).to_have_count(0)
    await expect(page.locator(".run dt:has-text('Tokens') + dd")).to_have_text("200 / 40")
    await expect(page.get_by_role("button", name="ragSearch")).to_be_focused()


async def test_an_unknown_cost_is_not_shown_as_zero(visit, shop, provider):
    reply = openai_reply('{"language": "pt", "steps": [], "issues": ["Nada serve."]}')
    del reply["usage"]
    provider.script(Raw(200, reply))
    page = await visit(shop.token)
    await send(page, "oi")

    await expect(page.locator(".run dd").last).to_have_text("unknown")
    await expect(page.locator(".run")).to_contain_text("No action can meet the request")


async def test_a_choice_is_a_button_and_a_handoff_leads_to_the_inbox(visit, shop, provider):
    provider.script(question_plan("Qual plano?", "Essencial", "Premium"), plan(("respondToUser", {"handoff": True})))
    page = await visit(shop.token)
    await send(page, "oi")
    await button(page, "Premium").dblclick()

    await expect(page.locator(".reply").last).to_contain_text("Handed to the staff")
    await expect(page.locator(".bubble.own")).to_have_text(["oi", "Premium"])
    await expect(button(page, "Essencial")).to_be_disabled()
    await send(page, "alô")
    await expect(page.locator(".reply").last).to_contain_text("the agents are silent")
    await page.get_by_role("link", name="Open in the inbox").click()
    await expect(page.locator(".reader .messages")).to_contain_text("alô")


async def test_a_retry_after_a_lost_reply_keeps_its_input_id_and_repeats_nothing(visit, shop, provider):
    page, sent = await visit(shop.token, failing=["/turns/"]), []
    page.on("request", lambda request: "/turns/" in request.url and sent.append(request.post_data_json["inputId"]))
    await page.route("**/turns/*", lose_the_answer, times=1)
    await send(page, "oi")
    await expect(page.get_by_text("The server did not answer.")).to_be_visible()
    await button(page, "Try again").click()

    await expect(page.locator(".reply")).to_have_text("Olá!")
    assert (len(sent), len(set(sent)), len(provider.requests)) == (2, 1, 1)


async def test_a_failed_turn_says_why_and_its_retry_goes_on_with_the_same_run(visit, shop, provider):
    provider.respond = lambda _: Raw(503, {"error": {"message": "no"}}, {"Retry-After": "0"})
    page = await visit(shop.token)
    await send(page, "oi")
    await expect(page.locator(".reply")).to_contain_text("The model is not available just now.")
    provider.script(small_talk("Olá!"))
    await button(page, "Try again").click()

    await expect(page.locator(".reply")).to_have_text("Olá!")
    await expect(page.locator(".step")).to_contain_text("Completed")
    assert len(shop.http.get("/ai/runs").json()["data"]) == 1


async def test_a_lasting_fault_hands_off_and_says_why(visit, shop, provider):
    provider.script(Raw(401, {"error": {"message": "no"}}))
    page = await visit(shop.token)
    await send(page, "oi")

    await expect(page.locator(".reply")).to_contain_text("Handed to the staff")
    await expect(page.locator(".reply")).to_contain_text("The model's provider refused the key.")
    await expect(page.locator(".run [role=status]")).to_have_text("Failed")
    await expect(button(page, "Try again")).to_have_count(0)


async def test_a_late_reply_stays_out_of_a_new_conversation(visit, shop):
    page = await visit(shop.token)
    async with held(page, "**/turns/*") as answered:
        await send(page, "primeira")
        await answered.wait()
        await button(page, "New conversation").click()
    await send(page, "segunda")

    await expect(page.locator(".bubble")).to_have_text(["segunda", "Olá!"])
    await expect(page.locator(".run .request")).to_have_text("segunda")
    assert len(shop.http.get("/ai/conversations").json()["data"]) == 2


async def test_every_kind_of_part_is_drawn_and_its_words_stay_text(visit, tenant):
    url = PICTURE_URL
    actions = [{"label": "Site", "url": url}, {"label": "Quero", "choiceId": "q"}]
    parts = [
        {"type": "card", "title": MARKUP, "body": MARKUP, "imageUrl": url, "actions": actions},
        {"type": "media", "url": url, "mediaType": "image/png", "caption": MARKUP},
        {"type": "data", "data": {"note": MARKUP}},
    ]
    with HostedAgent() as agent:
        agent.script(completed(MARKUP, *parts, signals=[{"type": "variables_set", "variables": {"plano": "Premium"}}]))
        open_channel(tenant.http, "fora", external={"url": agent.url})
        page = await visit(tenant.token)
        await serve_the_picture(page)
        await send(page, MARKUP)

        await expect(page.locator(".bubble")).to_contain_text([MARKUP] * 5)
        await expect(page.locator(".reply .note").last).to_contain_text('"plano": "Premium"')
        await expect(page.locator(f".reply a[href='{url}']")).to_have_count(3)
        await expect(page.locator("main :is(img, script)")).to_have_count(2)
        await button(page, "Quero").click()
        await expect(page.locator(".reply").last).to_have_text("Olá!")
    assert agent.requests[1].json["input"]["parts"][0]["text"] == "Quero"


async def test_a_url_that_is_not_the_webs_is_no_link(visit, shop):
    """The server lets only https through, so this reply is made at the page's wire."""
    card = {"type": "card", "title": "Oferta", "actions": [{"label": "Abrir", "url": "javascript:alert(1)"}]}
    page = await visit(shop.token)
    await page.route("**/turns/*", lambda route: route.fulfill(json={"status": "completed", "outputs": [card]}))
    await send(page, "oi")

    await expect(page.locator(".reply")).to_contain_text("Abrir")
    await expect(page.locator(".reply a")).to_have_count(0)


async def test_a_model_that_outlasts_the_deadline_is_waited_for_with_the_same_input_id(visit, shop, provider):
    page, sent, has_come_again = await visit(shop.token), [], Event()
    provider.respond = lambda _: has_come_again.wait(60) and small_talk("Olá!")

    async def shorten_the_first_deadline(route):
        sent.append(body := route.request.post_data_json)
        if sent[1:]:
            has_come_again.set()
        await route.continue_(post_data=body if sent[1:] else body | {"deadlineMs": 1000})

    await page.route("**/turns/*", shorten_the_first_deadline)
    await send(page, "oi")

    await expect(page.locator(".reply")).to_have_text("Olá!")
    assert [each["inputId"] for each in sent] == [sent[0]["inputId"]] * 2
    assert len(shop.http.get("/ai/runs").json()["data"]) == 1


async def test_too_long_a_paste_stays_whole_and_is_not_sent_until_it_is_shortened(visit, shop):
    page = await visit(shop.token, locale="pt-BR")
    box = page.get_by_label("Mensagem")
    await box.focus()
    await page.keyboard.insert_text("a" * 10_001)
    await box.press("Enter")

    await expect(box).to_have_value("a" * 10_001)
    await expect(page.locator(".bubble")).to_have_count(0)
    assert "10.001 caracteres, e o limite é 10.000" in await box.evaluate("box => box.validationMessage")
    await send(page, "oi")
    await expect(page.locator(".bubble")).to_have_text(["oi", "Olá!"])
