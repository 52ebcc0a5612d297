"""Give findings and replayed cases one shape, so that one page shows either."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hypothesis_mcp.case import Case, Send
from mcp_skew.model.finding import Finding, Status
from mcp_skew.model.identity import Grade, Verdict
from mcp_skew.model.report import Accepted, Replayed, Report, TargetReport
from mcp_skew.model.variant import Transport, Variant
from mcp_skew.report.details import modes_of, places_of, rates_of, side_of
from mcp_skew.report.fuzzing import SCHEDULED
from mcp_skew.report.history import DOES_NOT, SHOWS, Stretch, letter, mark, stretches
from mcp_skew.report.html_exchanges import Comparison, Play, Standing, compare
from mcp_skew.report.html_matrix import Matrix
from mcp_skew.report.ownership import owner_text
from mcp_skew.report.reproduction import target_flags
from mcp_skew.report.text import plural
from mcp_skew.triage.readable import steps_of

SECTIONS = ("contradicted", *(verdict.value for verdict in Verdict), "unclassified", "flaky")
_DIFF_SECTIONS = (Status.NEW, Status.FIXED, *Grade, Status.UNCHANGED)

_SHOWS = Standing("shows", "shows it")
_CLEAR = Standing("clear", "does not show it")
_UNKNOWN = Standing("unknown", "not judged")
_ABSENT = Standing("unknown", "did not start")
_MISSED = "The finding's case did not show the fault on its last play here. This is an earlier play that did."


@dataclass(frozen=True)
class Entry:
    number: int
    anchor: str
    id: str
    section: str
    verdict: str
    summary: str
    methods: tuple[str, ...]
    revisions: tuple[str, ...]
    transport: str
    role: str
    cite: str
    replay: str
    standings: Mapping[str, Standing]
    """By the target's name, for every target."""
    facts: Sequence[tuple[str, str]]
    steps: Sequence[str]
    comparison: Comparison
    open: bool
    history: Sequence[Stretch] = ()
    accepted: Accepted | None = None
    unconfirmed: bool = False
    status: str = ""
    grade: str = ""
    fails: bool = False
    """It fails a diff."""

    @property
    def verdicts(self) -> tuple[str, ...]:
        """What the filter by verdict knows it as."""
        return (self.section, self.verdict) if self.section in SECTIONS else (self.verdict,)

    @property
    def badges(self) -> tuple[str, ...]:
        """Its section, and then what that leaves unsaid."""
        return tuple(filter(None, dict.fromkeys((self.section, self.status, self.verdict, self.grade))))


def entries(report: Report, matrix: Matrix) -> list[Entry]:
    """Worst first, and numbered in that order."""
    if report.replays is not None:
        by_path: dict[str, list[Replayed]] = {}
        for one in report.replays:
            by_path.setdefault(one.path, []).append(one)
        cases = sorted(by_path.values(), key=lambda own: SECTIONS.index(_section(own)))
        return [_of_replays(number, own, report, matrix) for number, own in enumerate(cases, 1)]

    def order(finding: Finding) -> tuple[int, ...]:
        severity = (finding.verdict.rank, finding.grade.rank if finding.grade else 0)
        if report.sides:
            return _DIFF_SECTIONS.index(_diff_section(finding)), *severity
        # By first release and then by last, so that the bars read as a timeline.
        shown = [index for index, one in enumerate(matrix.columns) if one.name in finding.targets] or [0]
        return (*severity, shown[0], shown[-1]) if matrix.gapless else severity

    ordered = sorted(report.findings, key=order)
    found = [(one, (_diff_section(one) if report.sides else one.verdict).value) for one in ordered]
    found += [(one, "flaky") for one in report.flaky]
    return [_of_finding(number, *pair, report, matrix) for number, pair in enumerate(found, 1)]


def _diff_section(finding: Finding) -> Status | Grade:
    return finding.grade or finding.status or Status.NEW


def _is_open(standings: Mapping[str, Standing], matrix: Matrix) -> bool:
    """Whether it shows on the newest judged release of a package, or on a target that is no release."""
    judged = (column for column in matrix.columns if standings[column.name].kind != "unknown")
    newest = {column.package or column.name: standings[column.name] for column in judged}
    return any(standing.kind == "shows" for standing in newest.values())


def _of_finding(number: int, finding: Finding, section: str, report: Report, matrix: Matrix) -> Entry:
    failure, flaky = finding.failure, section == "flaky"
    standings = {column.name: _standing(finding, column.target, flaky) for column in matrix.columns}
    is_open = standings[report.sides[1]].kind == "shows" if report.sides else _is_open(standings, matrix)
    return Entry(
        number,
        f"flaky-{finding.id}" if flaky else finding.id,
        finding.id,
        section,
        finding.verdict.value,
        failure.summary,
        finding.methods,
        finding.revisions,
        failure.cause.transport,
        failure.cause.role,
        failure.cite,
        finding.replay,
        standings,
        [fact for fact in _facts(finding, report, standings, matrix) if fact[1]],
        steps_of(finding.case),
        compare(_plays(finding, standings), matrix),
        open=finding.verdict.condemns and not flaky and is_open,
        history=() if flaky or finding.groups else stretches(finding, report),
        accepted=report.accepted(finding),
        unconfirmed=finding.standing == "unconfirmed",
        status=finding.status or "",
        grade=finding.grade or "",
        fails=report.sides is not None and finding in report.failing,
    )


