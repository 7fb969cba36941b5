"""What a model replies to a round's prompt."""

import json


def plan(*steps, language="pt", issues=()):
    """Each step is an action's name, or a name and its params."""
    named = [(step, {}) if isinstance(step, str) else step for step in steps]
    steps = [{"action": action, "params": json.dumps(params)} for action, params in named]
    return {"language": language, "steps": steps, "issues": list(issues)}


def search_plan(query, language="pt"):
    return plan(("ragSearch", {"query": query}), "respondToUser", language=language)


def small_talk(message):
    return plan(("respondToUser", {"message": message}))


def question_plan(question, *options):
    return plan(("interruptForInput", {"question": question, "options": list(options)}))


def answer(message, used=(1,), language="pt", **wishes):
    return plan(("respondToUser", {"message": message, "used": list(used), **wishes}), language=language)


def written(message, used=(1,), language="pt"):
    """The embedded model's answer, which is a call apart."""
    return {"language": language, "used": list(used), "message": message}
