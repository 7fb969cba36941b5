import pytest

from atende_engine.core.errors import Invalid
from atende_engine.records.schemas import Schema

DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {}}


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"$ref": "urn:example:elsewhere"}, "part of this schema"),
        ({"$schema": "urn:example:elsewhere"}, "meta-schema"),
        ({"properties": {"a": {"$ref": "#"}}}, "recursion"),
        ({"$ref": "#/$defs/d0", "$defs": DOUBLING}, "5000 parts"),
        ({"properties": {"a": {"pattern": "(?=a)"}}}, "look-around"),
        ({"properties": {"a": {"type": "text"}}}, "schema.properties.a.type"),
        ({"type": "array"}, "object"),
    ],
)
def test_a_schema_that_is_wrong_or_unbounded_is_refused(schema, cause):
    with pytest.raises(Invalid, match=cause):
        Schema(schema)


def test_a_pattern_that_would_backtrack_for_ever_just_fails_and_shows_no_value():
    schema = Schema({"properties": {"a": {"$ref": "#/$defs/as"}}, "$defs": {"as": {"pattern": "^(a+)+$"}}})

    with pytest.raises(Invalid, match=r"^data\.a: it does not match") as refusal:
        schema.check({"a": "a" * 5000 + "!"})
    assert "aaa" not in refusal.value.message
    assert schema.fields == {"a": {"pattern": "^(a+)+$"}}
