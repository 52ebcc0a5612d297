"""What each kind of edit to a schema is called, how it is graded, and what proves it."""

import jsonschema_rs
import pytest

from hypothesis_mcp.jsontext import ABSENT, encode
from mcp_skew.model.identity import Grade
from mcp_skew.oracle.listings import listing_changes, schema_changes

STRING, INTEGER, NUMBER, NULL = ({"type": name} for name in ("string", "integer", "number", "null"))
ARRAY, OBJECT = {"type": "array"}, {"type": "object"}
DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
CLOSED = {"additionalProperties": False}
SAFE = {"minimum": 1 - 2**53, "maximum": 2**53 - 1}


def obj(*required, **members):
    return {"type": "object", "properties": members, "required": list(required)}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def any_of(*branches):
    return {"anyOf": list(branches)}


def tagged(tag, **members):
    return obj("kind", kind={"const": tag}, **members)


def tree(name, leaf):
    return ref(name) | {"$defs": {name: obj(leaf=leaf, children=ARRAY | {"items": ref(name)})}}


def changes(old, new, member="inputSchema"):
    return listing_changes("tool", {"t": {member: old}}, {"t": {member: new}}, complete=True)


def told(old, new, member="inputSchema"):
    return [(one.grade, one.title.removeprefix("`t` ")) for one in changes(old, new, member)]


def accepts(schema, value):
    return jsonschema_rs.validator_for(schema, validate_formats=True).is_valid(value)


# The old and new schema of `v`, the keyword to blame, and the value of `v` in the witness.
NARROWED = [
    (NUMBER, INTEGER, "type", 0.5),
    ({}, STRING, "type", False),
    (any_of(STRING, NULL), STRING, "type", None),
    ({"type": ["string", "boolean"]}, STRING, "type", False),
    (STRING, False, "properties", "a"),
    ({"enum": ["a", "b"]}, {"const": "a"}, "enum", "b"),
    ({"enum": [1, True]}, {"enum": [1]}, "enum", True),
    (STRING, STRING | {"enum": ["a", "b"]}, "enum", "A"),
    ({"oneOf": [{"const": "a"}, {"const": "b", "description": "B."}]}, {"enum": ["a"]}, "enum", "b"),
    (INTEGER | {"maximum": 100}, INTEGER | {"maximum": 50}, "maximum", 51),
    (NUMBER | {"minimum": 0}, NUMBER | {"exclusiveMinimum": 0}, "minimum", 0),
    (NUMBER | {"maximum": 0.3}, NUMBER | {"maximum": 0.2}, "maximum", 0.3),
    (INTEGER | {"multipleOf": 5}, INTEGER | {"multipleOf": 5, "minimum": 1}, "minimum", 0),
    (INTEGER | {"multipleOf": 2}, INTEGER | {"multipleOf": 4}, "multipleOf", 2),
    (STRING, STRING | {"minLength": 1}, "minLength", ""),
    (STRING | {"maxLength": 5}, STRING | {"maxLength": 3}, "maxLength", "aaaa"),
    (STRING | {"pattern": r"^\d+$"}, STRING | {"pattern": r"^\d+$", "maxLength": 2}, "maxLength", "111"),
    (STRING, STRING | {"pattern": "^[a-z]+$"}, "pattern", "A"),
    (STRING, STRING | {"format": "email"}, "format", "a"),
    (ARRAY, ARRAY | {"minItems": 1}, "minItems", []),
    (ARRAY, ARRAY | {"maxItems": 1}, "maxItems", ["a", "a"]),
    (ARRAY | {"uniqueItems": True}, ARRAY | {"uniqueItems": True, "maxItems": 1}, "maxItems", ["a", "b"]),
    (ARRAY, ARRAY | {"uniqueItems": True}, "uniqueItems", ["a", "a"]),
    (ARRAY | {"items": NUMBER}, ARRAY | {"items": INTEGER}, "type", [0.5]),
    (
        ARRAY | {"prefixItems": [STRING, NUMBER]},
        ARRAY | {"prefixItems": [STRING, INTEGER]},
        "type",
        ["a", 0.5],
    ),
    (
        ARRAY | {"prefixItems": [NULL]},
        ARRAY | {"prefixItems": [NULL], "items": False},
        "maxItems",
        [None, "a"],
    ),
    (obj(a=STRING), obj("a", a=STRING), "required", {}),
    (obj(a=STRING), obj(a=STRING) | CLOSED, "additionalProperties", {"extra": "a"}),
    (OBJECT, OBJECT | {"minProperties": 1}, "minProperties", {}),
    (OBJECT, obj(a=STRING), "type", {"a": False}),
    (
        OBJECT | {"additionalProperties": NUMBER},
        OBJECT | {"additionalProperties": INTEGER},
        "type",
        {"extra": 0.5},
    ),
    ({"patternProperties": {"^x": NUMBER}}, {"patternProperties": {"^x": INTEGER}}, "type", {"x": 0.5}),
    (obj(a=NULL), obj(a=NULL) | {"dependentRequired": {"a": ["b"]}}, "dependentRequired", {"a": None}),
    (STRING, STRING | {"not": {"const": "a"}}, "not", "a"),
    ({"allOf": [INTEGER, {"maximum": 9}]}, {"allOf": [{"maximum": 8}, INTEGER]}, "maximum", 9),
    (any_of(NULL, STRING), any_of(STRING | {"maxLength": 1}, NULL), "maxLength", "aa"),
    ({"oneOf": [tagged("a"), tagged("b")]}, {"oneOf": [tagged("a")]}, "anyOf", {"kind": "b"}),
    (
        {"oneOf": [tagged("a", n=INTEGER), tagged("b", n=NUMBER)]},
        {"oneOf": [tagged("b", n=INTEGER), tagged("a", n=INTEGER)]},
        "type",
        {"kind": "b", "n": 0.5},
    ),
    (any_of(INTEGER, NUMBER), {"oneOf": [INTEGER, NUMBER]}, "oneOf", 1),
]


