"""Trying messages on a router."""

import math
from uuid import uuid4

from playwright.async_api import expect

from tests.e2e.console.browsing import MARKUP, button, send


async def test_a_trial_shows_who_would_answer_and_the_confidence_against_the_threshold(visit, example):
    text = "preciso da segunda via do boleto"
    [router] = example.http.get("/ai/routers").json()["data"]
    trial = example.http.post(f"/ai/routers/{router['id']}/test", json={"text": text, "request_key": str(uuid4())})
    confidence = math.floor(trial.json()["confidence"] * 1000) / 10
    page = await visit(example.token, "routers")
    newest = page.locator(".trial").first

    await page.get_by_label("Message to try").fill(text)
    await button(page, "Try it").dblclick()
    await expect(newest.locator("dd")).to_have_text(["Classified", "financeiro", "Financeiro", "local classifier"])
    await expect(newest).to_contain_text(f"A confidence of {confidence:g}% meets the threshold of 60%.")

    await send(page, MARKUP)
    await expect(page.locator(".trial .request")).to_have_text([MARKUP, text])
    await expect(newest).to_contain_text("Fallback agent")
    await expect(newest).to_contain_text("is below the threshold of 60%.")


async def test_no_confidence_is_said_to_meet_the_threshold_unless_the_message_was_classified(visit, example):
    """A classifier can be sure that nothing fits, or name an intent that the router lacks."""
    page = await visit(example.token, "routers")
    trials = [
        {"outcome": outcome, "intent_name": name} for outcome in ("no_match", "fallback") for name in ("none", None)
    ]
    trials.append({"outcome": "fallback", "intent_name": "vendas"})  # The threshold was lowered just after.
    answers = iter(trials)
    await page.route("**/test", lambda route: route.fulfill(json=next(answers) | {"confidence": 0.95}))
    for count, _ in enumerate(trials, 1):
        await send(page, "bom dia")
        await expect(page.locator(".trial")).to_have_count(count)
    await page.reload()

    await expect(page.locator(".trial").last).to_contain_text("none of the intents fits")
    await expect(page.locator(".trial :is(.gauge, [data-tone=good])")).to_have_count(0)
