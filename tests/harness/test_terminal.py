"""Whatever the command, the terminal's report leads with what to do, fits the width, and stays text."""

import json
import re
from dataclasses import replace

import pytest
from rich.cells import cell_len

from harness.diffs import diff, fault
from harness.ledgers import use_small_ledger
from harness.reports import NAME, REVISION, finding, report, target
from harness.wrapping import unwrapped
from mcp_skew.cli import common, main, results
from mcp_skew.model.finding import Group, Status
from mcp_skew.model.identity import Grade, Verdict
from mcp_skew.model.pairs import Area, Breakdown, Pair, Performed
from mcp_skew.model.report import Compared, Observation, Origin, Replayed
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.model.variant import Role, Transport
from mcp_skew.report.terminal import audit, bisect, render
from mcp_skew.report.terminal.page import Page, wrapped
from mcp_skew.search import campaign
from mcp_skew.search.audit import Discrepancy

LONG = "The server answers a valid request with an error, and goes on to say a great deal about why it did so"
COMMAND = (
    "mcp-skew replay id-echoed-f8a34868 --cmd 'python3 my server.py --with --a --long --list --of --flags'"
)
VIOLATION = replace(finding("a", text=LONG), replay=COMMAND)
WARNING = replace(finding("b", Verdict.WARNING, text="A cursor is accepted"), replay="mcp-skew replay b")
FIRST_SCREEN = 24


@pytest.fixture(autouse=True)
def small_ledger(monkeypatch):
    use_small_ledger(monkeypatch)


def lines(shown, width=80, verbose=False):
    return str(render(shown, width, verbose=verbose)).splitlines()


def releases(number):
    return tuple(target(f"mcp==1.{minor}.0") for minor in range(number))


def among(targets, **more):
    names = tuple(one.name for one in targets)
    found = (replace(one, targets=names[::2]) for one in (VIOLATION, WARNING))
    return report(*found, targets=targets, **more)


def own_server():
    handlers = ("tool:a", "tool:工具", f"resource:memo://{'a/' * 15}")
    own = target(origin=Origin("cmd", "serve"), handlers=handlers, tools_left_alone=("a",), notes=(LONG,))
    return report(WARNING, targets=(own,))


def grid(number):
    names = [f"npm:@an-organisation/sdk-{index}@1.0.0" for index in range(number)]
    broken = Performed(Area.TOOLS, "tool:a", breakdown=Breakdown(Role.CLIENT, LONG, replay=COMMAND))
    pairs = tuple(
        Pair(
            client,
            server,
            transport,
            REVISION,
            (broken if client == names[0] else Performed(Area.TOOLS, "a"),),
        )
        for transport in Transport
        for client in names
        for server in names
    )
    return report(targets=tuple(map(target, names)), pairs=pairs)


def replays(status, failed=False):
    seen = Observation("fails", LONG, exchange=(("sent", "ping"), ("got", LONG)))
    return report(replays=(Replayed(NAME, "a.json", SavedCase.of(VIOLATION), seen, status, failed),))


REPORTS = {
    "failed": (lambda: report(WARNING, VIOLATION), "Failed", "fix it"),
    "passed": (report, "Passed", "nothing is required"),
    "warned": (lambda: report(WARNING), "Passed", "--fail-on warning"),
    "interrupted": (lambda: report(VIOLATION, interrupted=True), "Interrupted", "run it again"),
    "dead": (lambda: report(targets=(target(cause=f"{LONG}\n  {LONG}"),)), "Not decided", "fix the cause"),
    "guarded": (lambda: report(targets=(target(cause=LONG, wants_token=True),)), "Not decided", "--header"),
    "untested": (lambda: report(targets=(target(revisions=()),)), "Not decided", "--revision"),
    "unwritten": (lambda: report(problems=(LONG,)), "Not decided", "fix that"),
    "budget": (lambda: report(budget_exhausted=True), "Not decided", "raise --budget"),
    "own server": (own_server, "Passed", "--fail-on warning"),
    "2 targets": (lambda: among(releases(2)), "Failed", "fix it"),
    "6 targets": (lambda: among(releases(6)), "Failed", "fix it"),
    "70 targets": (lambda: among(releases(70)), "Failed", "fix it"),
    "every release": (lambda: among(releases(70), all_releases=True), "Failed", "fix it"),
    "diff": (diff, "Failed", "fix them"),
    "lenient diff": (lambda: diff(fail_on="never"), "Passed", "check that what changed"),
    "2 by 2": (lambda: grid(2), "Failed", "the client npm:@an-organisation/sdk-0@1.0.0"),
    "9 by 9": (lambda: grid(9), "Failed", "the client npm:@an-organisation/sdk-0@1.0.0"),
    "regressed": (lambda: replays("regressed", True), "Failed", "fix what regressed"),
    "still fails": (lambda: replays("still fails"), "Passed", 'fix what "still fails"'),
}
STATUSES = {"Passed": 0, "Failed": 1, "Not decided": 2, "Interrupted": 130}