@pytest.mark.parametrize(("old", "new", "keyword", "value"), NARROWED)
def test_a_narrowed_input_is_one_breaking_change_with_a_witness(old, new, keyword, value):
    old, new = obj("q", q=STRING, v=old), obj("q", q=STRING, v=new)
    [change] = changes(old, new)
    assert (change.grade, change.key.split(":")[1]) == (Grade.BREAKING, keyword)
    assert encode(change.witness) == encode({"q": "a", "v": value})
    assert accepts(old, change.witness) and not accepts(new, change.witness)


@pytest.mark.parametrize(("wide", "narrow"), [row[:2] for row in NARROWED if row[1] is not False])
def test_a_widened_input_or_a_narrowed_output_is_compatible(wide, narrow):
    if (wide, narrow) != (OBJECT, obj(a=STRING)):  # Backwards, that removes an argument.
        assert [grade for grade, _ in told(obj(v=narrow), obj(v=wide))] == [Grade.COMPATIBLE]
    assert [grade for grade, _ in told(obj(v=wide), obj(v=narrow), "outputSchema")] == [Grade.COMPATIBLE]


@pytest.mark.parametrize(
    ("wide", "narrow"), [row[:2] for row in NARROWED if row[2] not in ("properties", "additionalProperties")]
)
def test_a_widened_output_is_breaking(wide, narrow):
    [change] = changes(obj(v=narrow), obj(v=wide), "outputSchema")
    assert change.grade is Grade.BREAKING and not change.witness_is_input
    is_lost_member = change.key.startswith("removed:")
    assert accepts(obj(v=wide), change.witness) and accepts(obj(v=narrow), change.witness) == is_lost_member


