"""Whose code has to change, and what follows from that in a report."""

import io
import json
from dataclasses import replace

import pytest
from rich.console import Console

from handlers.notes import learned
from hypothesis_mcp import Case, Send
from hypothesis_mcp.case.messages import envelope
from mcp_skew.model.finding import Failure, Finding, Place
from mcp_skew.model.handler_counts import HandlerCounts
from mcp_skew.model.identity import Basis, Cause, Verdict
from mcp_skew.model.ownership import Blame, Owner, Recognition, SdkInUse
from mcp_skew.model.raised import Evidence, Location
from mcp_skew.model.report import Counts, Origin, Report, TargetReport
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.oracle.rules import RULES
from mcp_skew.oracle.traits import InputDefect
from mcp_skew.report import markdown
from mcp_skew.report.files import RENDERERS, write_report
from mcp_skew.report.ownership import CLEAR
from mcp_skew.report.redact import Redactor
from mcp_skew.report.terminal import print_report
from mcp_skew.store import baseline
from mcp_skew.triage import same_cause
from mcp_skew.triage.merge import may_merge
from mcp_skew.triage.owners import PARTS, with_owner

HIGH = SdkInUse("mcp", ("1.20.0",), Recognition.INSTALLED, dispatches=True)
LOW = replace(HIGH, dispatches=False)
GO = SdkInUse("go:example.invalid/sdk", ("v1.0.0",), Recognition.EXECUTABLE, dispatches=True)
NAME = learned().target.name


def finding(rule, *traits, method="tools/call", item="", key="", verdict=Verdict.WARNING, **more):
    cause = Cause(rule, verdict, key, frozenset(traits), item=item)
    failure = Failure(cause, method, f"{rule} is broken", "better", "worse", "", where=item or None, **more)
    case = Case("2025-11-25", (Send.json(envelope(method)),))
    places = {item: Place(failure, case, NAME)} if item else {}
    return Finding(
        failure, case, (NAME,), (method,), (case.revision,), 1, places=places, aliases=failure.aliases
    )


def crash(**more):
    return finding("server-survives", verdict=Verdict.CRASH, basis=Basis.IMPLIED, **more)


def blame(found, sdk, **record):
    corpus = [SavedCase(found.case, found.ids[-1], **record)] if record else []
    return with_owner(found, [replace(learned().target, sdk=sdk)], corpus).blames[NAME]


@pytest.mark.parametrize(
    ("found", "high", "low", "unrecognised"),
    [
        (finding("handler-exception", item="tool:a"), "server", "server", "server"),
        (finding("tool-names", method="tools/list"), "server", "server", "server"),
        (finding("id-echoed", method="ping"), "sdk", "sdk", "unknown"),
        (finding("unknown-tool-refused"), "sdk", "server", "unknown"),
        (finding("no-internal-error", InputDefect.UNKNOWN_TOOL), "sdk", "server", "unknown"),
        (finding("prompt-error-code", method="prompts/get"), "sdk", "sdk", "unknown"),
        (finding("server-survives", InputDefect.NOT_JSON, method="ping"), "sdk", "sdk", "unknown"),
        (finding("request-answered", method="ping"), "sdk", "sdk", "unknown"),
        (finding("request-answered", method="tools/list"), "unknown", "unknown", "unknown"),
        (crash(location=Location("a.go", 1)), "server", "server", "server"),
        (crash(is_in_sdk=True), "sdk", "sdk", "unknown"),
        (crash(), "unknown", "unknown", "unknown"),
        (finding("within-negotiated", method="ping", key="roots/list"), "sdk", "sdk", "unknown"),
        (finding("within-negotiated", key="elicitation/create"), "server", "server", "server"),
        (finding("exits-on-eof"), "unknown", "unknown", "unknown"),
    ],
    ids=lambda value: getattr(value, "rule", value),
)
def test_the_part_of_the_server_and_its_api_decide(found, high, low, unrecognised):
    assert [blame(found, sdk).owner for sdk in (HIGH, LOW, None, GO)] == [high, low, unrecognised, high]


