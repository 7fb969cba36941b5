import pytest
from pydantic import ValidationError

from atende_engine.mcp.tool import Tool, ToolOutput

LINK = {"type": "resource_link", "name": "boleto.pdf", "uri": "https://banco.example/b/1"}


def tool(**schema):
    return Tool.of({"name": "t", "inputSchema": {"type": "object"} | schema})


def nested(levels):
    return {"a": nested(levels - 1)} if levels else 1


def text(*texts):
    return [{"type": "text", "text": each} for each in texts]


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ({"content": text("9h", "18h")}, (None, "9h\n18h")),
        ({"content": text('{"a": 1}')}, ({"a": 1}, "")),
        ({"content": text('{"a": 1}'), "structuredContent": {"a": 1}}, ({"a": 1}, "")),
        ({"content": text("Um."), "structuredContent": {"a": 1}}, ({"a": 1}, "Um.")),
        ({"content": text("[urgente] pague")}, (None, "[urgente] pague")),
        ({"content": text("[NaN]")}, (None, "[NaN]")),
        ({"content": text("[" * 9999)}, (None, "[" * 9999)),
        ({"content": text("")}, (None, "")),
        ({"content": [{"type": "image", "data": "AAAA"}]}, (None, "(image)")),
        ({"content": [{"type": "resource", "resource": {"text": "Extrato"}}]}, (None, "Extrato")),
        ({"content": [], "structuredContent": nested(21)}, (None, '{"a": ' * 21 + "1" + "}" * 21)),
        ({"content": [LINK]}, (None, "boleto.pdf: https://banco.example/b/1")),
        ({"content": [*text('{"a": 1}'), LINK | {"title": "Maio"}]}, ({"a": 1}, f"Maio - boleto.pdf: {LINK['uri']}")),
        ({"content": [{"type": "resource", "resource": {"uri": "b://1", "blob": ""}}]}, (None, "(resource: b://1)")),
        ({"content": text('{"a": "\\ud83d"}')}, ({"a": "\ufffd"}, "")),
    ],
    ids=range(15),
)
def test_a_result_is_its_data_and_any_other_text(result, outcome):
    assert tuple(dict(ToolOutput.of(result)).values()) == outcome


def test_a_params_schema_is_complete_in_itself():
    found = tool(properties={"kind": {"$ref": "#/$defs/Kind"}, "any": True}, **{"$defs": {"Kind": {"enum": ["pix"]}}})

    assert found.parameters == {"type": "object", "properties": {"kind": {"enum": ["pix"]}, "any": {}}, "required": []}


@pytest.mark.parametrize(
    "field", [{"$ref": "#"}, {"type": "string", "pattern": "^(?!a)"}, {"$ref": "other.json"}, {"type": 7}, nested(25)]
)
def test_a_schema_that_cannot_be_checked_here_still_holds_its_names(field):
    found = tool(properties={"x": field}, required=["x"])

    found.check({"x": "a"})
    for wrong in ({}, {"x": "a", "y": 1}):
        with pytest.raises(ValidationError):
            found.check(wrong)


def test_a_tool_may_take_params_that_it_does_not_name():
    tool(additionalProperties={"type": "integer"}).check({"x": 1})
    with pytest.raises(ValidationError):
        tool(additionalProperties={"type": "integer"}).check({"x": "um"})


def test_refs_cannot_make_a_schema_many_times_larger():
    fields = {f"p{number}": {"$ref": "#/$defs/long"} for number in range(100)}

    found = tool(properties=fields, **{"$defs": {"long": {"description": "x" * 10_000}}})

    assert found.parameters["properties"] == {name: {} for name in fields}


def test_an_integer_that_no_reply_could_hold_becomes_text():
    huge = 10**400

    assert ToolOutput.of({"content": text(f"[{huge}, 1]")}).data == [str(huge), 1]
    assert tool(properties={"x": {"default": huge}}).parameters["properties"] == {"x": {"default": str(huge)}}