RESPELLED = [
    (obj("a", "b", a=STRING, b=STRING), obj("b", "a", b=STRING, a=STRING)),
    (obj(v={"enum": ["a", 1]}), obj(v={"enum": [1.0, "a"]})),
    (obj(v=any_of(STRING, NULL)), obj(v={"type": ["null", "string"]})),
    (obj(v=any_of(STRING, NULL)), obj(v={"oneOf": [NULL, STRING]})),
    (obj(v=any_of({"not": {}}, STRING)), obj(v=STRING)),
    (obj(v=any_of({"enum": ["a", "b"]}, NULL)), obj(v={"enum": ["b", None, "a"]})),
    (obj(v={"const": "a"}), obj(v=STRING | {"enum": ["a"]})),
    (obj(v={"type": "boolean"}), obj(v={"enum": [True, False]})),
    (obj(v=INTEGER | {"exclusiveMinimum": 0}), obj(v=INTEGER | {"minimum": 1})),
    (obj(v=INTEGER | {"minimum": 1, "maximum": 2}), obj(v={"enum": [1, 2]})),
    (obj(v=INTEGER), obj(v=NUMBER | {"multipleOf": 1})),
    (obj(v=STRING), obj(v=STRING | {"minLength": 0, "minimum": 3})),
    (obj(), OBJECT | {"additionalProperties": True}),
    (obj(), {"additionalProperties": {}, "propertyNames": STRING}),
    (obj(v=STRING) | CLOSED, obj(v=STRING) | {"unevaluatedProperties": False}),
    (obj(v=STRING), obj(v=STRING) | DRAFT_7),
    (obj(v=obj(a=STRING)), obj(v=ref("A")) | {"$defs": {"A": obj(a=STRING), "Unused": NULL}}),
    (
        obj(v=STRING),
        obj(v={"allOf": [{"$ref": "#/definitions/A"}]}) | {"definitions": {"A": STRING}} | DRAFT_7,
    ),
    (
        obj(v=STRING | {"description": "Here."}),
        obj(v=ref("A") | {"description": "Here."}) | {"$defs": {"A": STRING | {"description": "Anywhere."}}},
    ),
    (
        obj(v=any_of(STRING | {"description": "V."}, NULL)),
        obj(v=any_of(STRING, NULL) | {"description": "V."}),
    ),
    (tree("A", STRING), tree("B", STRING)),
    (tree("A", STRING), obj(leaf=STRING, children=ARRAY | {"items": {"$ref": "#"}})),
    (
        obj(v={"items": [STRING], "additionalItems": False}) | DRAFT_7,
        obj(v={"prefixItems": [STRING], "maxItems": 1}),
    ),
    (obj(v={"minimum": 0, "exclusiveMinimum": True}) | DRAFT_4, obj(v={"exclusiveMinimum": 0})),
    (obj() | {"dependencies": {"a": ["b", "c"]}} | DRAFT_7, obj() | {"dependentRequired": {"a": ["c", "b"]}}),
    (obj(v={"not": any_of(STRING, NULL)}), obj(v={"not": {"type": ["null", "string"]}})),
    (obj("a", "b", a=STRING, b=NULL), {"allOf": [obj("a", a=STRING), obj("b", b=NULL)]}),
    (obj(v={"oneOf": [tagged("a"), tagged("b")]}), obj(v=any_of(tagged("b"), tagged("a")))),
]


@pytest.mark.parametrize(("one", "other"), RESPELLED)
def test_a_respelling_is_no_change(one, other):
    assert changes(one, other) == changes(other, one) == []


BREAKING, COMPATIBLE, COSMETIC = Grade


@pytest.mark.parametrize(
    ("old", "new", "grade", "title"),
    [
        (obj(), obj("repo", repo=STRING), BREAKING, "now requires the argument `repo`"),
        (obj(n=INTEGER | {"default": 1}), obj("n", n=INTEGER), BREAKING, "now requires the argument `n`"),
        (obj(), obj(repo=STRING), COMPATIBLE, "adds the optional argument `repo`"),
        (obj() | CLOSED, obj(repo=STRING) | CLOSED, COMPATIBLE, "adds the optional argument `repo`"),
        (obj(a=STRING), obj(), BREAKING, "no longer takes the argument `a`"),
        (
            obj("path", path=STRING | {"title": "Path"}),
            obj("file", file=STRING | {"title": "File"}),
            BREAKING,
            "renames the argument `path` to `file`",
        ),
        (
            obj(n={"maximum": 100}),
            obj(n={"maximum": 50}),
            BREAKING,
            "lowers the maximum of `n` from 100 to 50",
        ),
        (obj(n=STRING), obj(n=INTEGER), BREAKING, "changes the type of `n` from string to integer"),
        (
            obj(n={"enum": [1, 2]}),
            obj(n={"enum": [1, 3]}),
            BREAKING,
            "no longer accepts 2 and now accepts 3 for `n`",
        ),
        (
            obj(n={"default": 0}),
            obj(n={"default": False}),
            BREAKING,
            "changes the default of `n` from 0 to false",
        ),
        (obj(n={"default": 1}), obj(n={}), BREAKING, "drops the default 1 from `n`"),
        (obj(n={}), obj(n={"default": 1}), COMPATIBLE, "sets the default of `n` to 1"),
        (obj(n={"description": "N."}), obj(n={"description": ""}), BREAKING, "loses the description of `n`"),
        (obj(n={}), obj(n={"description": "N."}), COMPATIBLE, "adds a description of `n`"),
        (
            obj(n={"description": "N."}),
            obj(n={"description": "M."}),
            COSMETIC,
            "rewords the description of `n`",
        ),
        (obj(n={"x-mcp-header": "N"}), obj(n={}), BREAKING, 'drops the `x-mcp-header` "N" from `n`'),
        (obj(n={}), obj(n={"x-mcp-header": "N"}), COMPATIBLE, 'sets the `x-mcp-header` of `n` to "N"'),
        (
            tree("A", NUMBER),
            tree("B", INTEGER),
            BREAKING,
            "changes the type of `leaf` from number to integer",
        ),
        (
            obj(a=ref("E"), b=any_of(ref("E"), NULL)) | {"$defs": {"E": {"enum": [1, 2]}}},
            obj(a=ref("E"), b=any_of(ref("E"), NULL)) | {"$defs": {"E": {"enum": [1]}}},
            BREAKING,
            "no longer accepts 2 for `a`",
        ),
        (
            obj(n={"pattern": "^[0-9]$"}),
            obj(n={"pattern": r"^\d$"}),
            BREAKING,
            r'changes the pattern of `n` from "^[0-9]$" to "^\\d$" (no witness found)',
        ),
    ],
)
def test_titles_of_inputs(old, new, grade, title):
    assert told(old, new) == [(grade, title)]
    assert changes(old, new)[0].model_reads == ("description" in title)