def test_the_corpus_names_the_first_later_release_that_passes():
    record = {
        "fails_on": ("mcp==1.9.0", "mcp==1.20.0"),
        "passes_on": ("mcp==1.2.0", "mcp==2.1.0", "mcp==1.100.0"),
    }
    assert blame(finding("structured-as-text"), HIGH, **record) == Blame(Owner.SDK, "mcp==1.100.0")
    assert blame(finding("structured-as-text"), LOW, **record) == Blame(Owner.SERVER)


def test_a_fault_that_the_bare_release_lacks_is_the_authors():
    assert blame(finding("id-echoed"), HIGH, passes_on=("mcp==1.20.0",)).owner == "server"
    assert (
        blame(finding("changelog", verdict=Verdict.INTENDED), HIGH, passes_on=("mcp==1.20.0",)).owner == "sdk"
    )


def test_a_handlers_bug_is_not_taken_for_the_sdks_that_has_the_same_symptom():
    own = finding("output-schema", item="tool:a", aliases=("output-schema-00000000",))
    assert blame(own, HIGH, fails_on=("mcp==1.20.0",)).owner == "server"


def test_the_table_of_parts_names_only_rules():
    assert PARTS.keys() <= RULES.keys()


def raising(kind, line, item="tool:a"):
    located = {
        "location": Location("server.py", line, "a"),
        "evidence": Evidence.PROCESS,
        "basis": Basis.HANDLER,
    }
    return replace(
        finding("handler-exception", item=item, key=kind, **located), blames={NAME: Blame(Owner.SERVER)}
    )


def test_one_line_of_one_handler_is_one_finding_and_a_baseline_accepts_each_of_its_exceptions(tmp_path):
    first, second, *others = raising("A", 3), raising("B", 3), raising("C", 4), raising("A", 3, "tool:b")
    merged, *rest = same_cause.merged([first, second, *others], {NAME})
    assert (merged.ids, rest) == ((first.id, second.id), others)
    baseline.update(baseline.load(tmp_path / "b.toml", missing_ok=True), report_of(merged))
    assert baseline.applied(baseline.load(tmp_path / "b.toml"), report_of(second)).accepted(second)


def test_crashes_in_two_handlers_are_never_merged():
    assert may_merge(crash()) and not may_merge(crash(item="tool:a"))


def test_a_should_that_became_a_must_is_one_finding_on_a_users_server():
    should, must = (finding("within-negotiated", verdict=one) for one in (Verdict.WARNING, Verdict.VIOLATION))
    other = finding("within-negotiated", key="client")
    merged, apart = same_cause.merged([should, must, other], {NAME})
    assert (merged.ids, merged.verdict, apart) == ((must.id, should.id), Verdict.VIOLATION, other)
    assert same_cause.merged([should, must], set()) == [should, must]


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("No prompts (required for prompts/list)", "No completions (required for completion/complete)", 1),
        ("The index is locked", "The disk is full", 2),
        ("Internal server error", "Internal server error", 2),
    ],
)
def test_internal_errors_are_one_if_they_name_the_same_cause(first, second, count):
    findings = [
        finding("no-internal-error", method="prompts/list", internal_error=first),
        finding("completion-error-code", method="completion/complete", internal_error=second),
    ]
    assert len(same_cause.merged(findings, {NAME})) == count


def test_a_crash_and_an_exception_over_one_huge_number_are_one():
    def calling(found, **arguments):
        call = envelope("tools/call", {"name": "a", "arguments": arguments})
        return replace(found, case=Case("2025-11-25", (Send.json(call),)))

    abort = calling(crash(item="tool:a"), lines=2**31, skip=1)
    overflow, other = (
        calling(raising("A", 3), lines=2**63, skip=1),
        calling(raising("B", 4), lines=1, skip=2**63),
    )
    merged, apart = same_cause.merged([overflow, abort, other], {NAME})
    assert (merged.ids, merged.merged, apart) == ((abort.id, overflow.id), (overflow.failure.summary,), other)


