"""The vendored schemas are current, and say what the official ones say apart from the errata."""

import json
import subprocess
import sys
from collections import Counter
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings

from hypothesis_mcp.generate.compiler import Compiler
from hypothesis_mcp.jsontext import put
from hypothesis_mcp.spec.errata import ERRATA, correct
from hypothesis_mcp.spec.shapes import Shapes
from spec.schema_pairs import (
    REVISIONS,
    UNIONS,
    methods,
    official,
    outline,
    payloads,
    ref,
    validator,
    vendored,
)

SCRIPT = Path(__file__).parents[2] / "scripts" / "derive_schemas.py"
KEYWORDS = {"$ref", "type", "const", "enum", "anyOf", "allOf", "properties", "required"}
KEYWORDS |= {"additionalProperties", "items", "minimum", "maximum", "maxItems", "format"}

# For each erratum: a definition, and values that schema.ts allows there.
WITNESSES = {
    "fraction-in-elicited-content": ("ElicitResult", [{"action": "accept", "content": {"height": 1.75}}]),
    "fraction-or-null-in-json-value": (
        "ClientCapabilities",
        [{"experimental": {"x": {"ratio": 0.5}}}, {"experimental": {"x": {"limits": [None]}}}],
    ),
}

every_revision = pytest.mark.parametrize("revision", REVISIONS)


@pytest.fixture
def ours(revision):
    return vendored(revision)


@pytest.fixture
def theirs(spec_dir, revision):
    return correct(revision, official(spec_dir, revision))


def derive(*arguments):
    return subprocess.run([sys.executable, SCRIPT, *arguments], capture_output=True, text=True, timeout=60)


@pytest.mark.live
def test_vendored_files_are_current():
    run = derive("--check")
    assert (run.returncode, run.stderr) == (0, "")


@pytest.mark.live
def test_check_names_stale_and_missing_files_and_writes_nothing(tmp_path):
    assert derive("--out", tmp_path).returncode == 0
    edited, deleted = tmp_path / "2025-03-26.json", tmp_path / "2024-11-05.json"
    edited.write_text("{}")
    deleted.unlink()
    run = derive("--check", "--out", tmp_path)
    assert run.returncode == 1
    assert [line.partition(" is stale")[0] for line in run.stderr.splitlines()] == [str(edited), str(deleted)]
    assert edited.read_text() == "{}"
    assert not deleted.exists()


@every_revision
def test_only_supported_keywords_and_no_closed_object(ours):
    pending = list(ours.values())
    while pending:
        schema = pending.pop()
        assert isinstance(schema, dict)
        assert schema.keys() <= KEYWORDS
        pending += [
            *schema.get("properties", {}).values(),
            *schema.get("anyOf", ()),
            *schema.get("allOf", ()),
        ]
        pending += [schema[keyword] for keyword in ("items", "additionalProperties") if keyword in schema]


@every_revision
def test_same_methods_in_each_direction(ours, theirs):
    def directions(defs):
        return {union: methods(defs, union) for union in UNIONS if union in defs}

    assert directions(ours) == directions(theirs)


@every_revision
def test_same_structure_and_formats(ours, theirs):
    def outlines(defs):
        return {name: outline(defs, schema) for name, schema in payloads(defs).items()}

    assert outlines(ours) == outlines(theirs)


def judge(name, vendored_validator, official_validator):
    """Return a function that gives a value's verdict, and fails if the two sides disagree."""

    def verdict(value):
        valid = vendored_validator.is_valid(value)
        assert valid == official_validator.is_valid(value), f"{name}: only ours says {valid} of {value!r}"
        return valid

    return verdict


def sources(ours, theirs, tool):
    """Yield each payload as each side defines it, with that side's `tool` and the payload's judge."""
    sides = [(defs, payloads(defs), tool(defs)) for defs in (ours, theirs)]
    for name in payloads(theirs):
        verdict = judge(name, *(validator(defs, schemas[name]) for defs, schemas, _ in sides))
        for _, schemas, own in sides:
            yield own, schemas[name], verdict


@every_revision
def test_same_verdict_on_every_variant_and_its_mutants(ours, theirs):
    verdicts, seen = Counter(), set()
    for shapes, schema, verdict in sources(ours, theirs, Shapes):
        for value in shapes.variants(schema):
            assert verdict(value), value
            for path, here, current in shapes.positions(schema, value):
                # Variants, and the two sides, have most of their parts in common.
                if (part := (verdict, path, json.dumps(current, sort_keys=True))) not in seen:
                    seen.add(part)
                    mutants = (
                        put(value, path + where, new) for where, new, _ in shapes.breaks(here, current)
                    )
                    verdicts.update(map(verdict, mutants))
    assert verdicts[False] > 1000


@every_revision
def test_same_verdict_on_random_values(ours, theirs):
    def check(strategy, verdict):
        @settings(
            max_examples=5,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(strategy)
        def agree(value):
            assert verdict(value), value

        agree()

    for compiler, schema, verdict in sources(ours, theirs, Compiler):
        check(compiler.strategy(schema), verdict)


@pytest.mark.parametrize("revision", ["2026-07-28"])
def test_same_verdict_on_official_examples_and_their_mutants(spec_dir, revision, ours, theirs):
    examples = sorted((spec_dir / "schema" / revision / "examples").glob("*/*.json"))
    assert len(examples) > 100
    shapes, invalid = Shapes(theirs), set()
    for path in examples:
        name, value = path.parent.name, json.loads(path.read_bytes())
        if name.endswith("ResultResponse"):
            value = value["result"]
            name = (
                name.removesuffix("Response") if value["resultType"] == "complete" else "InputRequiredResult"
            )
        verdict = judge(name, validator(ours, ref(name)), validator(theirs, ref(name)))
        if not verdict(value):
            invalid.add(path.name)
        for mutant in shapes.mutants(ref(name), value):
            verdict(mutant.value)
    # This one lacks the cache hints that its result requires.
    assert invalid <= {"read-resource-result-response.json"}


@pytest.mark.parametrize(
    ("revision", "erratum"),
    [pytest.param(r, e, id=f"{r}-{e.name}") for e in ERRATA for r in REVISIONS if r >= e.since],
)
def test_each_erratum_is_a_real_difference(spec_dir, revision, erratum, ours, theirs):
    name, values = WITNESSES[erratum.name]
    for value in values:
        assert not validator(official(spec_dir, revision), ref(name)).is_valid(value)
        assert validator(theirs, ref(name)).is_valid(value)
        assert validator(ours, ref(name)).is_valid(value)


@every_revision
def test_errata_touch_only_their_own_definitions(spec_dir, revision):
    published = official(spec_dir, revision)
    corrected = correct(revision, published)
    changed = {name for name in published if corrected[name] != published[name]}
    assert changed == {erratum.path[0] for erratum in ERRATA if revision >= erratum.since}


def test_draft_gets_the_errata_whose_place_it_still_has():
    defs = {
        "JSONValue": {"anyOf": [ref("JSONObject"), {"type": ["string", "integer"]}]},
        "ElicitResult": True,
    }
    before = deepcopy(defs)
    corrected = correct("draft", defs)
    assert corrected == {
        "JSONValue": {"anyOf": [ref("JSONObject"), {"type": ["null", "number", "string"]}]},
        "ElicitResult": True,
    }
    assert defs == before
    assert correct("draft", corrected) == corrected