@pytest.mark.parametrize(
    ("old", "new", "grade", "title", "witness"),
    [
        (obj(a=STRING), obj(), BREAKING, "no longer returns the output member `a`", {"a": "a"}),
        (obj("a", a=STRING), obj(a=STRING), BREAKING, "may now leave out the output member `a`", {}),
        (obj() | CLOSED, obj("a", a=STRING) | CLOSED, COMPATIBLE, "adds the output member `a`", ABSENT),
        (obj() | CLOSED, obj(), COMPATIBLE, "may now return undeclared members in its output", ABSENT),
        (obj(a={"default": None}), obj(a={}), COSMETIC, "drops the default null from the output `a`", ABSENT),
        (obj(), None, BREAKING, "no longer declares an output schema", ABSENT),
        (None, obj(), COMPATIBLE, "now declares an output schema", ABSENT),
    ],
)
def test_members_of_outputs(old, new, grade, title, witness):
    assert told(old, new, "outputSchema") == [(grade, title)]
    assert changes(old, new, "outputSchema")[0].witness == witness


def test_a_removed_argument_has_a_witness_only_if_it_is_now_refused():
    assert changes(obj(a=STRING), obj())[0].witness is ABSENT
    assert changes(obj(a=STRING) | CLOSED, obj() | CLOSED)[0].witness == {"a": "a"}


def test_each_witness_is_refused_for_its_own_reason():
    found = changes(obj(a=STRING, n=INTEGER), obj("a", a=STRING, n=INTEGER | {"maximum": 5}))
    assert [one.witness for one in found] == [{}, {"a": "a", "n": 6}]


def test_labels_are_one_cosmetic_change_under_one_key():
    [first] = changes(obj(a={"title": "A"}, b={"examples": [1]}), obj(a={}, b={}))
    [second] = changes(obj() | {"title": "A"}, obj() | {"title": "B"}, "outputSchema")
    assert (first.grade, first.key, first.model_reads) == (COSMETIC, second.key, False)


def test_the_range_of_safe_integers_is_one_cause():
    found = changes(obj(a=INTEGER, b=INTEGER), obj(a=INTEGER | SAFE, b=INTEGER | SAFE))
    assert [one.witness for one in found] == [{"a": -(2**53)}, {"b": -(2**53)}]
    assert {(one.key, one.grade) for one in found} == {("narrowed:safe-integers:/inputSchema", BREAKING)}


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ({"pattern": r"^[A-Z]{2}-\d{3}(x|y)?$"}, "AA-111"),
        ({"pattern": "^https://"}, "https://"),
        ({"pattern": "^https://.+"}, "https://aexample.invalid"),
        ({"format": "uri"}, "https://example.invalid/a"),
        ({"format": "hostname"}, "example.invalid"),
        ({"pattern": r"^https://[a-z]+\.com$"}, None),
    ],
)
def test_a_witness_satisfies_the_other_arguments_and_names_no_real_host(rule, text):
    [change] = changes(obj("s", s=STRING | rule, n={}), obj("s", "n", s=STRING | rule, n={}))
    assert change.witness == (ABSENT if text is None else {"s": text})


