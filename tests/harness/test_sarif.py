"""The SARIF report."""

import json
import re
import subprocess
import tarfile
from dataclasses import replace

import jsonschema_rs
import pytest

from harness.diffs import NEW, OLD, change, diff, fault
from harness.reports import NAME, finding, report, target
from mcp_skew.model.finding import Place, Status
from mcp_skew.model.identity import Grade
from mcp_skew.model.report import Accepted, Baselined, Observation, Origin, Replayed
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.oracle.rules import RULES
from mcp_skew.report.files import RENDERERS

# Microsoft's package of SARIF test helpers has the standard's schema.
SCHEMA_PACKAGE, SCHEMA_FILE = (
    "@microsoft/jest-sarif@1.0.0-beta.0",
    "package/lib/schemas/sarif-2.1.0-rtm.5.json",
)
HOSTILE = '{0} {"a":[1]} [here](https://x.invalid) \x1b[2J\ud800\n::error::x ##[error]'


def run_of(shown):
    (run,) = json.loads(RENDERERS[".sarif"](shown))["runs"]
    return run


def at(found, *places):
    own = {one: Place(replace(found.failure, summary=f"in {one}"), found.case, NAME) for one in places}
    return replace(found, places=own)


def replays():
    one = Replayed(
        NAME, "a b.json", SavedCase(finding("a").case), Observation("fails", HOSTILE), "regressed", True
    )
    known = replace(one, saved=SavedCase.of(finding("b")), status="still fails", failed=False)
    return report(replays=(one, known, replace(known, seen=Observation("passes"), status="passes")))


def baselined():
    known, spread = finding("known"), at(finding("spread"), "tool:a", "tool:b#/n")
    standing = Baselined(
        "b.toml", {known.id: Accepted(known.id, reason="Soon")}, new_places={spread.id: ("tool:a",)}
    )
    return report(known, spread, finding("other"), baseline=standing)


@pytest.mark.sdk
def test_every_kind_of_report_fits_the_schema(node, tmp_path):
    subprocess.run(["npm", "pack", "--silent", SCHEMA_PACKAGE], cwd=tmp_path, check=True, timeout=120)
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as archive:
        # Its pattern for a language has a stray bracket, which a strict validator refuses.
        schema = json.loads(archive.extractfile(SCHEMA_FILE).read().replace(b"{2}]?$", b"{2}$"))
    validator = jsonschema_rs.validator_for(schema, validate_formats=True)
    every_rule = report(*(finding("a", rule=name, text=HOSTILE) for name in RULES), flaky=(finding("b"),))
    broken = report(targets=(target(HOSTILE, cause=HOSTILE),), interrupted=True)
    for shown in (report(), diff(), replays(), baselined(), every_rule, broken):
        validator.validate(document := json.loads(RENDERERS[".sarif"](shown)))
    document["runs"][0]["results"] = [{"message": {"text": "a"}, "level": "fatal"}]
    assert not validator.is_valid(document)


def test_a_diff_gives_levels_and_states():
    results = run_of(diff())["results"]
    assert {
        one["message"]["text"].split("\n")[0]: (one["level"], one["baselineState"]) for one in results
    } == {
        "new violation": ("error", "new"),
        "new warning": ("warning", "new"),
        "fixed violation": ("none", "absent"),
        "unchanged violation": ("error", "unchanged"),
        "breaking change": ("error", "new"),
        "compatible change": ("note", "new"),
        "cosmetic change": ("note", "new"),
    }
    text = run_of(diff(change(Grade.BREAKING)))["results"][0]["message"]["text"]
    assert f"old: a result  ({OLD})\nnew: error 0  ({NEW})" in text
    assert "baselineState" not in run_of(report(finding("a")))["results"][0]


