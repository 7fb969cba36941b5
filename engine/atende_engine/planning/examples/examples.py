"""Examples of plans, and their shapes. A small model imitates far better than it follows rules."""

import json
import re
import tomllib
from collections.abc import Collection, Sequence
from functools import cached_property
from importlib.resources import files
from itertools import cycle
from typing import NamedTuple

from pydantic import BaseModel, Field

from atende_engine.actions.action import Action, Effect, is_tool
from atende_engine.actions.builtin.capture import capture_to_form
from atende_engine.actions.builtin.records import form_flow_crud, search_form_catalogs
from atende_engine.actions.builtin.replies import respond_in_turn
from atende_engine.actions.builtin.search import rag_search
from atende_engine.actions.builtin.sql import query_smart_tags
from atende_engine.core.types import Json
from atende_engine.planning.catalogue import spoken_name
from atende_engine.planning.references import REFERENCE
from atende_engine.records.visible import VisibleCollection
from atende_engine.runs.task import Exchange, Task
from atende_engine.sql.tags import TagListing

CHOICES = ("operation", "collection", "tag", "handoff", "end")
"""The params that say what a step does, rather than to what."""


class Move(NamedTuple):
    """A step, less the values that come from the request."""

    action: str
    fixed: str
    """The choices and the references to earlier steps, as JSON."""
    open: tuple[str, ...]


Shape = tuple[Move, ...]
"""Empty for a request that no action can meet."""


class Example(BaseModel):
    request: str
    also: list[str] = Field(default_factory=list)
    then: tuple[str, str] | None = None
    language: str = "pt"
    steps: list[dict[str, Json]] = Field(default_factory=list)
    issues: list[str] = Field(default_factory=list)
    basic: bool = False

    @property
    def actions(self) -> set[str]:
        return {action for step in self.steps for action in step}

    @property
    def wordings(self) -> list[str]:
        return [f"{self.request} {self.then[1]}"] if self.then else [self.request, *self.also]

    @cached_property
    def shape(self) -> Shape:
        return tuple(_move(action, params) for step in self.steps for action, params in step.items())

    def after(self, finished: int) -> "Example":
        """With its references as they must be once that many steps have finished."""
        steps = re.sub(r"(?<=\{\{)\d+", lambda number: str(int(number[0]) + finished), _compact(self.steps))
        return Example(**self.model_dump() | {"steps": json.loads(steps)})

    def shown(self) -> str:
        steps = [{"action": action, "params": params} for step in self.steps for action, params in step.items()]
        asked = [Exchange(question=self.then[0], answer=self.then[1])] if self.then else []
        reply = _compact({"language": self.language, "steps": steps, "issues": self.issues})
        return f"{Task(instructions=self.request, exchanges=asked).for_prompt()}\n{reply}"


def _move(action: str, params: Json) -> Move:
    fixed = {
        name: value
        for name, value in params.items()
        if (name in CHOICES and not is_tool(action))
        or (REFERENCE.fullmatch(value) if isinstance(value, str) else REFERENCE.search(_compact(value)))
    }
    return Move(action, _compact(fixed), tuple(name for name in params if name not in fixed))


_BANK = tomllib.loads((files(__package__) / "examples.toml").read_text(encoding="utf-8"))
_PHRASINGS: dict[str, list[str]] = _BANK.pop("phrasings")
_WRITTEN = {audience: [Example(**example) for example in examples] for audience, examples in _BANK.items()}

EXEMPLIFIED = {action for group in _WRITTEN.values() for example in group for action in example.actions}
EXEMPLIFIED.add(query_smart_tags.name)


def written_examples(actions: Collection[Action], *, for_end_user: bool) -> list[Example]:
    group = _WRITTEN["anyone"] + _WRITTEN["end_user" if for_end_user else "operator"]
    group += _WRITTEN["in_turn"] if respond_in_turn in actions else []
    names = {action.name for action in actions}
    return [example for example in group if example.actions <= names]


def own_examples(
    collections: Sequence[VisibleCollection], tags: Sequence[TagListing], *, for_end_user: bool
) -> list[Example]:
    """Those made from the business's own forms, catalogues and smart tags."""
    examples = [_of_tag(tag) for tag in tags]
    for each in collections:
        if each.collection.is_built_in:
            continue
        if each.collection.end_user_access == "public":
            examples.append(_of_catalogue(each))
        elif each.writable:
            examples.append(_of_form(each))
        if for_end_user and each.collection.end_user_access == "own":
            listing = {form_flow_crud.name: {"operation": "list", "collection": each.name}}
            examples.append(_phrased("own_records", each.name, each.description, [listing]))
    return examples


def of_tool(tool: Action) -> Example:
    fields = tool.planned_parameters
    params = {name: _placeholder(fields[name]) for name in tool.parameters["required"]}
    kind = "reading_tool" if tool.effect is Effect.READ else "acting_tool"
    return _phrased(kind, spoken_name(tool), tool.description, [{tool.name: params}])


def _placeholder(field: Json) -> object:
    """Of the param's type, since the model copies that too."""
    return {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}.get(str(field.get("type")), "…")


def _of_tag(tag: TagListing) -> Example:
    arguments = {"arguments": dict.fromkeys(tag.arguments, "…")} if tag.arguments else {}
    return _phrased("tag", tag.name, tag.description, [{query_smart_tags.name: {"tag": tag.name, **arguments}}])


def _of_catalogue(catalogue: VisibleCollection) -> Example:
    steps = [{action.name: {"query": catalogue.name}} for action in (search_form_catalogs, rag_search)]
    return _phrased("catalogue", catalogue.name, catalogue.description, steps)


def _of_form(form: VisibleCollection) -> Example:
    steps = [{capture_to_form.name: {"collection": form.name}}]
    fields = list(form.writable.items())[:6]
    fillings = [", ".join(_sample(name, field, turn) for name, field in fields) for turn in range(3)]
    return _phrased("form", form.name, form.description, steps, fillings)


def _sample(name: str, field: Json, turn: int) -> str:
    if choices := field.get("enum"):
        return str(choices[turn % len(choices)])
    return f"{turn + 2} {name}" if field.get("type") in ("integer", "number") else name


def _phrased(
    kind: str, name: str, description: str, steps: list[dict[str, Json]], fillings: Sequence[str] = ("",)
) -> Example:
    name = name.replace("_", " ")
    first, *others = (
        phrasing.format(name=name, description=description[:200] or name, values=values)
        for phrasing, values in zip(_PHRASINGS[kind], cycle(fillings))
    )
    return Example(request=first, also=others, steps=steps)


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
