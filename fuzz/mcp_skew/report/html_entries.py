"""Give findings and replayed cases one shape, so that one page shows either."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.spec.revisions import REVISIONS
from mcp_skew.model.finding import Finding
from mcp_skew.model.identity import Verdict
from mcp_skew.model.report import Accepted, Origin, Replayed, Report, TargetReport
from mcp_skew.report.history import DOES_NOT, SHOWS, Stretch, mark, stretches
from mcp_skew.report.html_exchanges import Comparison, Play, Standing, compare
from mcp_skew.report.html_lineup import Lineup
from mcp_skew.report.replays import name_of, why_it_fails
from mcp_skew.report.text import plural, span
from mcp_skew.triage.readable import steps_of

SECTIONS = ("contradicted", *(verdict.value for verdict in Verdict), "unclassified", "flaky")

_SHOWS = Standing("shows", "shows it")
_CLEAR = Standing("clear", "does not show it")
_UNKNOWN = Standing("unknown", "not judged")
_ABSENT = Standing("unknown", "did not start")
_MISSED = "The search saw the fault here, but this play of the shrunk case did not show it."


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

    @property
    def where(self) -> str:
        return span(self.revisions, REVISIONS)


def entries(report: Report, lineup: Lineup) -> list[Entry]:
    """Worst first, and numbered in that order."""
    if report.replays is not None:
        by_path: dict[str, list[Replayed]] = {}
        for one in report.replays:
            by_path.setdefault(one.path, []).append(one)
        cases = sorted(by_path.values(), key=lambda own: SECTIONS.index(_section(own)))
        return [_of_replays(number, own, report, lineup) for number, own in enumerate(cases, 1)]

    def order(finding: Finding) -> tuple[int, int, int]:
        # By first release and then by last, so that the bars read as a timeline.
        shown = [index for index, one in enumerate(lineup.columns) if one.name in finding.targets] or [0]
        return (finding.verdict.rank, shown[0], shown[-1]) if lineup.gapless else (finding.verdict.rank, 0, 0)

    found = [(one, one.verdict.value) for one in sorted(report.findings, key=order)]
    found += [(one, "flaky") for one in report.flaky]
    return [_of_finding(number, *pair, report, lineup) for number, pair in enumerate(found, 1)]


def _is_open(standings: Mapping[str, Standing], lineup: Lineup) -> bool:
    """Whether it shows on the newest judged release of a package, or on a target that is no release."""
    judged = (column for column in lineup.columns if standings[column.name].kind != "unknown")
    newest = {column.package or column.name: standings[column.name] for column in judged}
    return any(standing.kind == "shows" for standing in newest.values())


def _of_finding(number: int, finding: Finding, section: str, report: Report, lineup: Lineup) -> Entry:
    failure, flaky = finding.failure, section == "flaky"
    standings = {column.name: _standing(finding, column.target, flaky) for column in lineup.columns}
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
        [fact for fact in _facts(finding, standings, lineup) if fact[1]],
        steps_of(finding.case),
        compare(_plays(finding, standings), lineup),
        open=finding.verdict.condemns and not flaky and _is_open(standings, lineup),
        history=() if flaky or finding.groups else stretches(finding, report),
        accepted=report.accepted(finding),
        unconfirmed=finding.standing == "unconfirmed",
    )


def _letter(index: int) -> str:
    return chr(ord("A") + index % 26)


def _standing(finding: Finding, target: TargetReport, flaky: bool) -> Standing:
    if target.cause is not None:
        return _ABSENT
    # A target that differs between its transports is in two groups.
    own = {_letter(i): one.outcome for i, one in enumerate(finding.groups) if target.name in one.targets}
    if own:
        return Standing("group", "; ".join(own.values()), "/".join(own))
    if flaky:
        # What did not repeat where it was seen is not ruled out anywhere else.
        return Standing("shows", "seen, but not again") if target.name in finding.targets else _UNKNOWN
    return {SHOWS: _SHOWS, DOES_NOT: _CLEAR}.get(mark(finding, target), _UNKNOWN)


def _facts(finding: Finding, standings: Mapping[str, Standing], lineup: Lineup) -> Iterator[tuple[str, str]]:
    def named(kind: str) -> str:
        return lineup.name([name for name in standings if standings[name].kind == kind])

    yield "Expected", finding.failure.expected
    yield "Observed", "" if finding.groups else finding.failure.observed
    for index, group in enumerate(finding.groups):
        yield f"Group {_letter(index)}", f"{group.outcome} ({lineup.name(group.targets)})"
    yield "Affected" if finding.verdict.condemns else "Seen on", named("shows")
    yield "Not affected" if finding.verdict.condemns else "Not seen on", named("clear")
    yield "Not judged", named("unknown")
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
    for transport, subject in (("stdio", name), ("http", f"{name} over http")):
        for index, group in enumerate(finding.groups):
            if name in group.targets and group.outcome.endswith(transport) and subject in finding.exchanges:
                yield Play(name, Standing("group", group.outcome, _letter(index)), finding.exchanges[subject])


def _section(replays: Sequence[Replayed]) -> str:
    return "contradicted" if any(one.failed for one in replays) else _verdict(replays[0])


def _verdict(one: Replayed) -> str:
    return one.record.verdict.value if one.record.verdict else "unclassified"


def _of_replays(number: int, replays: Sequence[Replayed], report: Report, lineup: Lineup) -> Entry:
    first, record = replays[0], replays[0].record
    played = {one.target: one for one in replays}
    standings = {
        column.name: _ABSENT if column.target.cause is not None else _replayed(played.get(column.name))
        for column in lineup.columns
    }
    facts = [("File", first.path), ("Expected", record.expected)]
    facts += [("Fails the replay", f"{one.target}: {why_it_fails(one)}") for one in replays if one.failed]
    worst = max(reversed(replays), key=lambda one: (one.failed, one.seen.state == "fails"))
    if (origin := report.origins.get(worst.target)) and origin.needs:
        flag = "--header" if origin.kind == "url" else "--env"
        facts.append(("Replay needs", f"{flag} for {', '.join(origin.needs)}"))
    ordered = [played[name] for name in standings if name in played]
    plays = (
        Play(one.target, standings[one.target], one.seen.exchange, one.seen.detail)
        for one in ordered
        if one.seen.exchange
    )
    return Entry(
        number,
        f"case-{number}",
        name_of(first),
        _section(replays),
        _verdict(first),
        record.summary or name_of(first),
        _methods(record.case),
        (record.case.revision,),
        record.case.transport,
        record.case.role,
        record.cite or next((one.seen.failure.cite for one in replays if one.seen.failure), ""),
        _command(worst, origin),
        standings,
        [fact for fact in facts if fact[1]],
        steps_of(record.case),
        compare(plays, lineup),
        open=record.verdict not in (Verdict.CHANGE, Verdict.INTENDED) and _is_open(standings, lineup),
    )


def _replayed(one: Replayed | None) -> Standing:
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


def _command(one: Replayed, origin: Origin | None) -> str:
    """Without --env and --header, whose values no report holds."""
    if origin is None or origin.kind == "script":
        flags = ["--target", re.sub(r" \(\d+\)$", "", one.target)]
        flags += ["--server", str(origin.text)] if origin else []
        flags += ["--requirements", str(origin.requirements)] if origin and origin.requirements else []
    else:
        flags = [f"--{origin.kind}", origin.text]
    return shlex.join(["mcp-skew", "replay", "./" * one.path.startswith("-") + one.path, *flags])
