"""A tool's schema is applied as JSON Schema says, as far as it can be, and at a bounded cost."""

import pytest

from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.jsontext import parse
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.oracle.embedded import Gap, fit, notes_on_output_schemas
from mcp_skew.oracle.rules import apply
from model.protocol import success
from model.views import profile, view_of_turns

DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
EMAIL = r"^[\w-\.]+@([\w-]+\.)+[\w-]{2,4}$"
UNREADABLE = "(["
GONE = {"$ref": "#/$defs/Gone"}


def tool(schema, name="a"):
    return {"name": name, "inputSchema": {"type": "object"}, "outputSchema": {"type": "object"} | schema}


def listed(schema):
    turn = [envelope("tools/list"), success(1, {"tools": [tool(schema)]})]
    return [(one.cause.rule, one.where) for one in apply(view_of_turns(V2025_11_25, turn)).failures]


def flawed(schema, value):
    flaws, gap = fit(schema, value)
    return [flaw.path for flaw in flaws], gap


@pytest.mark.parametrize("dialect", [{}, DRAFT_7, {"$schema": "http://json-schema.org/draft-04/schema#"}])
def test_a_format_makes_no_schema_invalid_and_a_wrong_type_does(dialect):
    members = {"a": {"pattern": EMAIL}, "b": {"pattern": UNREADABLE}, "c": {"$ref": "#/definitions/Foo<Bar>"}}
    schema = dialect | {"properties": members, "definitions": {"Foo<Bar>": {}}}
    assert listed(schema) == []
    assert listed(schema | {"title": 7}) == [("tool-schemas-valid", "tool:a#/outputSchema/title")]


@pytest.mark.parametrize(
    ("schema", "fitting", "unfit"),
    [
        ({"pattern": EMAIL}, "a-b.c@d.ef", "a,b@d.ef"),
        ({"pattern": r"^[.-\w]+$"}, "a-.", "/"),
        ({"pattern": r"^\w+\b"}, "aé", "é"),
        ({"pattern": r"^a\B"}, "ab", "aé"),
        ({"pattern": r"^\\b[a-c]$"}, "\\bb", "b"),
        ({"contentMediaType": "application/json", "contentEncoding": "base64", "type": "string"}, "{", 1),
        ({"definitions": {"A<B>": {"type": "string"}}, "allOf": [{"$ref": "#/definitions/A<B>"}]}, "a", 1),
        ({"definitions": {"A B": {"type": "string"}}, "allOf": [{"$ref": "#/definitions/A%20B"}]}, "a", 1),
        ({"properties": {"pattern": {"const": {"pattern": UNREADABLE}}}}, {}, {"pattern": {}}),
        ({"type": "string"}, "\ud800", ["\ud800"]),
    ],
)
@pytest.mark.parametrize("dialect", [{}, DRAFT_7])
def test_a_schema_is_read_as_javascript_reads_it(dialect, schema, fitting, unfit):
    assert fit(dialect | schema, fitting) == ([], None)
    assert fit(dialect | schema, unfit).flaws


@pytest.mark.parametrize(
    ("part", "gap"),
    [
        (GONE, Gap.REFERENCE),
        ({"$ref": "#gone"}, Gap.REFERENCE),
        ({"$ref": "https://schemas.invalid/a"}, Gap.REFERENCE),
        ({"pattern": UNREADABLE}, Gap.PATTERN),
        ({"patternProperties": {UNREADABLE: {}}, "additionalProperties": False}, Gap.PATTERN),
    ],
)
def test_a_part_that_cannot_be_applied_leaves_the_rest_in_force(part, gap):
    schema = {"properties": {"a": part, "b": {"type": "integer"}}, "required": ["a"]}
    assert flawed(schema, {"a": {"c": 1}}) == ([], gap)
    assert flawed(schema, {"b": "1"}) in (([("a",), ("b",)], gap), ([("b",), ("a",)], gap))
    server = profile(listed=[[tool(schema), tool({}, "b")]])
    assert notes_on_output_schemas([server]) == [f"results not checked in full, as {gap}: a"]


@pytest.mark.parametrize(
    "part", [{"not": GONE}, {"oneOf": [GONE, {}]}, {"if": GONE, "then": {"type": "null"}}]
)
def test_a_value_is_not_blamed_for_a_part_that_was_left_out(part):
    schema = {"properties": {"a": part}, "required": ["b"]}
    assert flawed(schema, {"a": 1}) == ([("b",)], Gap.REFERENCE)


def test_only_a_reference_that_leads_to_nothing_in_its_own_schema_is_reported():
    assert listed({"properties": {"a": GONE}}) == [
        ("tool-references-resolve", "tool:a#/outputSchema/properties/a")
    ]
    sound = ["#", "#/$defs/a~1b", "#here", "#/$defs/a~1b/anyOf/0", "https://schemas.invalid/a"]
    definitions = {"a/b": {"$anchor": "here", "anyOf": [True]}}
    assert listed({"anyOf": [{"$ref": one} for one in sound], "$defs": definitions, "default": GONE}) == []


def test_a_result_that_was_checked_only_in_part_is_counted_and_not_verified():
    server = profile(listed=[[tool({"properties": {"a": GONE}})]])
    result = {"content": [{"type": "text", "text": "{}"}], "structuredContent": {}}
    turn = [envelope("tools/call", {"name": "a"}), success(1, result)]
    judgement = apply(view_of_turns(V2025_11_25, turn, of=server))
    assert ("output-schema", Gap.REFERENCE) in judgement.skips
    assert "output-schema" not in judgement.exercised


def chain(keyword, levels):
    """A few bytes a level, and twice the routes."""
    arms = {f"d{n}": {keyword: [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(levels)}
    return {"$defs": arms | {f"d{levels}": {"type": "integer"}}, "properties": {"a": {"$ref": "#/$defs/d0"}}}


@pytest.mark.parametrize("keyword", ["anyOf", "allOf"])
def test_a_schema_with_too_many_routes_gets_a_verdict_and_no_details(keyword):
    assert flawed(chain(keyword, 40), {"a": 1}) == ([], None)
    assert flawed(chain(keyword, 40), {"a": "1"}) == ([()], Gap.COST)
    paths, gap = flawed(chain(keyword, 3), {"a": "1"})
    assert (set(paths), gap) == ({("a",)}, None)


def test_a_deep_value_multiplies_the_routes_of_a_recursive_schema():
    value = 1
    for _ in range(40):
        value = [value]
    assert flawed({"anyOf": [{"type": "array", "items": {"$ref": "#"}}] * 2}, value) == ([()], Gap.COST)


def test_a_large_value_under_a_plain_schema_gets_its_details():
    rows = [{"id": number} for number in range(3000)]
    assert flawed({"items": {"required": ["id"]}}, [*rows, {}]) == ([(3000, "id")], None)


def test_a_match_that_the_validator_gives_up_on_is_no_flaw():
    pattern = {"pattern": r"^(a*)*(?=b)\1$"}
    assert flawed(pattern, "a" * 40) == flawed({"anyOf": [pattern, False]}, "a" * 40) == ([], Gap.COST)


def test_a_schema_with_a_number_that_is_too_large_for_a_float_is_applied_in_full():
    schema = {"properties": {"n": {"minimum": 0, "maximum": parse(b"1e999")}}}
    assert flawed(schema, {"n": 1e300}) == ([], None)
    assert flawed(schema, {"n": -1}) == ([("n",)], None)
