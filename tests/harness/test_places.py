"""A baseline accepts an id at the places that it lists, so the same symptom elsewhere is new."""

import json
from dataclasses import replace

import pytest
from rich.console import Console

from harness.reports import finding, report, target
from harness.test_baseline import update
from harness.virtual_runs import verified, with_habit
from hypothesis_mcp.case import messages
from hypothesis_mcp.jsontext import get
from mcp_skew.model.finding import SERVER, Place
from mcp_skew.model.identity import Verdict
from mcp_skew.oracle.places import place_of
from mcp_skew.report import as_json
from mcp_skew.report.baseline_lines import baseline_lines
from mcp_skew.report.terminal import print_report
from mcp_skew.store import acceptance, baseline

REVISION = "2025-11-25"
CALLS = {"echo": {"text": "a"}, "measure": {"text": "a"}}
CASES = [
    messages.single(
        REVISION, messages.request(REVISION, "tools/call", {"name": name, "arguments": arguments})
    )
    for name, arguments in CALLS.items()
]
A = finding("a")


def printing(*tools, times=1_000):
    """A run on a server in which these tools print to stdout; the last of them only so many times."""
    left = [times]

    def habit(link, message):
        if (name := get(message, "params", "name")) in tools:
            left[0] -= name == tools[-1]
            if name != tools[-1] or left[0] >= 0:
                link.output(f"DEBUG {name}\n".encode())

    found = verified({with_habit("a", habit): CASES})
    return report(*found, targets=(target("a", (REVISION,), ["stdout-only-messages"]),))


def at(*places, of=A):
    return replace(of, places={one: Place(replace(of.failure, where=one), of.case, "a") for one in places})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.toml"


@pytest.mark.parametrize(("old", "new"), [("echo", "measure"), ("measure", "echo")])
def test_the_same_symptom_in_another_tool_fails_and_is_shown_with_its_own_case(path, old, new):
    known = update(path, printing(old))
    assert baseline.applied(known, printing(old)).failing == ()
    run = baseline.applied(known, printing(old, new))
    (failing,) = run.failing
    assert [*known.entries] == [failing.id]
    assert failing.case.sends[0].message["params"]["name"] == new
    assert ("got", f"DEBUG {new}") in failing.exchanges["a"]
    stored = json.loads(as_json.render(run))
    assert (stored["findings"][0]["where"], stored["findings"][0]["baselined"]) == (
        ["tool:echo", "tool:measure"],
        False,
    )
    assert stored["baseline"]["new_places"] == {failing.id: [f"tool:{new}"]}
    console = Console(record=True, width=200)
    print_report(console, run, verbose=False)
    assert f"where     tool:{new} (new)" in console.export_text()
    assert baseline.applied(update(path, printing(old, new)), printing(old, new)).failing == ()


def test_a_place_that_does_not_show_the_fault_again_is_flaky():
    found = printing("echo", "measure", times=1).findings
    assert [(one.standing, one.where) for one in found] == [
        ("confirmed", ("tool:echo",)),
        ("flaky", ("tool:measure",)),
    ]


def exiting(*conditions):
    """A run on a server that exits on a message for which any `condition(method, name, earlier methods)` holds."""

    def habit(link, message):
        seen = (
            get(message, "method"),
            get(message, "params", "name"),
            [get(one, "method") for one in link.earlier],
        )
        if any(condition(*seen) for condition in conditions):
            link.exit(3)

    lists = [
        messages.single(REVISION, messages.request(REVISION, f"{kind}/list"))
        for kind in ("prompts", "resources")
    ]
    found = verified({with_habit("a", habit): [*CASES[:1], *lists, *CASES[1:]]})
    return report(*found, targets=(target("a", (REVISION,)),))


