"""Files that release 0.1.0 (commit 503a9d8) wrote still open whole. Never edit them."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from harness.reports import finding, report
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.model.variant import Variant
from mcp_skew.report import as_json
from mcp_skew.store import baseline, corpus
from mcp_skew.store.fuzz_inputs import from_bytes, to_bytes
from mcp_skew.store.fuzz_state import State

FOLDER = Path(__file__).with_name("release-0.1.0")
REPORT = json.loads((FOLDER / "report.json").read_text())


@pytest.mark.parametrize("path", sorted(FOLDER.glob("cases/*.json")), ids=lambda path: path.stem)
def test_a_case_is_read_and_written_back_the_same(path):
    assert corpus.load(path).text() == path.read_text()


def test_the_cases_in_a_report_are_read():
    for one in REPORT["findings"]:
        assert SavedCase.from_json(one["case"]).to_json() == one["case"]


def test_a_report_has_every_field_that_it_had():
    today = json.loads(as_json.render(report(finding("a"))))
    assert today["format"] == REPORT["format"]
    assert today.keys() >= REPORT.keys() - {"baseline"}
    assert today["targets"][0].keys() >= REPORT["targets"][0].keys()
    assert today["findings"][0].keys() >= REPORT["findings"][0].keys() - {"reason", "link"}


def test_a_baseline_accepts_what_it_did():
    stored = tomllib.loads((FOLDER / "baseline.toml").read_text())["findings"]
    entries = baseline.load(FOLDER / "baseline.toml").entries
    assert entries.keys() == {one["id"] for one in REPORT["findings"] if one["baselined"]}
    for id, table in stored.items():
        assert json.loads(json.dumps({key: getattr(entries[id], key) for key in table})) == table


def test_a_fuzz_state_gives_its_inputs_leads_and_findings(tmp_path):
    state = State(shutil.copytree(FOLDER / "fuzz-state", tmp_path / "state"))
    state.open()
    lane = state.lane("mcp==1.9.3", Variant("mcp==1.9.3"))
    inputs = [path.read_bytes() for path in lane.corpus.iterdir()]
    revisions = ["2024-11-05", "2025-03-26"]
    assert len(inputs) == 12
    assert [to_bytes(from_bytes(data, revisions, "stdio")) for data in inputs] == inputs
    leads = {path.stem: lane.read_lead(path).failure.cause.id for path in lane.leads.iterdir()}
    assert len(leads) == 10
    assert list(leads) == list(leads.values())
    assert [type(one) for one in corpus.gather([state.findings])] == [corpus.CaseFile] * 10