def too_wide(text, width):
    """Only a command or a URL may be, alone on its line."""
    wide = (line for line in text.splitlines() if cell_len(line) > width)
    return [line for line in wide if not re.fullmatch(r" *(mcp-skew .*|https://\S+)", line)]


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_fits_the_width(name):
    shown = REPORTS[name][0]()
    for width, verbose in ((60, False), (80, False), (80, True), (120, False)):
        assert too_wide(str(render(shown, width, verbose=verbose)), width) == []


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_leads_with_the_verdict_of_its_exit_status_and_the_next_step(name):
    build, verdict, step = REPORTS[name]
    printed = lines(shown := build())
    opening = printed[: printed.index("")]
    assert opening[0].startswith(verdict) and results.status(shown) == STATUSES[verdict]
    assert len(opening) <= 8 and step in unwrapped("\n".join(opening)).partition("Next: ")[2]
    assert len(printed) < FIRST_SCREEN or printed[-len(opening) :] == opening


@pytest.mark.parametrize("width", [1, 20, 80])
def test_a_command_is_whole_and_alone_on_its_line(width):
    printed = lines(report(VIOLATION), width)
    assert {line.strip() for line in printed if "mcp-skew" in line} == {COMMAND}
    assert f"  {VIOLATION.failure.cite}" in printed


def test_what_fails_the_run_comes_first_and_what_may_yet_fail_it_next():
    crash = replace(finding("c", Verdict.CRASH, text="It may exit"), standing="unconfirmed")
    text = "\n".join(lines(report(crash, WARNING, VIOLATION, budget_exhausted=True)))
    order = [
        "Fails the run (1)",
        LONG[:40],
        "Would fail the run if confirmed (1)",
        "It may exit",
        "Does not fail",
    ]
    assert sorted(order, key=text.index) == order


def test_a_diff_that_had_no_time_to_confirm_does_not_say_that_nothing_fails():
    doubtful = replace(fault(Status.NEW), standing="unconfirmed")
    first = lines(diff(doubtful, budget_exhausted=True), 200)[0]
    assert first.startswith("Not decided") and "1 new fault" in first and "not confirmed" in first


def test_the_matrix_has_titles_and_ids_are_still_there():
    printed = lines(among(releases(2)))
    row = printed.index("warning     x     .      A cursor is accepted")
    assert (printed[row - 1].split(), printed[row + 1].strip()) == (["1.0.0", "1.1.0"], WARNING.id)
    assert f"  id        {VIOLATION.id}" in printed


@pytest.mark.parametrize("all_releases", [False, True])
def test_a_matrix_that_is_too_wide_loses_no_target(all_releases):
    printed = lines(among(releases(70), all_releases=all_releases), 60)
    marks = "".join(line.replace(" ", "") for line in printed if re.fullmatch(r" +[x. ]+", line))
    assert marks == "x." * 70


def test_a_grid_that_is_too_wide_loses_no_pair():
    text = "\n".join(line for line in lines(grid(9)) if "@1.0.0  " in line)
    assert (text.count("FAIL 25-06"), text.count("ok 25-06")) == (9 * len(Transport), 72 * len(Transport))


def test_changes_beyond_the_first_few_are_counted():
    def change(number):
        found = finding(str(number), Verdict.CHANGE, rule="targets-differ")
        groups = (Group((NAME,), "a result"),)
        return replace(found, failure=replace(found.failure, grade=Grade.COMPATIBLE), groups=groups)

    shown = report(*map(change, range(8)))
    assert "More changes, which -v lists: 3 compatible." in lines(shown)
    assert all(one.id in "\n".join(lines(shown, verbose=True)) for one in shown.findings)


def test_a_pass_says_what_was_not_tested():
    notes = ("7 more cases were left out, being like inputs that kept crashing it", "a note of another kind")
    own = replace(own_server().targets[0], not_verified={"ping-empty": "needs ping"}, notes=notes)
    own.counts.skipped = 7
    shown = report(targets=(own,), compared=Compared(cases=9, one_sided=2))
    printed = lines(shown, 200)
    assert printed[1] == "Not fully tested: 3 of 3 handlers never succeeded; 1 rule not verified."
    assert {"  - cases left out: 7 of a kind that kept crashing it", f"  - {notes[1]}"} <= {*printed}
    assert "Compared 9 cases. Not compared: 2 cases that only one target played." in printed
    assert {f"  - {notes[0]}", "  - not verified: ping-empty needs ping"} <= {*lines(shown, 200, True)}


