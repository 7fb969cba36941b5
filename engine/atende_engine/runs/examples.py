"""Examples of plans, and finding those most like a request. A small model imitates far better than it follows rules."""

import asyncio
import json
import tomllib
from collections.abc import Collection, Sequence
from importlib.resources import files

import numpy as np
from pydantic import BaseModel, Field

from atende_engine.actions.action import Action
from atende_engine.actions.capture import capture_to_form
from atende_engine.actions.queries import query_smart_tags
from atende_engine.actions.replies import respond_in_turn
from atende_engine.actions.task import Exchange, Task
from atende_engine.models.embedder import Embedder, Vectors
from atende_engine.queries.tags import TagListing
from atende_engine.records.visible import VisibleCollection
from atende_engine.shapes import Json


class Example(BaseModel):
    request: str
    then: tuple[str, str] | None = None
    language: str = "pt"
    steps: list[dict[str, Json]] = Field(default_factory=list)
    issues: list[str] = Field(default_factory=list)
    basic: bool = False

    @property
    def actions(self) -> set[str]:
        return {action for step in self.steps for action in step}

    def shown(self, *, params_as_text: bool = False) -> str:
        steps = [
            {"action": action, "params": _compact(params) if params_as_text else params}
            for step in self.steps
            for action, params in step.items()
        ]
        asked = [Exchange(question=self.then[0], answer=self.then[1])] if self.then else []
        reply = _compact({"language": self.language, "steps": steps, "issues": self.issues})
        return f"{Task(instructions=self.request, exchanges=asked).for_prompt()}\n{reply}"


_WRITTEN = {
    audience: [Example(**example) for example in examples]
    for audience, examples in tomllib.loads((files(__package__) / "examples.toml").read_text(encoding="utf-8")).items()
}

EXEMPLIFIED = {action for group in _WRITTEN.values() for example in group for action in example.actions}
EXEMPLIFIED.add(query_smart_tags.name)


def written_examples(actions: Collection[Action], *, for_end_user: bool) -> list[Example]:
    group = _WRITTEN["anyone"] + _WRITTEN["end_user" if for_end_user else "operator"]
    group += _WRITTEN["in_turn"] if respond_in_turn in actions else []
    names = {action.name for action in actions}
    return [example for example in group if example.actions <= names]


def of_tag(tag: TagListing) -> Example:
    arguments = {"arguments": dict.fromkeys(tag.arguments, "…")} if tag.arguments else {}
    return Example(request=tag.description, steps=[{query_smart_tags.name: {"tag": tag.name, **arguments}}])


def of_form(form: VisibleCollection) -> list[Example]:
    requests = (f"Quero fazer um: {form.description} ({', '.join(form.writable)})", f"queria pedir: {form.description}")
    return [Example(request=each, steps=[{capture_to_form.name: {"collection": form.name}}]) for each in requests]


class ExampleFinder:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._written: dict[str, Vectors] = {}
        self._embedding = asyncio.Lock()

    async def closest(self, task: Task, examples: Sequence[Example], count: int) -> list[Example]:
        """The likest first. One that follows an answered question is of use only after one, and then the most."""
        async with self._embedding:
            if not self._written:
                requests = list({example.request for group in _WRITTEN.values() for example in group})
                self._written = dict(zip(requests, await self._embedder.embed(requests), strict=True))
        examples = [example for example in examples if task.exchanges or not example.then]
        texts = [task.instructions or "", *{example.request for example in examples} - self._written.keys()]
        vectors = self._written | dict(zip(texts, await self._embedder.embed(texts), strict=True))
        examples.sort(
            key=lambda each: (np.dot(vectors[each.request], vectors[texts[0]]), bool(each.then)), reverse=True
        )
        return examples[:count]


def _compact(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
