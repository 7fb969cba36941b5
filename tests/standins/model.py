"""A scripted model, for tests of the engine that are not about a provider's wire."""

import json

from atende_engine.models.chat import Completion, Usage
from atende_engine.models.profile import HOSTED


class ScriptedModel:
    name = "scripted:model"
    profile = HOSTED

    def __init__(self):
        self.replies = []
        self.prompts = []
        self.usage = Usage(100, 10, 0.001)

    def script(self, *replies):
        """Each reply is JSON, text, an exception to raise, or an async function of the prompt that gives one."""
        self.replies += replies

    async def complete(self, prompt):
        self.prompts.append(prompt)
        reply = self.replies.pop(0)
        if callable(reply):
            reply = await reply(prompt)
        if isinstance(reply, Exception):
            raise reply
        return Completion(reply if isinstance(reply, str) else json.dumps(reply), self.usage)
