import re
from pathlib import Path

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

import hypothesis_mcp
from hypothesis_mcp import REVISIONS, Catalog, Spec, SpecError, cases, requests, results, sweep
from hypothesis_mcp.jsontext import ABSENT, get, json_type, path_of
from hypothesis_mcp.spec.methods import METHODS
from hypothesis_mcp.spec.shapes import ONE_OF_EACH_TYPE, properties, required

UNSHRUNK = settings(phases=[Phase.generate], max_examples=2000)
MANUAL = (Path(__file__).parents[2] / "docs" / "reference" / "strategies.md").read_text()


@pytest.mark.parametrize("valid", [True, False])
@pytest.mark.parametrize("sender", ["client", "server", "embedded"])
@pytest.mark.parametrize(("strategy", "part"), [(requests, "params"), (results, "result")])
def test_values_are_what_their_label_says(strategy, part, sender, valid):
    @settings(max_examples=30)
    @given(strategy(valid=valid, sender=sender))
    def check(drawn):
        method, revision, value = drawn
        assert value is getattr(drawn, part)
        assert sender in METHODS[method].senders(revision)
        schema = Spec()[revision]
        flaws = schema.flaws(getattr(schema, part)(method), value)
        assert (not flaws) == (drawn.broken is None) == valid
        if not valid:
            kind, _, where = drawn.broken.partition(" at ")
            path = path_of(where) if where != "/" else ()
            assert any(flaw.path == path[: len(flaw.path)] for flaw in flaws)
            assert (get(value, *path) is ABSENT) == (kind == "missing member")
            if kind.startswith("wrong type"):
                assert kind == f"wrong type ({json_type(get(value, *path))})"

    check()


def test_a_drawn_value_is_the_callers_to_edit():
    drawn = find(
        requests("ping", REVISIONS[0], valid=False), lambda drawn: drawn.params == [], settings=UNSHRUNK
    )
    assert all(drawn.params is not shared for shared in ONE_OF_EACH_TYPE)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: requests("no/such"), InvalidArgument, "no no/such on any revision"),
        (lambda: requests("ping", "2026-07-28"), InvalidArgument, "no ping on 2026-07-28"),
        (lambda: requests(sender="peer"), InvalidArgument, "sender 'peer'"),
        (lambda: results("notifications/progress"), InvalidArgument, "has no result"),
        (lambda: cases("1999"), InvalidArgument, "unknown revision '1999'; known are 2024-11-05"),
        (lambda: sweep("1999"), SpecError, "unknown revision '1999'"),
    ],
)
def test_bad_arguments_are_named_at_once(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


@pytest.mark.parametrize(
    ("method", "catalog", "member", "value"),
    [
        ("tools/call", Catalog(tools=[7, {"name": "add"}]), "name", "add"),
        ("prompts/get", Catalog(prompts=[{"name": "greet", "arguments": 7}]), "name", "greet"),
        ("resources/read", Catalog(resources=[{"uri": "memo://one"}]), "uri", "memo://one"),
        ("resources/read", Catalog(resource_templates=[{"uriTemplate": "t://x/{a}"}]), "uri", "t://x/"),
        ("tools/list", Catalog(cursors=[("tools/list", "next")]), "cursor", "next"),
    ],
)
def test_listed_names_are_reached(method, catalog, member, value):
    assert find(requests(method, catalog=catalog), lambda _: True, settings=UNSHRUNK).params[member] == value
    swept = (case.steps[0].message for case in sweep(REVISIONS[0], catalog=catalog))
    assert any(get(m, "method") == method and get(m, "params", member) == value for m in swept)


@pytest.mark.parametrize("revision", REVISIONS)
def test_the_sweep_repeats_and_covers_each_method_and_optional_member(revision):
    swept = list(sweep(revision))
    assert swept == list(sweep(revision))
    assert len(set(swept)) == len(swept)
    sent = [get(case.steps[0].message, "method") for case in swept]
    assert [method for method in METHODS if method not in sent] == []
    schema = Spec()[revision]
    for method in (name for name in METHODS if schema.has(name, "client")):
        lawful = [c.steps[0].message for c, m in zip(swept, sent, strict=True) if m == method and not c.label]
        for arm in schema.shapes.arms(schema.params(method)):
            for name in properties(arm).keys() - required(arm):
                assert {get(m, "params", name) is ABSENT for m in lawful} == {True, False}, (method, name)


def holding(member, **defs):
    return {"properties": {"a": member}, "required": ["a"], "$defs": defs}


SELF = {"$ref": "#/$defs/self"}
HOSTILE = {
    "true": True,
    "junk": [7],
    "false member": holding(False),
    "root const": {"const": 7},
    "cycle": holding(SELF, self=SELF),
    "chain": holding({"$ref": "#/$defs/a0"}, **{f"a{n}": {"$ref": f"#/$defs/a{n + 1}"} for n in range(2000)}),
    "endless tree": holding(
        SELF, self={"properties": dict.fromkeys("abcdef", SELF), "required": [*"abcdef"]}
    ),
    "endless arrays": holding(SELF, self={"type": "array", "minItems": 10**9, "items": SELF}),
    "huge minItems": holding({"type": "array", "minItems": 10**9}),
    "min above max": holding({"type": ["integer", "number"], "minimum": 5.5, "maximum": -1}),
    "junk keywords": holding({"type": [{}, [], 7], "enum": 7, "properties": 7, "required": [7], "anyOf": []}),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_tool_with_a_hostile_schema_is_still_called(name):
    catalog = Catalog(tools=[{"name": "odd", "inputSchema": HOSTILE[name]}])
    calls = [case for case in sweep(REVISIONS[0], catalog=catalog) if b'"odd"' in case.steps[0].data]
    assert 0 < len(calls) < 1000
    drawn = []
    strategy = requests("tools/call", REVISIONS[-1], catalog=catalog).map(lambda one: one.case())
    settings(max_examples=12)(
        given(strategy | cases(REVISIONS[-1], catalog=catalog))(lambda case: drawn.append(case))
    )()
    assert any(b'"odd"' in step.data for case in drawn for step in case.sends)


@given(st.data())
def test_integers_stay_within_fractional_bounds(data):
    schema = holding({"type": "integer", "minimum": 0.5, "maximum": 1.5})
    catalog = Catalog(tools=[{"name": "one", "inputSchema": schema}])
    assert data.draw(requests("tools/call", REVISIONS[0], catalog=catalog)).params["arguments"]["a"] == 1


def test_the_manual_names_the_whole_api_and_its_examples_pass():
    assert [name for name in hypothesis_mcp.__all__ if f"`{name}" not in MANUAL] == []
    scope = {"__name__": "manual"}
    exec("\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)), scope)
    examples = [test for name, test in scope.items() if name.startswith("test_")]
    assert examples
    for example in examples:
        example()
