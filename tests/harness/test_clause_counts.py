"""A report counts the clauses that bind each target by what the run did about them."""

import json
import pickle

import pytest

from harness import diffs
from harness.ledgers import NEW, OLD, use_small_ledger
from harness.reports import report
from harness.virtual_runs import with_habit
from harness.wrapping import unwrapped
from hypothesis_mcp.case import messages
from mcp_skew.cli import main
from mcp_skew.execution.worker import Worker
from mcp_skew.model.identity import Basis
from mcp_skew.model.report import Counts, Scope, TargetReport
from mcp_skew.model.variant import Role, Transport
from mcp_skew.oracle.ledger import tally
from mcp_skew.report.files import RENDERERS
from mcp_skew.report.redact import redacted
from mcp_skew.report.terminal.coverage import add_target
from mcp_skew.report.terminal.page import Page
from mcp_skew.search.combined import combined
from mcp_skew.search.lanes import Entry, Lane
from mcp_skew.search.screening import Screening
from mcp_skew.transport.connection import run_virtual

SERVER, CLIENT, STDIO, HTTP = Role.SERVER, Role.CLIENT, Transport.STDIO, Transport.HTTP


@pytest.fixture
def small_ledger(monkeypatch):
    use_small_ledger(monkeypatch)


def counts_of(*exercised):
    counts = Counts()
    for *scope, rules in exercised:
        counts.note_exercised(Scope(*scope), set(rules.split()))
    return counts


def target_of(*exercised, name="a", revisions=(OLD, NEW)):
    return TargetReport(name, revisions=revisions, counts=counts_of(*exercised))


def numbers(target, level=Basis.MUST):
    """Checked, not exercised, not visible and not yet checked."""
    return {
        (one.role, one.revision): (one.checked, one.not_exercised, one.not_visible, one.not_yet_checked)
        for one in tally.tallies(target)
        if one.level is level
    }


def test_a_rule_counts_only_on_the_revision_that_exercised_it(small_ledger):
    target = target_of((SERVER, STDIO, OLD, "ping-empty id-echoed"), (SERVER, STDIO, NEW, "id-echoed"))
    assert numbers(target) == {(SERVER, OLD): (2, 0, 1, 1), (SERVER, NEW): (1, 1, 1, 1)}


def test_a_clause_is_not_yet_checked_where_its_rule_does_not_hold(small_ledger):
    target = target_of((SERVER, STDIO, OLD, ""), (SERVER, STDIO, NEW, ""), (CLIENT, STDIO, NEW, "ping-empty"))
    assert numbers(target)[CLIENT, NEW] == (0, 0, 0, 1)
    assert numbers(target, Basis.SHOULD) == {(SERVER, OLD): (0, 0, 0, 1), (SERVER, NEW): (0, 1, 0, 0)}


def test_a_clause_of_one_transport_counts_only_over_it(small_ledger):
    on_stdio = (SERVER, STDIO, NEW, "envelope-valid")
    assert numbers(target_of(on_stdio)) == {(SERVER, NEW): (0, 2, 1, 1)}
    assert numbers(target_of(on_stdio, (SERVER, HTTP, NEW, ""))) == {(SERVER, NEW): (0, 3, 1, 1)}
    assert numbers(target_of((SERVER, HTTP, NEW, "envelope-valid"))) == {(SERVER, NEW): (1, 2, 1, 1)}


def test_a_rule_for_every_message_checks_no_clause_of_a_topic_that_never_came_up():
    def checked(rules):
        return numbers(target_of((SERVER, STDIO, NEW, rules)))[SERVER, NEW][0]

    assert checked("result-shape task-lifecycle") > checked("result-shape") + checked("task-lifecycle")


def test_a_revision_that_was_not_tested_or_is_not_out_has_no_count():
    exercised = [(SERVER, STDIO, revision, "id-echoed") for revision in (OLD, NEW, "2099-01-01")]
    assert set(numbers(target_of(*exercised, revisions=(NEW, "2099-01-01")))) == {(SERVER, NEW)}


def test_the_counts_of_workers_modes_and_roles_add_up_to_those_of_one_run():
    parts = [
        (SERVER, STDIO, NEW, "ping-empty id-echoed"),
        (SERVER, STDIO, NEW, "ping-empty tool-names"),
        (SERVER, HTTP, OLD, "http-origin"),
        (CLIENT, STDIO, NEW, "client-initializes"),
    ]
    whole, own = Counts(), [pickle.loads(pickle.dumps(counts_of(part))) for part in parts]
    for counts in own:
        whole.add(counts)
    assert whole == counts_of(*parts)
    assert own == [counts_of(part) for part in parts]


