"""What a forgiving server may accept against a schema, and what it may not."""

import pytest

from mcp_skew.oracle.leniency import unforgivable

INTEGER, TEXT = {"type": "integer"}, {"type": "string"}
POINT = {"type": "object", "properties": {"x": INTEGER, "y": INTEGER}, "required": ["x", "y"]}


def keywords(field, value, **more):
    schema = {"type": "object", "properties": {"a": field}, "$defs": {"Point": POINT}} | more
    return [flaw.keyword for flaw in unforgivable(schema, {"a": value})]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        (INTEGER, "1"),
        (INTEGER, " 1.0 "),
        (INTEGER, True),
        (INTEGER, None),
        (INTEGER, ""),
        (TEXT, 7),
        (TEXT, {"b": 1}),
        ({"type": "boolean"}, "Yes"),
        ({"type": "boolean"}, 0),
        ({"type": "boolean"}, -0.0),
        ({"enum": ["north", 2]}, "NORTH"),
        ({"enum": ["north", 2]}, "2"),
        ({"type": "array", "items": INTEGER}, '["1", 2]'),
        ({"type": "array", "items": TEXT}, "a"),
        ({"type": "array", "prefixItems": [INTEGER, TEXT]}, ["1", 2]),
        ({"type": "array", "uniqueItems": True}, [1, 1]),
        ({"anyOf": [{"$ref": "#/$defs/Point"}, {"type": "null"}]}, {"x": "1", "y": "2"}),
        (POINT | {"additionalProperties": False}, {"x": 1, "y": 2, "z": 3}),
        (POINT | {"properties": {"x": INTEGER, "y": INTEGER | {"default": 0}}}, {"x": 1}),
        (TEXT | {"minLength": 2}, "😀"),
        (TEXT | {"pattern": "^[a-z]+$"}, "a\n"),
    ],
)
def test_a_value_that_says_the_same_is_forgiven(field, value):
    assert keywords(field, value) == []


@pytest.mark.parametrize(
    ("field", "value", "keyword"),
    [
        (INTEGER, "a", "type"),
        (INTEGER, 0.5, "type"),
        (INTEGER, "0.5", "type"),
        (INTEGER, "nan", "type"),
        (INTEGER | {"maximum": 5}, "6", "maximum"),
        ({"type": "boolean"}, 7, "type"),
        ({"enum": ["north"]}, "south", "enum"),
        ({"type": "array", "items": INTEGER}, ["a"], "type"),
        ({"anyOf": [{"$ref": "#/$defs/Point"}, {"type": "null"}]}, {"x": "1"}, "anyOf"),
        (TEXT | {"pattern": "^[a-z]+$"}, "1", "pattern"),
    ],
)
def test_a_value_that_the_schema_rules_out_is_not(field, value, keyword):
    assert keywords(field, value) == [keyword]


def test_null_is_no_value_for_a_required_member():
    assert keywords(TEXT, None, required=["a"]) == ["type"]


def test_a_schema_of_endless_arrays_is_read_to_an_end():
    nested = {"type": "array", "items": {"$ref": "#/$defs/Nested"}}
    assert keywords(nested, "a", **{"$defs": {"Nested": nested}}) == ["type"]