@pytest.mark.parametrize(
    "command", ["::error::x", "::warning x", "\xa0::error::x", "##[error]x", "\x1b[2J\r\n\x9b"]
)
def test_no_line_break_turns_a_targets_text_into_a_command(command):
    text = f"{command} " + f"it said,  {command} and " * 6
    own = target(origin=Origin("cmd", "serve"), notes=(text,), handlers=(text,))
    shown = report(finding("a", text=text), targets=(own, target(text, cause=f"{text}\n{text}")))
    for width in range(40, 64):
        for line in str(render(shown, width, verbose=False)).split("\n"):
            assert line.replace("\xa0", " ").isprintable() and not re.search(r"^\s*::|##\[", line)


def test_json_is_broken_between_its_members_and_code_is_not_broken():
    value = {f"member{number}": {"a": number, "b": "text"} for number in range(9)}
    parts = wrapped(json.dumps(value, separators=(",", ":")), 30)
    assert max(map(len, parts)) <= 30 and json.loads("\n".join(parts)) == value
    assert wrapped("to get it, run `uv python install 3.13`.", 30) == [
        "to get it, run",
        "`uv python install 3.13`.",
    ]


@pytest.mark.parametrize("raises", [False, True])
def test_a_secret_is_hidden_wherever_a_line_breaks(raises, monkeypatch, tmp_path, capsys):
    secret = "Zq9xK2 Lm4Zr7 Vb8f3K"
    text = "".join(f"{'a' * number} {secret} " for number in range(20))

    def search(plan, workers, modes):
        workers.progress.say(text)
        if raises:
            raise common.UsageError(text)
        return report(finding("a", text=text), targets=(target(notes=(text,)),))

    monkeypatch.setattr(campaign, "run", search)
    monkeypatch.setenv("MCP_SKEW_CACHE", str(tmp_path))
    monkeypatch.setenv("COLUMNS", "50")
    main(["run", "--cmd", "server", "--env", f"KEY={secret}", "--no-settings"])
    printed = "".join(capsys.readouterr())
    assert "***" in printed and not any(word in printed for word in secret.split())
    assert not [line for line in too_wide(printed, 50) if "jsonrpc" not in line]


def test_a_report_that_cannot_be_written_is_no_pass(monkeypatch, tmp_path, capsys):
    def search(plan, workers, modes):
        (tmp_path / "a.md").mkdir()
        return report()

    monkeypatch.setattr(campaign, "run", search)
    assert main(["run", "--cmd", "server", "--no-settings", "--report", str(tmp_path / "a.md")]) == 2
    assert capsys.readouterr().out.startswith("Not decided")


def test_the_width_is_that_of_columns_and_is_fixed_in_a_pipe(monkeypatch):
    monkeypatch.setenv("COLUMNS", "63")
    assert common.console().width == 63
    monkeypatch.delenv("COLUMNS")
    monkeypatch.setattr("sys.__stdout__", None)
    assert common.console().width == 100


@pytest.mark.parametrize(
    "name", ["ping", "invalid-cursor", "targets-differ", "no-such-rule-or-method-of-any-kind"]
)
def test_explain_fits_the_width(name, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "60")
    main(["explain", name])
    assert too_wide("".join(capsys.readouterr()), 60) == []


def test_a_message_keeps_its_columns():
    page = Page(40)
    page.message("first bad   2.0.0: it exited with status 1 before its first reply")
    assert str(page).splitlines() == [
        "first bad   2.0.0: it exited with status",
        f"{'':12}1 before its first reply",
    ]


def test_a_bisection_leads_with_its_answer_and_a_long_one_ends_with_it():
    text = str(bisect.render(["Fails on 1.9.4."], [f"    run: {LONG}"] * 20, 60))
    assert text.startswith("Fails on 1.9.4.\n") and text.endswith("\nFails on 1.9.4.\n")
    assert too_wide(text, 60) == []


def test_an_audit_leads_with_what_is_unexplained():
    found = [Discrepancy(REVISION, "ping", LONG, explained=True), Discrepancy(REVISION, "tools/list", LONG)]
    text = str(audit.render([(NAME, found)], 60, interrupted=False))
    assert text.startswith(f"{NAME}: 1 unexplained\nNext: ") and "\n  mcp-skew explain tools/list\n" in text
    assert text.index("Unexplained") < text.index("Explained") and too_wide(text, 60) == []
