"""Runs, gates, replays and baselines over several modes. Each mode of a target is a habit of the unruly server."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import diffs, reports
from harness.campaigns import plan, unruly
from hypothesis_mcp.case import DEFAULT_MODE, Case, Send, messages
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28
from mcp_skew.cli import main
from mcp_skew.execution.workers import local_workers
from mcp_skew.model.finding import Status
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.model.variant import Role, Transport
from mcp_skew.report import markdown, release_notes
from mcp_skew.report.history import DOES_NOT, UNKNOWN, mark
from mcp_skew.search import campaign, gate, mode_runs
from mcp_skew.search.batches import Batch
from mcp_skew.search.combined import combined
from mcp_skew.search.mode_sampling import ONE_IN, for_mode
from mcp_skew.search.replay import replay
from mcp_skew.search.startup import StartResult
from mcp_skew.store import baseline, corpus
from mcp_skew.store.corpus import CaseFile
from mcp_skew.textfiles import UnreadableFile

GARBAGE = "stdout-only-messages"
REVISIONS = (V2025_03_26, V2025_06_18, V2025_11_25)


def with_modes(name, **habits):
    launches = {
        (Role.SERVER, Transport.STDIO, mode): unruly(habit).launch() for mode, habit in habits.items()
    }
    return replace(unruly("quiet", name=name), launches=launches)


def quick(*targets, **settings):
    return plan(*targets, starts=0, skips_repeats=True, **settings)


def run(*targets, modes=("all",), **settings):
    """The report, and how many jobs each stage had."""
    with local_workers(1) as pool:
        stages, each = Counter(), pool.each

        def counted(work, jobs, stage, **more):
            stages[stage] += len(jobs := list(jobs))
            return each(work, jobs, stage, **more)

        pool.each = counted
        return campaign.run(quick(*targets, **settings), pool, modes), stages


def garbage(report):
    return [one for one in report.findings if one.rule == GARBAGE]


@pytest.mark.live
def test_a_fault_of_several_modes_is_one_finding_and_is_confirmed_once():
    report, stages = run(with_modes("a", default="garbage", second="garbage", third="quiet"))
    (found,) = garbage(report)
    assert (found.modes, found.case.mode, found.standing) == (("default", "second"), "default", "confirmed")
    _, alone = run(with_modes("a", default="garbage"))
    assert (stages["Shrinking"], stages["Confirming"]) == (alone["Shrinking"], alone["Confirming"])


@pytest.mark.live
def test_a_fault_of_one_mode_replays_there_and_a_target_without_that_mode_is_not_cleared():
    targets = with_modes("a", default="quiet", second="garbage"), with_modes("b", default="quiet")
    report, _ = run(*targets)
    (found,) = garbage(report)
    assert (found.modes, found.targets, mark(found, report.targets[1])) == (("second",), ("a",), UNKNOWN)
    assert "it has no mode second" in report.targets[1].notes
    assert ["mode second" in one.not_verified for one in report.targets] == [False, True]
    saved = SavedCase.from_json(SavedCase.of(found).to_json())
    files = [
        CaseFile(Path("a.json"), saved),
        CaseFile(Path("b.json"), SavedCase(replace(saved.case, mode="default"))),
    ]
    with local_workers(1) as pool:
        replays = replay(quick(*targets), files, pool).replays
    assert {(one.path, one.target): one.status for one in replays} == {
        ("a.json", "a"): "still fails",
        ("a.json", "b"): "not applicable",
        ("b.json", "a"): "passes",
        ("b.json", "b"): "passes",
    }


@pytest.mark.live
def test_a_gate_gives_a_fault_its_status_in_each_mode():
    old = with_modes("old", default="garbage", second="quiet", dropped="quiet")
    new = with_modes("new", default="garbage", second="garbage")
    with local_workers(1) as pool:
        report = gate.run(quick(old, new), [Role.SERVER], [], pool)
    assert {(one.status, one.modes) for one in garbage(report)} == {
        ("unchanged", ("default",)),
        ("new", ("second",)),
    }
    assert [one for one in report.findings if one.grade] == []


@pytest.mark.live
def test_a_mode_that_does_not_start_is_a_problem_and_one_that_nobody_has_tests_nothing():
    target = with_modes("a", default="garbage", second="import-error")
    report, _ = run(target)
    assert garbage(report)
    assert report.targets[0].cause is None
    assert report.problems[0].startswith("a did not start in the mode second")
    report, _ = run(target, modes=["third"])
    assert (report.tested_anything, report.problems) == (False, ("no target has the mode third",))


@pytest.mark.live
def test_a_client_s_case_in_another_mode_is_no_problem_for_a_target_that_has_no_client():
    connect = (Send.json({"op": "connect"}),)
    cases = [Case(V2025_06_18, connect, role="client", mode=mode) for mode in ("default", "second")]
    cases.append(Case("2024-11-05", (Send.json(messages.envelope("ping")),)))
    files = [CaseFile(Path(f"{n}.json"), SavedCase(case)) for n, case in enumerate(cases)]
    with local_workers(1) as pool:
        report = replay(quick(with_modes("a", default="quiet")), files, pool)
    assert (report.problems, [one.status for one in report.replays]) == (
        (),
        ["passes", *["not applicable"] * 2],
    )


def test_modes_share_the_budget_and_one_that_it_does_not_reach_is_not_verified(monkeypatch):
    now, deadlines = [0], []

    def search(starts, plan, workers):
        deadlines.append(plan.deadline)
        now[0] += 90
        return in_mode(plan.mode, names="a")[1]

    monkeypatch.setattr(mode_runs, "monotonic", lambda: now[0])
    monkeypatch.setattr(mode_runs, "start_targets", lambda plan, workers: [StartResult("a")])
    asked = quick(unruly("quiet"), deadline=150)
    parts = mode_runs.in_modes(asked, ["second", "third", "default"], search, SimpleNamespace(stopped=False))
    report = combined(list(parts), 0)
    assert deadlines == [100, 120]
    assert (report.budget_exhausted, report.targets[0].cause, report.problems) == (True, None, ())
    assert report.targets[0].not_verified == {"mode third": "--budget ran out"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--mode", "absent"], "no mode 'absent'; known: all, auth, default, json"),
        (["--mode", "json", "--cmd", "unused"], "no mode 'json'; known: all, default\n"),
        (["mcp==2.4.1", "--mode", "json", "--cmd", "unused"], "your own server has only the mode default"),
        (["--mode", "json", "--transport", "stdio"], "the mode json exists only over http"),
        (["--mode", "resumable", "--role", "client"], "no reference client has the mode resumable"),
    ],
)
def test_a_choice_of_modes_that_leaves_nothing_to_test_is_refused(arguments, message, capsys):
    assert main(["run", "--no-settings", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("mode", "message"),
    [
        ("statless", "no reference server has the mode 'statless'; known: auth, default, json"),
        ("jsno", "no reference server has the mode 'jsno'"),
        ("json", 'needs "transport": "http"'),
    ],
)
def test_a_case_whose_mode_nothing_could_play_is_refused(tmp_path, mode, message):
    stored = {"format": 1, "revision": V2025_06_18, "mode": mode, "steps": [{"send": 1}]}
    (path := tmp_path / "a.json").write_text(json.dumps(stored))
    with pytest.raises(UnreadableFile, match=message):
        corpus.load(path)


@pytest.mark.parametrize("mode", ["manual", {"by": "me"}, None])
def test_a_value_that_is_like_no_mode_is_the_owners_member_and_gets_a_note(tmp_path, mode):
    stored = {"format": 1, "revision": V2025_06_18, "mode": mode, "steps": [{"send": 1}]}
    (path := tmp_path / "a.json").write_text(json.dumps(stored))
    file = corpus.read(path)
    (note,) = file.notes
    assert file.saved.case.mode == DEFAULT_MODE
    assert note.startswith('"mode" is ignored')
    corpus.rewrite(path, file.saved.noting("passes", "a"))
    assert json.loads(path.read_text())["mode"] == mode


@pytest.mark.live
def test_a_note_says_that_a_mode_plays_a_sample_or_is_on_another_transport():
    target = with_modes("a", default="quiet", second="quiet")
    launch = target.launches[Role.SERVER, Transport.STDIO, "second"]
    target = replace(target, launches={**target.launches, (Role.SERVER, Transport.HTTP, "third"): launch})
    notes = run(target, modes=["second", "third"], any_transport=False)[0].targets[0].notes
    assert any(one.endswith("as a mode plays a sample (see --exhaustive)") for one in notes)
    assert "it has no mode third over stdio" in notes


def test_markdown_and_release_notes_name_the_modes_of_a_finding():
    found = replace(diffs.fault(Status.NEW), modes=("json", "stateless"))
    assert "over stdio (json, stateless)" in release_notes.sections(diffs.diff(found))[0].entries[0].scope
    assert "json, stateless" in markdown.render(reports.report(found, targets=diffs.diff().targets))


def in_mode(mode, *findings, names=("a", "b")):
    targets = tuple(reports.target(name, tested_in=(("stdio", mode),)) for name in names)
    own = (replace(one, modes=(mode,), case=replace(one.case, mode=mode)) for one in findings)
    return mode, reports.report(*own, targets=targets)


def test_a_merged_finding_has_the_case_of_its_last_target():
    on_a, on_b = (replace(reports.finding("k"), targets=(name,)) for name in "ab")
    report = combined([in_mode("default", on_a, names="abc"), in_mode("json", on_b)], 0)
    (found,) = report.findings
    assert (found.targets, found.modes, found.case.mode) == (("a", "b"), ("default", "json"), "json")
    assert mark(found, report.targets[2]) == DOES_NOT


def test_a_baseline_accepts_a_finding_in_every_mode_and_misses_it_only_in_its_own(tmp_path):
    found, path = reports.finding("k"), tmp_path / "baseline.toml"
    baseline.update(baseline.load(path, missing_ok=True), in_mode("json", found)[1])
    known = baseline.load(path)
    assert known.entries[found.id].modes == ("json",)
    assert baseline.applied(known, in_mode("default", found)[1]).failing == ()
    stale = {
        mode: len(baseline.applied(known, in_mode(mode)[1]).baseline.stale) for mode in ("default", "json")
    }
    assert stale == {"default": 0, "json": 1}
    baseline.update(known, in_mode("default", found)[1])
    assert baseline.load(path).entries[found.id].modes == ("json", "default")


def test_the_default_mode_is_not_stored():
    case = messages.single(V2025_06_18, messages.envelope("ping"))
    assert "mode" not in case.to_json()
    assert Case.from_json(replace(case, mode="json").to_json()).mode == "json"


def played(make, targets, seed=0):
    """Each case that is not left out, as its index and its revision."""
    batches = [Batch(one, number=n, cases=tuple(make(one))) for n, one in enumerate(REVISIONS)]
    return [
        (index, batch.revision)
        for batch in for_mode(batches, targets, seed)
        for index in range(len(batch.cases))
        if (Transport.HTTP, index) not in batch.left_out
    ]


def conversations(revision):
    return [Case(revision, (Send.json(messages.harmless(revision)),) * n) for n in range(2, 32)]


def test_a_mode_plays_each_conversation_once_and_the_revisions_take_turns():
    own = played(conversations, [reports.probed(REVISIONS, transport=Transport.HTTP)])
    assert sorted(index for index, _ in own) == list(range(30))
    assert Counter(revision for _, revision in own) == dict.fromkeys(REVISIONS, 10)


@pytest.mark.parametrize(("mode", "few"), [("stateless", True), ("json", False)])
def test_a_mode_about_sessions_plays_few_modern_conversations(mode, few):
    target = reports.probed([V2026_07_28], transport=Transport.HTTP)
    target = replace(target, variant=replace(target.variant, mode=mode))
    (batch,) = for_mode([Batch(V2026_07_28, cases=tuple(conversations(V2026_07_28)))], [target], 0)
    assert len(batch.left_out) == (28 if few else 0)


def test_a_target_that_speaks_fewer_revisions_still_meets_every_conversation():
    targets = [reports.probed(spoken, transport=Transport.HTTP) for spoken in (REVISIONS, REVISIONS[:1])]
    assert {index for index, revision in played(conversations, targets) if revision == REVISIONS[0]} == {
        *range(30)
    }


def test_lone_messages_are_sampled_but_each_item_is_called_and_the_seeds_cover_the_rest():
    def calls(revision):
        params = ({"name": name, "arguments": {"n": n}} for name in "ab" for n in range(100))
        return [messages.single(revision, messages.envelope("tools/call", one)) for one in params]

    listing = RevisionProfile(catalog=Catalog([{"name": "a"}, {"name": "b"}]))
    target = reports.probed(transport=Transport.HTTP)
    targets = [replace(target, profile=Profile(dict.fromkeys(REVISIONS, listing)))]
    by_seed = [{index for index, _ in played(calls, targets, seed)} for seed in range(ONE_IN)]
    assert all({0, 100} <= own and len(own) <= 2 + 200 / ONE_IN for own in by_seed)
    assert set().union(*by_seed) == {*range(200)}
