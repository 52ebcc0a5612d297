"""The published schemas accept what mcp-skew writes, and refuse what it refuses."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import jsonschema_rs
import pytest

from harness.reports import finding, report
from hypothesis_mcp.case import calls
from hypothesis_mcp.case.auth_steps import SERVE
from mcp_skew.model.report import Fuzzing
from mcp_skew.report import as_json
from mcp_skew.store import corpus
from mcp_skew.textfiles import UnreadableFile

ROOT = Path(__file__).parents[2]
GOLDEN = ROOT / "tests/golden"
RELEASED = GOLDEN / "release-0.1.0"
CASE = {"format": 1, "revision": "2025-06-18", "steps": [{"send": {}}]}


def read(path):
    return json.loads(path.read_text())


@cache
def validator(name, definition=None):
    path = ROOT / f"schemas/{name}.schema.json"
    schema = read(path)
    if definition:
        schema = {"$defs": schema["$defs"], "$ref": f"#/$defs/{definition}"}
    return jsonschema_rs.Draft202012Validator(
        schema, base_uri=path.as_uri(), retriever=lambda uri: read(path.with_name(uri.rpartition("/")[2]))
    )


@pytest.mark.parametrize("name", ["case", "report", "adapter"])
def test_a_schema_is_valid(name):
    jsonschema_rs.meta.validate(read(ROOT / f"schemas/{name}.schema.json"))


@pytest.mark.parametrize("folder", [corpus.shipped(), RELEASED / "cases", RELEASED / "fuzz-state/findings"])
def test_saved_cases_validate(folder):
    cases, paths = validator("case"), list(folder.rglob("*.json"))
    assert paths
    for path in paths:
        cases.validate(read(path))


@pytest.mark.parametrize(
    "path", [RELEASED / "report.json", GOLDEN / "snapshots/run.json", GOLDEN / "snapshots/replay.json"]
)
def test_reports_validate(path):
    validator("report").validate(read(path))


def test_a_report_may_gain_members_but_known_ones_keep_their_types():
    fuzzing = Fuzzing(1, 1, 1.0, 1, 1, 0.5, ({"exception": "KeyError", "case": "a.json"},))
    stored = json.loads(as_json.render(replace(report(finding("a")), fuzz=fuzzing, all_releases=True)))
    stored |= {"budget_exhausted": True, "later": 1}
    stored["targets"][0] |= {
        "starts": 2,
        "not_reached": 0,
        "not_judged": {"id-echoed": {"why": 1}},
        "later": 1,
    }
    reports = validator("report")
    reports.validate(stored)
    assert not reports.is_valid(stored | {"targets": [stored["targets"][0] | {"not_judged": {"a": 1}}]})
    assert not reports.is_valid(stored | {"findings": [stored["findings"][0] | {"case": {"format": 1}}]})


def test_the_recorded_control_channel_validates():
    inputs, outputs = validator("adapter", "clientInput"), validator("adapter", "clientOutput")
    lines = (line for path in GOLDEN.glob("traces/*.jsonl") for line in path.read_text().splitlines())
    events = [event for line in lines for event in json.loads(line).get("events", ())]
    called = [event["call"] for event in events if event["type"] == "ClientCalled"]
    reported = [event["report"] for event in events if event["type"] == "ClientReported"]
    assert called and reported
    for call in called:
        # A trace holds the call as the case spells it, and the player turns that into the line.
        if call.get("op") in (None, SERVE):
            continue  # This changes the mock authorization server, and the client is not told.
        if call["op"] == calls.CONNECT:
            inputs.validate({"transport": "stdio", "socket": "s", "timeout_ms": call.get("timeout_ms")})
        else:
            inputs.validate({"params": {}} | call)
    for line in reported:
        outputs.validate(line)


@pytest.mark.parametrize(
    ("line", "valid"),
    [
        *(({"op": method, "params": params}, True) for method, params in calls.PARAMS.items()),
        ({"transport": "http", "url": "http://127.0.0.1:9/mcp", "timeout_ms": 100}, True),
        ({"event": "ready", "progress": True, "http": False}, True),
        ("http://127.0.0.1:9/mcp", True),
        ("unsupported", True),
        ("Listening on port 9", False),
        ({"op": "initialize", "params": {}}, False),
        ({"event": "error", "code": 1}, False),
    ],
)
def test_adapter_lines(line, valid):
    assert validator("adapter").is_valid(line) == valid


def accepted_by_reader_and_schema(path, stored):
    path.write_text(json.dumps(stored))
    (result,) = corpus.gather([path])
    return not isinstance(result, UnreadableFile), validator("case").is_valid(stored)


VALUES = [
    None,
    True,
    False,
    -1,
    0,
    1,
    1.0,
    1.5,
    60_000,
    60_001,
    "",
    "a",
    "YQ==",
    "YQ",
    "http",
    "client",
    "crash",
]
VALUES += [[], ["a"], [1], [None], [{}], {}, {"/a": "/b"}, {"a": "/b"}, {"/a": 1}, {"method": "G T"}]
VALUES += [
    {"headers": [header]} for header in (["a", "é"], ["a", None], ["a", "€"], ["a"], [None, "b"], ["a"] * 3)
]


@pytest.mark.parametrize(
    "name", sorted({*read(ROOT / "schemas/case.schema.json")["properties"], "x"} - {"rule"})
)
def test_the_reader_and_the_schema_agree_on_a_member(tmp_path, name):
    """The schema does not list the rules, which grow from release to release."""
    without = {key: value for key, value in CASE.items() if key != name}
    for stored in (without, *(CASE | {name: value} for value in VALUES)):
        reader, schema = accepted_by_reader_and_schema(tmp_path / "a.json", stored)
        assert reader == schema, stored


@pytest.mark.parametrize(
    "name",
    [
        "send",
        "send_text",
        "send_base64",
        "pause_ms",
        "hang_up",
        "wait",
        "newline",
        "answers",
        "take",
        "edit",
        "http",
        "x",
    ],
)
def test_the_reader_and_the_schema_agree_on_a_step(tmp_path, name):
    for step in (base | {name: value} for base in ({}, {"send": 1}, {"pause_ms": 1}) for value in VALUES):
        reader, schema = accepted_by_reader_and_schema(tmp_path / "a.json", CASE | {"steps": [step]})
        assert reader == schema, step


@pytest.mark.parametrize("name", ["truncate", "extend", "change", "set_member", "x"])
def test_the_reader_and_the_schema_agree_on_an_edit(tmp_path, name):
    for edit in ([name], *([name, value, *more] for value in (*VALUES, 0.5) for more in ([], [None]))):
        step = {"send": {}, "take": {"/a": "/b"}, "edit": {"/a": edit}}
        reader, schema = accepted_by_reader_and_schema(tmp_path / "a.json", CASE | {"steps": [step]})
        assert reader == schema, step


@pytest.mark.parametrize("damage", [{"rule": "absent"}, {"fails_on": ["a"], "passes_on": ["a"]}])
def test_what_only_the_reader_refuses(tmp_path, damage):
    assert accepted_by_reader_and_schema(tmp_path / "a.json", CASE | damage) == (False, True)