def test_a_report_of_several_modes_counts_what_any_of_them_checked(small_ledger):
    parts = [
        ("default", target_of((SERVER, STDIO, NEW, "ping-empty"))),
        ("stateless", target_of((SERVER, HTTP, NEW, "ping-empty envelope-valid"))),
        ("default", target_of((CLIENT, STDIO, OLD, ""))),
    ]
    (target,) = combined([(mode, report(targets=(one,))) for mode, one in parts], seed=0).targets
    assert numbers(target) == {(SERVER, NEW): (2, 1, 1, 1), (CLIENT, OLD): (0, 0, 0, 1)}


def test_screening_notes_the_revision_of_each_case():
    screening = Screening(with_habit("a", lambda link, message: None), Worker())
    for revision, method in ((OLD, "ping"), (NEW, "tools/list")):
        case = messages.single(revision, messages.request(revision, method, {}))
        run_virtual(screening.play([Lane(revision, [Entry((0, 0), case)])]))
    exercised = screening.found.counts.exercised_in
    assert set(exercised) == {(SERVER, STDIO, OLD), (SERVER, STDIO, NEW)}
    assert ["ping-empty" in rules for rules in exercised.values()] == [True, False]


def test_the_json_report_has_the_counts_even_if_secrets_were_taken_out(small_ledger):
    run = report(targets=(target_of((SERVER, HTTP, NEW, "ping-empty id-echoed")),))
    must, _ = json.loads(RENDERERS[".json"](redacted(run, ["a-made-up-secret"])))["targets"][0]["clauses"]
    assert must == {
        "role": "server",
        "revision": NEW,
        "transports": ["http"],
        "level": "MUST",
        "total": 5,
    } | {
        "checked": 2,
        "checked_in_part": 1,
        "not_exercised": 1,
        "not_visible": 1,
        "not_yet_checked": 1,
    }


def test_targets_with_the_same_counts_share_a_row(small_ledger):
    exercised = {"a": "ping-empty", "b": "", "c": "ping-empty"}
    run = report(
        targets=tuple(target_of((SERVER, STDIO, NEW, rules), name=name) for name, rules in exercised.items())
    )
    page = RENDERERS[".md"](run)
    assert f"| {NEW} | server over stdio | MUST | 1 of 4 | 1 | 1 | 1 | a, c |" in page
    assert f"| {NEW} | server over stdio | MUST | 0 of 4 | 2 | 1 | 1 | b |" in page
    assert RENDERERS[".html"](run).count("<td>server over stdio</td>") == 3


def test_a_diff_names_the_side_of_each_row(small_ledger):
    sides = {diffs.OLD: "ping-empty", diffs.NEW: ""}
    targets = tuple(target_of((SERVER, STDIO, NEW, rules), name=name) for name, rules in sides.items())
    rows = [
        line for line in RENDERERS[".md"](diffs.diff(targets=targets)).splitlines() if "over stdio |" in line
    ]
    assert [(row.split(" | ")[3], row.split(" | ")[-1]) for row in rows] == [
        ("1 of 4", "old |"),
        ("0 of 4", "new |"),
        ("0 of 1", "old and new |"),
    ]


def test_the_terminal_has_one_line_unless_it_is_verbose(small_ledger):
    target = target_of((SERVER, STDIO, OLD, "id-echoed"), (SERVER, STDIO, NEW, ""))

    def printed(verbose):
        add_target(page := Page(200), target, verbose)
        return str(page).splitlines()[1:]

    (line,) = printed(False)
    assert line.endswith("; 1 of 8 server MUSTs checked, over 2 revisions")
    assert len(printed(True)) == 5
    assert (
        "checked 1 of 4 (1 in part), rule not exercised 1, not visible 1, not yet checked 1"
        in printed(True)[1]
    )


def test_explain_shows_the_clauses_of_a_rule(capsys):
    assert main(["explain", "http-origin"]) == 0
    out = unwrapped(capsys.readouterr().out)
    assert "gets status 403. (MUST, 2025-11-25, 2026-07-28)" in out
    assert "In part: A remote server may allow any origin" in out