def measures_after_a_list(method, name, earlier):
    return name == "measure" and "prompts/list" in earlier


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        (
            lambda m, name, _: name == "echo",
            measures_after_a_list,
            "tool:measure",
        ),
        (lambda m, *_: m == "prompts/list", lambda m, *_: m == "resources/list", "method:resources/list"),
        (lambda m, name, _: name == "echo", lambda m, *_: m == "resources/list", "method:resources/list"),
    ],
)
def test_a_second_crash_with_the_same_id_is_new(path, old, new, place):
    known = update(path, exiting(old))
    assert baseline.applied(known, exiting(old)).failing == ()
    run = baseline.applied(known, both := exiting(old, new))
    (failing,) = run.failing
    assert run.baseline.new_places == {failing.id: (place,)}
    assert (failing.failure.place, "method:" in str(failing.where)) == (place, False)
    assert baseline.applied(update(path, both), both).failing == ()


def test_a_fault_is_confirmed_by_another_place_if_the_first_does_not_show_it_again():
    found, _ = printing("measure", "echo", times=1).findings
    assert (found.standing, found.where) == ("confirmed", ("tool:measure",))


@pytest.mark.parametrize(
    ("listed", "seen", "new"),
    [
        ((), (), ()),
        ((), (SERVER,), ()),
        ((SERVER,), ("tool:a",), ("tool:a",)),
        (("tool:a",), (), ()),
        (("tool:a",), (SERVER, "tool:a"), (SERVER,)),
        (("tool:a#/n",), ("tool:a#/n", "tool:a#/m"), ("tool:a#/m",)),
        ((SERVER, "prompt:b", "resource:m://{c}"), (SERVER, "resource:m://{c}"), ()),
    ],
)
def test_which_places_are_new(path, listed, seen, new):
    run = baseline.applied(update(path, report(at(*listed))), report(at(*seen)))
    assert (run.baseline.new_places.get(A.id, ()), bool(run.failing)) == (new, bool(new))


def test_format_1_accepts_every_place_and_says_how_to_tighten_it(path):
    elsewhere = finding("h", transport="http")
    path.write_text(f"format = 1\n[findings.{A.id}]\n[findings.{elsewhere.id}]\ntransport = 'http'\n")
    run = baseline.applied(baseline.load(path), report(at("tool:a", "tool:b")))
    assert run.failing == ()
    assert "2 ids in any tool, prompt or resource" in [*baseline_lines(run)][-1][0]
    known = update(path, report(at("tool:a")))
    assert known.text.startswith("format = 2\n")
    assert (known.entries[A.id].where, known.entries[elsewhere.id].where) == (("tool:a",), None)
    assert baseline.applied(known, report(at("tool:a", "tool:b"))).failing


def test_a_place_that_was_fixed_is_stale_and_is_new_again_once_dropped(path):
    known = update(path, report(at("tool:a", "tool:b")))
    assert baseline.applied(known, report(at("tool:a"))).baseline.stale_places == {A.id: ("tool:b",)}
    known = update(path, report(at("tool:a")))
    assert update(path, report(at("tool:a"))) == known
    assert baseline.applied(known, report(at("tool:a", "tool:b"))).failing


@pytest.mark.parametrize(
    "run",
    [
        report(at("tool:a"), targets=(target(tools_left_alone=("b",)),)),
        report(at("tool:a"), budget_exhausted=True),
        report(at()),
    ],
)
def test_a_place_out_of_reach_is_kept(path, run):
    known = update(path, report(at("tool:a", "tool:b#/n")))
    assert update(path, run) == known


def test_an_entry_whose_only_tool_was_left_alone_is_not_stale(path):
    known = update(path, report(at("tool:b")))
    assert update(path, report(targets=(target(tools_left_alone=("b",)),))) == known


def test_an_entry_under_an_alias_accepts_the_finding_and_keeps_its_reason(path):
    old = finding("old")
    path.write_text(f"format = 1\n[findings.{old.id}]\nreason = 'upstream'\n")
    renamed = replace(at("tool:a"), aliases=(old.id,))
    run = baseline.applied(baseline.load(path), report(renamed))
    assert (run.failing, run.baseline.stale, run.accepted(renamed).reason) == ((), (), "upstream")
    entries = update(path, report(renamed)).entries
    assert [(one.id, one.reason, one.where) for one in entries.values()] == [
        (old.id, "upstream", ("tool:a",))
    ]