def test_a_schema_alone_has_no_item():
    [change] = schema_changes(obj(a=STRING), obj("a", a=STRING), subject="The form")
    assert (change.item, change.path) == ("", ("properties", "a"))
    assert change.title == "The form now requires the argument `a`"


def nested(depth, leaf):
    for _ in range(depth):
        leaf = obj("a", a=leaf)
    return leaf


def chained(length, link, leaf):
    defs = {str(number): link(ref(number + 1)) for number in range(length)}
    return obj(v=ref(0)) | {"$defs": defs | {str(length): leaf}}


# Each makes a schema around a leaf, which is then narrowed.
AWKWARD = {
    "deep": lambda leaf: nested(90, leaf),
    "large": lambda leaf: obj(v=leaf) | {"description": "a" * 1_100_000},
    "wide": lambda leaf: obj(v=leaf, **{f"m{number}": STRING for number in range(500)}),
    "references in a row": lambda leaf: chained(500, lambda inner: inner, leaf),
    "members in a row": lambda leaf: chained(500, lambda inner: obj("a", a=inner), leaf),
    "negations in a row": lambda leaf: chained(500, lambda inner: {"not": inner}, leaf),
    "doubling unions": lambda leaf: chained(40, lambda inner: any_of(inner, inner | {"maximum": 5}), leaf),
    "doubling members": lambda leaf: chained(40, lambda inner: obj("a", "b", a=inner, b=inner), leaf),
    "many choices": lambda leaf: (
        obj(v=leaf) | {"allOf": [{"oneOf": [obj(f"a{n}"), obj(f"b{n}")]} for n in range(30)]}
    ),
    "loop": lambda leaf: obj(v=leaf) | {"$ref": "#"},
    "endless value": lambda leaf: obj("self", v=leaf, self={"$ref": "#"}),
    "enormous value": lambda leaf: obj("a", v=leaf, a=ARRAY | {"minItems": 10**12}),
    "enormous text": lambda leaf: obj("a", v=leaf, a=STRING | {"pattern": "^((a{9999}){9999}){9999}$"}),
    "backtracking": lambda leaf: obj("a", v=leaf, a=STRING | {"pattern": r"^(a+)+\1b$", "minLength": 200}),
    "remote": lambda leaf: obj(v=leaf, a={"$ref": "https://example.invalid/schema"}),
    "dynamic": lambda leaf: obj(v={"$dynamicRef": "#a"}) | {"$defs": {"a": leaf | {"$dynamicAnchor": "a"}}},
    "by id": lambda leaf: obj(v={"$ref": "urn:a"}) | {"$defs": {"a": leaf | {"$id": "urn:a"}}},
    "surrogate": lambda leaf: obj("\ud800", v=leaf, **{"\ud800": {"enum": ["\udc00"]}}),
    "malformed": lambda leaf: obj(v=leaf, a={"type": 3, "items": 1, "required": {}, "pattern": "(["}, b=[]),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_schema_neither_raises_nor_hides_a_change(name):
    old, new = AWKWARD[name](NUMBER), AWKWARD[name](INTEGER)
    found = changes(old, new)
    assert found and found[0].grade is BREAKING
    assert (found[0].witness is ABSENT) == found[0].title.endswith("(no witness found)")
    assert changes(old, AWKWARD[name](NUMBER)) == []


JUNK = [
    None,
    True,
    False,
    -1,
    1.5,
    10**400,
    float("inf"),
    "",
    "a",
    [],
    [1],
    [[]],
    [{}],
    {},
    {"a": 1},
    {"a": [1]},
]
KEYWORDS = """type enum const minimum exclusiveMinimum multipleOf maxLength minItems pattern format required properties
    items prefixItems additionalItems additionalProperties patternProperties propertyNames dependencies not if anyOf
    oneOf allOf uniqueItems $ref $schema $id $defs description default discriminator"""


@pytest.mark.parametrize("keyword", KEYWORDS.split())
def test_any_value_of_a_keyword_can_be_compared(keyword):
    for junk in JUNK:
        schema = obj(v={keyword: junk})
        assert BREAKING in [one.grade for one in changes(schema, obj("w", v={}))]
        assert BREAKING in [one.grade for one in changes(obj(v={}), schema | {"required": ["w"]})]


@pytest.mark.parametrize("junk", [one for one in JUNK if one is not True and not isinstance(one, dict)])
def test_a_schema_that_becomes_junk_is_breaking(junk):
    assert [one.grade for one in schema_changes(obj(), junk, subject="It")] == [BREAKING]
