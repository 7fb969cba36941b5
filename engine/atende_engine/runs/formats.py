"""Bringing a stored run's body to today's format."""

from atende_engine.shapes import Json

FORMAT = 2


def upgraded(body: Json) -> Json:
    """Format 1 had no number, flags in place of a round, and one effect to a confirmation."""
    if "needs_plan" not in body:
        return body
    confirmation = None
    if shown := body.get("confirmation"):
        step = next((each for each in body["pending"] if each["step_number"] == shown["step_number"]), None)
        effects = step and [{**shown, "action": step["action"], "params": step["params"], "is_reworded": True}]
        confirmation = effects and {"effects": effects, "is_given": shown["is_given"]}
    round = {
        "first_step": body["plan_starts_at"],
        "is_planned": not body["needs_plan"],
        "read_foreign_text": body["plan_is_suspect"],
        "confirmation": confirmation,
    }
    exchanges = [{**exchange, "at": body["updated_at"]} for exchange in body["task"]["exchanges"]]
    return {**body, "round": round, "task": {**body["task"], "asked_at": body["created_at"], "exchanges": exchanges}}
