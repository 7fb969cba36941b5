"""A language model on this machine, whose reply is bound to the prompt's schema."""

import asyncio
import json
import os
import re
from dataclasses import dataclass

from atende_engine.core.types import Json
from atende_engine.models.chat import Completion, ModelError, Prompt, Usage
from atende_engine.models.embedded.prefixes import load_prefix
from atende_engine.models.embedded.runtime import Runtime
from atende_engine.models.embedded.weights import Weights
from atende_engine.models.profile import EMBEDDED

CHAT_MODEL = "HuggingFaceTB/SmolLM3-3B"

_CONTEXT_TOKENS = 8192
_TIMEOUT_SECONDS = 900.0
"""Two slow cores read a full context at 13 tokens a second, and write 1,024 at 4."""

_GRAMMAR_OPTIONS = {"x-guidance": {"whitespace_flexible": False, "coerce_one_of": True, "lenient": True}}
"""For llguidance, the grammar engine: spend no tokens on whitespace, and skip a keyword that it cannot enforce."""

_TEXT = "@@text@@"
_OVERRIDE = "/system_override"
"""Without it, SmolLM3's template adds today's date, and so changes the prefix daily."""


@dataclass(frozen=True)
class _Template:
    """The tokens around the two texts. Neither text passes through the template, where `/think` is a command."""

    opening: list[int]
    between: list[int]
    closing: list[int]


class EmbeddedChat:
    profile = EMBEDDED

    def __init__(self, model: str, timeout_seconds: float | None = None) -> None:
        self.name = f"local:{model}"
        self._timeout = timeout_seconds or _TIMEOUT_SECONDS
        self._runtime = Runtime(model, _params)
        self._slot = asyncio.Lock()
        self._template: _Template | None = None
        self._prefix_in_slot: list[int] = []
        self._loading: asyncio.Task[None] | None = None

    async def complete(self, prompt: Prompt) -> Completion:
        await self._runtime.load()
        try:
            async with asyncio.timeout(self._timeout), self._slot:
                reply = await self._generate(prompt)
        except TimeoutError:
            raise ModelError(f"{self.name} gave no reply in {self._timeout:g} s", code="model_timeout") from None
        usage = Usage(reply["tokens_evaluated"], reply["tokens_predicted"], 0.0)
        if reply["stop_type"] == "limit":
            raise ModelError(f"the reply of {self.name} was cut off", code="model_bad_reply", usage=usage)
        try:
            json.loads(reply["content"])
        except ValueError:
            # The server writes freely, with no error, when it cannot make a grammar of the schema.
            raise ModelError(f"{self.name} could not follow the schema", code="model_bad_reply", usage=usage) from None
        return Completion(reply["content"], usage)

    async def close(self) -> None:
        if self._loading:
            self._loading.cancel()
        await self._runtime.close()

    async def _generate(self, prompt: Prompt) -> Json:
        template = self._template = self._template or await self._read_template()
        prefix = template.opening + await self._plain(prompt.system) + template.between
        tokens = prefix + await self._plain(prompt.user) + template.closing
        if len(tokens) >= _CONTEXT_TOKENS:
            raise ModelError(
                f"the prompt has {len(tokens)} tokens, and {self.name} takes {_CONTEXT_TOKENS}", code="model_refused"
            )
        # Reading a new prefix can outlast a turn, so it goes on without its caller, or no turn would get past it.
        if self._loading:
            await asyncio.wait([self._loading])
        if prefix != self._prefix_in_slot:
            self._loading = asyncio.create_task(self._load(prefix))
            await asyncio.shield(self._loading)
        schema = prompt.schema | _GRAMMAR_OPTIONS
        request = {"prompt": tokens, "json_schema": schema, "n_predict": prompt.max_tokens, "temperature": 0}
        return dict(await self._runtime.post("/completion", request))

    async def _load(self, prefix: list[int]) -> None:
        self._prefix_in_slot = []
        await load_prefix(self._runtime, prefix)
        self._prefix_in_slot = prefix

    async def _plain(self, text: str) -> list[int]:
        """Control tokens stay text. The tokenizer would still read `<think>` as one token, so it is broken."""
        return await self._runtime.tokenize(re.sub(r"<(?=/?think>)", "< ", text))

    async def _read_template(self) -> _Template:
        messages = [{"role": "system", "content": _TEXT + _OVERRIDE}, {"role": "user", "content": _TEXT}]
        request = {"messages": messages, "chat_template_kwargs": {"enable_thinking": False}}
        parts = (await self._runtime.post("/apply-template", request))["prompt"].replace(_OVERRIDE, "").split(_TEXT)
        if len(parts) != 3:
            raise ModelError(f"the chat template of {self.name} has no place for a system message")
        return _Template(
            await self._runtime.tokenize(parts[0], special=True, framed=True),
            await self._runtime.tokenize(parts[1], special=True),
            await self._runtime.tokenize(parts[2], special=True),
        )


def _params(weights: Weights) -> Json:
    return {
        "n_ctx": _CONTEXT_TOKENS,
        "n_parallel": 1,
        # The server notices that a caller has gone only between batches.
        "n_batch": 256,
        "enable_reasoning": 0,
        "slot_save_path": f"{weights.prefixes}{os.sep}",
    }