def test_an_id_that_lives_on_for_a_milder_cause_accepts_the_worse_one_only_in_format_1(path):
    mild = finding("a", Verdict.WARNING)
    worse = replace(A, aliases=(mild.id,))
    assert baseline.applied(update(path, report(mild)), report(mild, worse)).failing == (worse,)
    for seen, ids in (((mild, worse), [mild.id, worse.id]), ((worse,), [mild.id])):
        path.write_text(f"format = 1\n[findings.{mild.id}]\nverdict = 'warning'\n")
        assert baseline.applied(baseline.load(path), report(*seen)).failing == ()
        known = update(path, report(*seen))
        assert ([*known.entries], baseline.applied(known, report(*seen)).failing) == (ids, ())


def echo_exits_with(status):
    runner = with_habit(
        "a", lambda link, message: get(message, "params", "name") == "echo" and link.exit(status)
    )
    return report(*verified({runner: CASES}), targets=(target("a", (REVISION,), ["server-survives"]),))


def accepted_statuses(known):
    return [
        status for status in (0, 1, 3, -11) if not baseline.applied(known, echo_exits_with(status)).failing
    ]


def test_a_crash_with_another_status_in_the_same_tool_is_new_and_leaves_the_old_entry_stale(path):
    assert accepted_statuses(update(path, echo_exits_with(1))) == [0, 1]
    assert accepted_statuses(update(path, echo_exits_with(-11))) == [-11]


@pytest.mark.parametrize(
    "entry", ["[findings.ID]\nreason = 'r'", "findings.'ID'.reason = 'r'", "[findings]\nID = {reason = 'r'}"]
)
def test_an_entry_of_format_1_accepts_any_status_until_an_update_moves_it_to_the_crashs_id(path, entry):
    path.write_text("format = 1\n# ours\n" + entry.replace("ID", echo_exits_with(1).findings[0].id) + "\n")
    assert accepted_statuses(baseline.load(path)) == [0, 1, 3, -11]
    known = update(path, echo_exits_with(3))
    assert accepted_statuses(known) == [3]
    assert [(id, one.reason) for id, one in known.entries.items()] == [
        (echo_exits_with(3).findings[0].id, "r")
    ]
    assert "# ours" in known.text


def test_an_entry_with_status_1_accepts_status_0_by_an_alias(path):
    known, run = update(path, echo_exits_with(1)), echo_exits_with(0)
    renamed = replace(
        run.findings[0], failure=replace(finding("b").failure, exit_status=0), aliases=(*known.entries,)
    )
    assert acceptance.entries_for(renamed, known.entries) == [*known.entries.values()]


def test_a_name_with_a_lone_surrogate_survives_in_a_baseline(path):
    run = report(at(place_of("tool:a\ud800", ())))
    assert baseline.applied(update(path, run), run).failing == ()


def test_an_entry_that_stood_for_two_findings_gives_way_to_one_for_each(path):
    path.write_text(f"format = 1\n[findings.{A.id}]\nreason = 'upstream'\n")
    parts = [replace(finding(key), aliases=(A.id,)) for key in "bc"]
    entries = update(path, report(*parts)).entries
    assert {id: (one.reason, one.where) for id, one in entries.items()} == {
        one.id: ("upstream", ()) for one in parts
    }


def test_an_entry_that_gives_way_may_have_a_stale_place(path):
    path.write_text(
        f"format = 2\n[findings.{min(update(path, echo_exits_with(1)).entries)}]\nwhere = ['tool:echo', 'tool:gone']\n"
    )
    run = echo_exits_with(3)
    both = replace(run, findings=(*run.findings, *echo_exits_with(4).findings))
    assert {id: one.where for id, one in update(path, both).entries.items()} == {
        one.id: ("tool:echo",) for one in both.findings
    }
