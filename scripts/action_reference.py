"""Write docs/actions.md from the catalogue."""

import json
from collections.abc import Iterator
from pathlib import Path

from atende_engine.actions.action import Action
from atende_engine.actions.catalogue import BUILT_IN
from atende_engine.core.types import Json

PAGE = Path(__file__).resolve().parent.parent / "docs/actions.md"
OPENING = """# Actions

`make generate` writes this page from the catalogue. `GET /listActions` gives the same for one customer, with each
action's whole JSON Schema and whether it is available. A name that ends in `?` is optional.
"""
EFFECTS = {
    "read": "It changes nothing.",
    "write": "It may change the customer's data, exactly once.",
    "outside": "It acts outside atende, at most once.",
    "reply": "It speaks to the asker.",
}
LIMITS = {
    "minimum": "at least {:,}",
    "maximum": "at most {:,}",
    "maxLength": "up to {:,} characters",
    "maxItems": "up to {:,} items",
}


def reference() -> str:
    return "\n".join([OPENING, *(line for action in BUILT_IN for line in section(action))])


def section(action: Action) -> Iterator[str]:
    audience = "Open to end users." if action.end_user else "For the operator only."
    setup = " It needs setting up first." if action.lacks else ""
    setup += " It is listed only for a customer that has a use for it." if action.is_listed else ""
    yield f"## {action.name}\n\n{action.description}\n\n{EFFECTS[action.effect]} {audience}{setup}\n"
    schema = action.parameters
    if schema["properties"]:
        yield "| Param | Type | Meaning |\n|---|---|---|"
        for name, param in schema["properties"].items():
            meaning = param.get("description", "").replace("|", "\\|")
            if param.get("default") not in (None, "", [], {}):
                meaning += f" Default: `{json.dumps(param['default'], ensure_ascii=False)}`."
            yield f"| `{marked(name, schema)}` | {type_of(param, schema)} | {meaning.strip()} |"
        yield ""
    result = action.result.model_json_schema(mode="serialization")
    fields = (f"`{name}` ({type_of(field, result, limits=False)})" for name, field in result["properties"].items())
    yield f"Result: {', '.join(fields)}.\n"


def marked(name: str, schema: Json) -> str:
    return name if name in schema.get("required", ()) else f"{name}?"


def type_of(schema: Json, root: Json, *, limits: bool = True) -> str:
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(type_of(option, root, limits=limits) for option in options))
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return " or ".join(f"`{value}`" for value in values)
    if fields := schema.get("properties"):
        names = (
            f"{name}: {field['const']}" if "const" in field else marked(name, schema) if limits else name
            for name, field in fields.items()
        )
        return f"`{{{', '.join(names)}}}`"
    name = f"list of {type_of(schema['items'], root, limits=limits)}" if schema.get("items") else schema.get("type")
    bounds = [text.format(schema[key]) for key, text in LIMITS.items() if limits and key in schema]
    return ", ".join([name or "any", *bounds])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