def report_of(*findings):
    counts = HandlerCounts()
    counts.calls.update({"tool:a": 9, "tool:<b>": 4})
    counts.succeeded["tool:a"] = 7
    counts.note_refusal("tool:<b>", "no such \x1b[2Jrow")
    target = TargetReport(
        NAME,
        revisions=("2025-11-25",),
        counts=Counts(cases=13, handlers=counts),
        tools_left_alone=("drop it",),
        origin=Origin("cmd", "serve"),
        handlers=("tool:a", "tool:<b>", "tool:drop it"),
        sdk=HIGH,
    )
    return Report(0, (target,), findings, fail_on="warning")


THE_SDKS = replace(
    finding("id-echoed", verdict=Verdict.VIOLATION), blames={NAME: Blame(Owner.SDK, "mcp==2.0.0")}
)


def printed(report):
    print_report(Console(file=(text := io.StringIO()), width=200), report, verbose=False)
    return text.getvalue()


def test_the_authors_findings_come_first_and_in_full_and_the_sdks_get_a_line():
    lines = printed(report_of(THE_SDKS, own := raising("A", 3))).splitlines()
    yours, sdks = (lines.index(f"Fails the run, in {owner} (1)") for owner in ("your server", "the SDK"))
    assert yours < lines.index(f"  id        {own.id} (handler)") < sdks
    assert "  code      server.py:3 in a" in lines
    assert lines[sdks + 1 : sdks + 4] == [
        "violation   id-echoed is broken",
        f"            {THE_SDKS.id}; fixed in mcp==2.0.0",
        "",
    ]


def test_an_owner_narrows_the_gate_and_the_report_says_what_that_left_out():
    report = replace(report_of(THE_SDKS, own := raising("A", 3)), owners=(Owner.SERVER,))
    assert report.failing == (own,)
    assert "Not counted, because of --owner: 1 finding whose owner is sdk." in printed(report)


def test_a_run_with_only_the_sdks_faults_says_so_and_keeps_them_short():
    report = replace(report_of(THE_SDKS), owners=(Owner.SERVER,))
    report.targets[0].counts.exercised.add("id-echoed")
    assert CLEAR in printed(report).splitlines()[1] and CLEAR in (text := markdown.render(report))
    assert text.endswith(f"## In the SDK\n\n- ` {THE_SDKS.id} ` id-echoed is broken; fixed in mcp==2.0.0\n")
    assert CLEAR not in printed(replace(report, findings=(THE_SDKS, raising("A", 3))))
    assert CLEAR not in printed(replace(report, interrupted=True))


def test_a_budget_that_decides_nothing_says_what_to_do():
    report = replace(report_of(replace(THE_SDKS, standing="unconfirmed")), budget_exhausted=True)
    assert "the exit status is 2: raise --budget, or add --owner server." in printed(report)


@pytest.mark.parametrize("suffix", [*RENDERERS, "terminal"])
def test_every_report_has_the_table_of_handlers(tmp_path, suffix):
    report = Redactor(["some-s3cret"]).walk(report_of(raising("A", 3)))
    if suffix in RENDERERS:
        write_report(report, tmp_path / f"r{suffix}")
    text = (tmp_path / f"r{suffix}").read_text() if suffix in RENDERERS else printed(report)
    assert "--allow-tool" in text and "--examples" in text and "no such" in text and "server.py" in text
    assert "\x1b" not in text and (suffix not in (".html", ".xml") or "<b>" not in text)
    if suffix == ".json":
        rows = [
            (one["where"], one["calls"], one["succeeded"])
            for one in json.loads(text)["targets"][0]["handlers"]
        ]
        assert rows == [("tool:a", 9, 7), ("tool:<b>", 4, 0), ("tool:drop it", 0, 0)]