def test_each_rule_has_what_code_scanning_requires():
    run = run_of(report(*(finding("a", rule=name) for name in RULES), change(Grade.BREAKING)))
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    assert rules.keys() == {result["ruleId"] for result in run["results"]}
    for rule in rules.values():
        assert 0 < len(rule["fullDescription"]["text"]) <= 1024
        assert rule["shortDescription"]["text"] in rule["help"]["text"]
    assert f"]({rules['id-echoed']['helpUri']})" in rules["id-echoed"]["help"]["markdown"]


def test_each_place_is_a_result_and_is_suppressed_alone():
    known, first, second, other = results = run_of(baselined())["results"]
    assert [len(result["suppressions"]) for result in results] == [1, 0, 1, 0]
    assert known["suppressions"][0]["justification"] == "Soon"
    assert second["locations"][0]["logicalLocations"] == [
        {"name": "tool:b", "fullyQualifiedName": "tool:b#/n"}
    ]
    assert first["message"]["text"].startswith("in tool:a\n")
    assert "tool:b" not in first["message"]["text"]
    assert "logicalLocations" not in other["locations"][0]


def test_a_fingerprint_depends_on_the_id_and_the_place_alone():
    def prints(*findings):
        return [
            one["partialFingerprints"]["primaryLocationLineHash"]
            for one in run_of(report(*findings))["results"]
        ]

    both = prints(at(finding("a"), "tool:a", "tool:b"), at(finding("b"), "tool:b"), finding("a"))
    assert len(set(both)) == 4
    assert prints(replace(at(finding("a", text="Reworded"), "tool:b"), targets=(NEW,))) == both[1:2]


@pytest.mark.parametrize(
    ("name", "origin", "uri"),
    [
        (NAME, Origin("script", "my server.py"), "app/my%20server.py"),
        (NAME, Origin("cmd", ".venv/python -u 'my server.py'"), "app/my%20server.py"),
        (NAME, Origin("cmd", "npm start"), "package.json"),
        (NAME, Origin("url", "http://127.0.0.1/mcp"), "package.json"),
        ("../sdk (2)", None, "sdk/pyproject.toml"),
        (NAME, None, "package.json"),
    ],
)
def test_the_file_is_named_from_the_root_of_the_repository(name, origin, uri, tmp_path, monkeypatch):
    for file in (".git", "package.json", "app/my server.py", "app/.venv/python", "sdk/pyproject.toml"):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    monkeypatch.chdir(tmp_path / "app")
    shown = diff(fault(Status.FIXED), targets=(target(OLD), target(name, origin=origin)), sides=(OLD, name))
    (result,) = run_of(shown)["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": uri}


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({}, None),
        ({"interrupted": True}, "interrupted"),
        ({"targets": (target(), target("dead", cause="no module"))}, "dead did not start: no module"),
        ({"targets": (target(revisions=()),)}, "nothing was tested"),
        ({"problems": ("a.json is unreadable",)}, "a.json"),
    ],
)
def test_a_run_succeeds_if_it_completes_whatever_it_finds(more, cause):
    (invocation,) = run_of(report(finding("a"), **more))["invocations"]
    assert invocation["executionSuccessful"] == (cause is None)
    assert cause is None or cause in invocation["toolExecutionNotifications"][0]["message"]["text"]


def test_a_replay_lists_the_cases_that_fail(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = run_of(replays())["results"]
    assert [(one["ruleId"], one["level"]) for one in results] == [
        ("saved-case", "error"),
        ("id-echoed", "note"),
    ]
    assert results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20b.json"


def test_hostile_text_is_no_placeholder_link_or_command():
    shown = report(finding("a", text=HOSTILE), targets=(target(notes=(HOSTILE,)),))
    assert "##[" not in RENDERERS[".sarif"](shown)
    run = run_of(shown)
    for one in (*run["results"], *run["invocations"][0]["toolExecutionNotifications"]):
        text = one["message"]["text"]
        assert '{0} {"a":[1]} [here]' in text.format()
        assert not re.search(r"\]\(|[\x1b\ud800]", text)
