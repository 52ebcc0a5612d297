"""Random schemas and edits, with the validator as the judge of what changed."""

import copy
import random

import jsonschema_rs
import pytest

from hypothesis_mcp.jsontext import ABSENT, get, walk
from mcp_skew.model.identity import Grade
from mcp_skew.oracle.listings import listing_changes
from mcp_skew.oracle.subschemas import subschemas

NAMES = ["a", "b", "c"]
SCALARS = [None, True, False, -1, 0, 1, 2, 3, 4, 6, 0.5, 2.5, "", "a", "b", "ab", "abc", "1", "a1", "abcd"]
TYPES = ["string", "integer", "number", "boolean", "null", "array", "object"]
SIZES = [end + what for end in ("min", "max") for what in ("Length", "Items", "Properties")]
BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]


def keywords(rng, depth):
    """One keyword, or a few that go together."""

    def inner():
        return schema(rng, depth - 1)

    leaves = [
        lambda: {"type": rng.choice(TYPES)},
        lambda: {"type": rng.sample(TYPES, 2)},
        lambda: {"enum": rng.sample(SCALARS, 3)},
        lambda: {"const": rng.choice(SCALARS)},
        lambda: {rng.choice(BOUNDS): rng.choice([0, 1, 2, 2.5, 4])},
        lambda: {rng.choice(SIZES): rng.randrange(4)},
        lambda: {"multipleOf": rng.choice([0.5, 1, 2, 3])},
        lambda: {"pattern": rng.choice(["^a", "^[a-z]+$", r"\d"])},
        lambda: {"uniqueItems": rng.random() < 0.7},
        lambda: {"required": rng.sample(NAMES, rng.randrange(3))},
        lambda: {"additionalProperties": False},
        lambda: {"dependentRequired": {"a": ["b"]}},
    ]
    holders = [
        *[lambda: {"type": "object", "properties": {name: inner() for name in rng.sample(NAMES, 2)}}] * 4,
        lambda: {"properties": {rng.choice(NAMES): {"$ref": "#/$defs/shared"}}},
        lambda: {"type": "array", "items": inner()},
        lambda: {"prefixItems": [inner(), inner()], "items": rng.random() < 0.5},
        *[lambda: {rng.choice(["anyOf", "oneOf", "allOf"]): [inner(), inner()]}] * 3,
        lambda: {rng.choice(["not", "contains", "additionalProperties", "propertyNames"]): inner()},
        lambda: {rng.choice(["unevaluatedProperties", "unevaluatedItems"]): False},
        lambda: {"if": inner(), rng.choice(["then", "else"]): inner()},
        lambda: {"patternProperties": {"^[ax]": inner()}},
    ]
    return rng.choice(holders if depth > 0 and rng.random() < 0.6 else leaves)()


def schema(rng, depth):
    return {key: value for _ in range(rng.randrange(1, 4)) for key, value in keywords(rng, depth).items()}


def document(rng):
    defs = {"shared": schema(rng, 1)}
    return {"type": "object", "properties": {"v": schema(rng, 2)}, "required": ["v"], "$defs": defs}


def parts(whole):
    return [one for path, one in subschemas(whole) if path]


def edited(rng, whole):
    whole = copy.deepcopy(whole)
    for _ in range(rng.randrange(1, 3)):
        part = rng.choice(parts(whole))
        if part and rng.random() < 0.4:
            del part[rng.choice(list(part))]
        else:
            part |= keywords(rng, 1)
    return whole


def respelled(rng, whole):
    whole = copy.deepcopy(whole)
    for number, part in enumerate(parts(whole)):
        for keyword in ("required", "enum", "anyOf", "oneOf", "allOf", "type"):
            if isinstance(part.get(keyword), list):
                rng.shuffle(part[keyword])
        if "const" in part and "enum" not in part:
            part["enum"] = [part.pop("const")]
        if isinstance(part.get("type"), list) and "anyOf" not in part:
            part["anyOf"] = [{"type": name} for name in part.pop("type")]
        part.setdefault("required", [])
        if rng.random() < 0.3:
            whole["$defs"][f"moved{number}"] = dict(part)
            part.clear()
            part["$ref"] = f"#/$defs/moved{number}"
    return whole


def value(rng, depth=2):
    shape = rng.random() if depth else 1
    if shape < 0.35:
        return {name: value(rng, depth - 1) for name in rng.sample([*NAMES, "x", "y"], rng.randrange(4))}
    return [value(rng, depth - 1) for _ in range(rng.randrange(4))] if shape < 0.55 else rng.choice(SCALARS)


VALUES = [{"v": one} for one in SCALARS] + [{"v": value(random.Random(seed))} for seed in range(600)]


def changes(member, old, new):
    return listing_changes("tool", {"t": {member: old}}, {"t": {member: new}}, complete=True)


def uses_an_addition(found, whole):
    """Additions are compatible by decree, though a member that was undeclared could hold anything."""
    added = {one.path[-1] for one in found if one.key.startswith("added:properties:")}
    is_opened = any(one.key.startswith("widened:additionalProperties:/output") for one in found)
    return is_opened or any(path and path[-1] in added for path, _ in walk(whole))


def check_edit(seed, member):
    rng = random.Random(seed)
    old = document(rng)
    new = edited(rng, old)
    found = changes(member, old, new)
    breaking = [one for one in found if one.grade is Grade.BREAKING]
    sides = (old, new) if member == "inputSchema" else (new, old)
    accepts, still_accepts = (jsonschema_rs.validator_for(one).is_valid for one in sides)
    if not breaking:
        lost = [one for one in VALUES if accepts(one) and not still_accepts(one)]
        assert [one for one in lost if not uses_an_addition(found, one)] == [], (seed, old, new)
    for change in (one for one in breaking if one.witness is not ABSENT):
        if member == "outputSchema" and change.key.startswith(("removed:", "renamed:")):
            assert still_accepts(change.witness), (seed, change)
            assert any(get(one, change.path[-1]) is not ABSENT for _, one in walk(change.witness))
        else:
            assert accepts(change.witness) and not still_accepts(change.witness), (seed, change)
    return breaking


@pytest.mark.parametrize("member", ["inputSchema", "outputSchema"])
def test_a_value_that_is_lost_makes_a_breaking_change_and_every_witness_holds(member):
    breaking = [change for seed in range(400) for change in check_edit(seed, member)]
    assert sum(one.witness is not ABSENT for one in breaking) > 100


def check_respelling(seed):
    rng = random.Random(seed)
    old = document(rng)
    new = respelled(rng, old)
    assert changes("inputSchema", old, new) == changes("outputSchema", old, new) == [], (seed, old, new)


def test_a_respelling_is_no_change():
    for seed in range(200):
        check_respelling(seed)