def _standing(finding: Finding, target: TargetReport, flaky: bool) -> Standing:
    if target.cause is not None:
        return _ABSENT
    # A target that differs between its transports is in two groups.
    own = {letter(i): one.outcome for i, one in enumerate(finding.groups) if target.name in one.targets}
    if own:
        return Standing("group", "; ".join(own.values()), "/".join(own))
    if flaky:
        # What did not repeat where it was seen is not ruled out anywhere else.
        return Standing("shows", "seen, but not confirmed") if target.name in finding.targets else _UNKNOWN
    return {SHOWS: _SHOWS, DOES_NOT: _CLEAR}.get(mark(finding, target), _UNKNOWN)


def _facts(
    finding: Finding, report: Report, standings: Mapping[str, Standing], matrix: Matrix
) -> Iterator[tuple[str, str]]:
    def named(kind: str) -> str:
        return matrix.name([name for name in standings if standings[name].kind == kind])

    yield "Basis", finding.failure.basis or ""
    yield "Where", ", ".join(places_of(finding, report))
    yield "Code", str(finding.failure.location or "")
    yield "Evidence", finding.failure.evidence.label if finding.failure.evidence else ""
    yield "Owner", owner_text(finding, report)
    yield "Expected", finding.failure.expected
    yield "Observed", "" if finding.groups else finding.failure.observed
    for index, group in enumerate(finding.groups):
        label = side_of(group, report).capitalize() or f"Group {letter(index)}"
        yield label, f"{group.outcome} ({matrix.name(group.targets)})"
    yield "Affected" if finding.verdict.condemns else "Seen on", named("shows")
    yield "Not affected" if finding.verdict.condemns else "Not seen on", named("clear")
    yield "Not judged", named("unknown")
    yield "Modes", modes_of(finding)
    yield "Race", "; ".join([*rates_of(finding), *[SCHEDULED] * bool(finding.case.schedule)])
    yield "Found by", finding.engine if report.fuzz and finding.engine else ""
    yield "Known", "It is in the shipped corpus already." * finding.is_in_corpus
    yield "Same cause", "; ".join(finding.merged)
    yield "Aliases", ", ".join(finding.aliases)
    yield "Seen in", plural(finding.count, "case") if finding.count > 1 else ""


def _plays(finding: Finding, standings: Mapping[str, Standing]) -> Iterator[Play]:
    # A user's script goes by another name in `fails_on`, which then says nothing of single targets.
    recorded = not standings.keys().isdisjoint(finding.fails_on)
    for name, standing in standings.items():
        if finding.failure.cause.across_transports:
            yield from _plays_across(finding, name)
        elif name in finding.exchanges:
            missed = recorded and standing == _SHOWS and name not in finding.fails_on
            yield Play(name, standing, finding.exchanges[name], _MISSED if missed else "")


def _plays_across(finding: Finding, name: str) -> Iterator[Play]:
    """A difference between transports has two exchanges for a target."""
    for transport, variant in ((one, str(Variant(name, transport=one))) for one in Transport):
        for index, group in enumerate(finding.groups):
            if name in group.targets and group.outcome.endswith(transport) and variant in finding.exchanges:
                yield Play(name, Standing("group", group.outcome, letter(index)), finding.exchanges[variant])


def _section(replays: Sequence[Replayed]) -> str:
    return "contradicted" if any(one.failed for one in replays) else _verdict(replays[0])


def _verdict(one: Replayed) -> str:
    return one.saved.verdict.value if one.saved.verdict else "unclassified"


def _of_replays(number: int, replays: Sequence[Replayed], report: Report, matrix: Matrix) -> Entry:
    first, saved = replays[0], replays[0].saved
    played = {one.target: one for one in replays}
    standings = {one.name: _replayed(one.target, played.get(one.name)) for one in matrix.columns}
    facts = [("File", first.path), ("Expected", saved.expected)]
    facts += [("Fails the replay", f"{one.target}: {one.why_it_fails}") for one in replays if one.failed]
    facts += dict.fromkeys(("Note", note) for one in replays for note in one.notes)
    worst = max(reversed(replays), key=lambda one: (one.failed, one.seen.state == "fails"))
    if (origin := report.origins.get(worst.target)) and origin.needs:
        flag = "--header" if origin.kind == "url" else "--env"
        facts.append(("Replay needs", f"{flag} for {', '.join(origin.needs)}"))
    path = "./" * first.path.startswith("-") + first.path
    seen = {name: played[name].seen for name in standings if name in played and played[name].seen.exchange}
    plays = (Play(name, standings[name], one.exchange, one.detail) for name, one in seen.items())
    return Entry(
        number,
        f"case-{number}",
        first.name,
        _section(replays),
        _verdict(first),
        saved.summary or first.name,
        _methods(saved.case),
        (saved.case.revision,),
        saved.case.transport,
        saved.case.role,
        saved.cite or next((one.seen.failure.cite for one in replays if one.seen.failure), ""),
        " ".join(["mcp-skew replay", shlex.quote(path), *target_flags(worst.target, origin)]),
        standings,
        [fact for fact in facts if fact[1]],
        steps_of(saved.case),
        compare(plays, matrix),
        open=saved.verdict not in (Verdict.CHANGE, Verdict.INTENDED) and _is_open(standings, matrix),
    )


def _replayed(target: TargetReport, one: Replayed | None) -> Standing:
    if target.cause is not None:
        return _ABSENT
    if one is None:
        return Standing("unknown", "not run")
    if one.status in ("still fails", "regressed"):
        return Standing("shows", one.status, alarming=one.failed)
    return Standing("unknown" if one.status == "not applicable" else "clear", one.status, alarming=one.failed)


def _methods(case: Case) -> tuple[str, ...]:
    sent = (step.message for step in case.steps if isinstance(step, Send))
    messages = (message for one in sent for message in (one if isinstance(one, list) else [one]))
    methods = (message.get("method") for message in messages if isinstance(message, dict))
    return tuple(dict.fromkeys(method for method in methods if isinstance(method, str)))
