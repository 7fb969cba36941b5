"""Has the embedded model do its slow first work for a customer's end users, before one of them waits for it."""

import json
from uuid import uuid4

from atende_server.cli.client import Api

_GREETING = "Olá!"


def warm_up(api: Api) -> None:
    """On two cores, reading an end user's fixed prompt takes longer than a turn may. A preview has the time for it.

    The operator's prompt is another one, and so is that of each different set of actions.
    """
    for router in api.listed("/ai/routers"):  # Its first message trains its classifier.
        api.call("POST", f"/ai/routers/{router['id']}/test", {"text": _GREETING, "request_key": str(uuid4())})
    agents = [agent for agent in api.listed("/ai/agents") if agent["active"] and not agent["config"].get("external")]
    for agent in {json.dumps(agent["config"].get("actions")): agent for agent in agents}.values():
        api.call("POST", f"/ai/agents/{agent['id']}/test", {"text": _GREETING})
