"""A whole `interop`: start the clients and the servers, fill the grid, and prove each fault on its side alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mcp_skew.execution.workers import Workers
from mcp_skew.model.finding import Finding
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.pairs import Area, Pair, PairStatus, Performed
from mcp_skew.model.report import Report
from mcp_skew.model.variant import CURRENT_TRANSPORTS, DEFAULT_MODE, Role, Transport
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.access import with_access
from mcp_skew.search.campaign import conclude
from mcp_skew.search.combined import combined
from mcp_skew.search.interop.cells import Column, fill
from mcp_skew.search.plan import Plan
from mcp_skew.search.rounds import SearchResult
from mcp_skew.search.startup import StartResult, start_targets
from mcp_skew.targets import PreparedTarget, Target
from mcp_skew.triage.suspects import Suspects


def run(plan: Plan, workers: Workers, *, sdks_serve: bool = True) -> Report:
    """The plan's SDKs are the clients. Its other targets are servers, and with `sdks_serve` so are the SDKs."""
    workers.warm_up(__name__)
    plan = replace(plan, transports=tuple(one for one in plan.transports if one in CURRENT_TRANSPORTS))
    starts = _start(plan, workers, sdks_serve)
    results = {role: SearchResult(compares_targets=False) for role in Role}
    met = _meet_all(plan, starts, results, workers)
    for role, result in results.items():
        result.suspects = _worth_proving(result.suspects, _variants(starts[role]))
    parts = {
        role: conclude(replace(plan, role=role), starts[role], results[role], workers)
        for role in Role
        if starts[role]
    }
    report = combined([(DEFAULT_MODE, part) for part in parts.values()], plan.seed)
    judged = (_with_findings(one, report.findings) for one in _every_pair(plan, starts, met))
    pairs = tuple(map(_unsupported_if_all_left_out, judged))
    problems = (f"no target has a {role}" for role in Role if not starts[role] and not workers.stopped)
    report = replace(report, pairs=pairs, compared=None, problems=(*report.problems, *problems))
    return with_access(replace(report, interrupted=report.interrupted or workers.stopped), workers)


def _start(plan: Plan, workers: Workers, sdks_serve: bool) -> dict[Role, list[StartResult]]:
    """Without the targets that lack the role."""

    def started(
        role: Role, targets: Sequence[Target | PreparedTarget], generating: bool
    ) -> list[StartResult]:
        own = replace(plan, role=role, targets=tuple(targets), generating=generating)
        return (
            [_without_mishaps(one) for one in start_targets(own, workers) if not one.lacks_role]
            if targets
            else []
        )

    own = [one for one in plan.targets if isinstance(one, PreparedTarget)]
    sdks = [one for one in plan.targets if not isinstance(one, PreparedTarget)]
    clients = started(Role.CLIENT, sdks, False)
    # What could not be built as a client would only fail again.
    failed = {one.name for one in clients if one.cause}
    serving = [one for one in sdks if sdks_serve and one.text not in failed]
    # Only a user's handlers need the probe to learn calls that succeed.
    servers = [*started(Role.SERVER, serving, False), *started(Role.SERVER, own, True)]
    return {Role.SERVER: servers, Role.CLIENT: clients}


def _without_mishaps(start: StartResult) -> StartResult:
    """What went wrong in the probe's own cases is for `run` to report. No real client had a part in it."""
    return replace(start, variants=tuple(replace(one, mishaps=()) for one in start.variants))


def _variants(starts: Sequence[StartResult]) -> list[ProbedTarget]:
    return [variant for start in starts for variant in start.variants]


def _meet_all(
    plan: Plan, starts: dict[Role, list[StartResult]], results: dict[Role, SearchResult], workers: Workers
) -> list[Pair]:
    clients, pairs, before = _variants(starts[Role.CLIENT]), [], workers.played
    columns = [
        Column(
            server,
            tuple(one for one in clients if one.variant.transport is server.variant.transport),
            plan.seed,
            plan.cases,
        )
        for server in _variants(starts[Role.SERVER])
    ]
    # Those of a transport share their clients. The slowest go first, so that no worker is left with one at the end.
    columns.sort(key=lambda one: (one.server.variant.transport is Transport.STDIO, -one.server.start_seconds))
    workers.progress.begin("Pairing", sum(len(column.clients) for column in columns))
    for _, filled in workers.each(fill, columns, lambda: workers.progress.update(workers.played - before)):
        pairs += filled.pairs
        for role, result in results.items():
            result.suspects.absorb(filled.suspects[role])
            for name, counts in filled.counts[role].items():
                result.counts[name].add(counts)
    return pairs


def _every_pair(plan: Plan, starts: dict[Role, list[StartResult]], met: Sequence[Pair]) -> Iterator[Pair]:
    """In the order of the targets. A pair that an interruption kept from meeting is left out."""
    found = {(one.client, one.server, one.transport): one for one in met}
    clients, servers = (
        [one for one in starts[role] if one.cause is None] for role in (Role.CLIENT, Role.SERVER)
    )
    reached = {one.variant.transport for one in _variants(servers)}
    for transport in (one for one in Transport if one in reached or one in plan.transports):
        for client in clients:
            for server in servers:
                lacking = [
                    one
                    for one in (client, server)
                    if all(own.variant.transport is not transport for own in one.variants)
                ]
                if pair := found.get((client.name, server.name, transport)):
                    yield pair
                elif lacking and not (server.origin and server in lacking):
                    side = Role.CLIENT if lacking[0] is client else Role.SERVER
                    yield Pair(
                        client.name, server.name, transport, unsupported=f"the {side} lacks {transport}"
                    )


def _with_findings(pair: Pair, findings: Sequence[Finding]) -> Pair:
    """A suspicion counts against a side only if triage has confirmed it on that side alone."""

    def confirmed(cause: Cause) -> list[tuple[Role, Finding]]:
        side = Role(cause.role)
        own = [one for one in findings if one.standing == "confirmed" and pair.name_of(side) in one.targets]
        for wanted in (cause, *_twin_on_stdio(cause)):
            if found := [(side, one) for one in own if _is_from(one, wanted)]:
                return found
        return []

    def judged(operation: Performed) -> Performed:
        found = {
            (side, one.id): one.verdict for cause in operation.suspected for side, one in confirmed(cause)
        }
        faults = tuple(key for key, verdict in found.items() if verdict is not Verdict.WARNING)
        warnings = tuple(key for key in found if key not in faults)
        return replace(operation, suspected=(), faults=faults, warnings=warnings)

    operations = [judged(one) for one in pair.operations]
    harmless = {key for one in operations if not one.breakdown for key in (*one.faults, *one.warnings)}

    def explained(operation: Performed) -> Performed:
        if (broken := operation.breakdown) is None:
            return operation
        keys = (key for key in (*operation.faults, *operation.warnings) if key not in harmless)
        ids = tuple(id for side, id in keys if side is broken.side)
        return replace(operation, breakdown=replace(broken, findings=ids))

    return replace(pair, operations=tuple(map(explained, operations)))


def _unsupported_if_all_left_out(pair: Pair) -> Pair:
    """A pair is not ok if everything but its handshake was left out."""
    reasons = Counter(one.left_out for one in pair.operations if one.area is not Area.HANDSHAKE)
    if pair.status is not PairStatus.OK or not reasons or "" in reasons:
        return pair
    return replace(pair, unsupported=f"each operation was left out, as {reasons.most_common(1)[0][0]}")


def _is_from(finding: Finding, suspected: Cause) -> bool:
    cause = finding.failure.cause
    is_alike = (cause.transport, cause.role) == (suspected.transport, suspected.role)
    return suspected in finding.seen_as or (is_alike and cause.explains(suspected))


def _twin_on_stdio(cause: Cause) -> list[Cause]:
    """A warning that a target shows on both transports is proved only on stdio, which halves the work."""
    is_spared = cause.verdict is Verdict.WARNING and cause.transport != Transport.STDIO
    return [replace(cause, transport=Transport.STDIO)] if is_spared else []


def _worth_proving(suspects: Suspects, variants: Sequence[ProbedTarget]) -> Suspects:
    """Each with only its best example, as all are lawful operations and differ little."""
    on_stdio = {one.name: replace(one.variant, transport=Transport.STDIO) for one in variants}
    return Suspects(
        ((name, cause), replace(suspect, examples=suspect.examples[:1]))
        for (name, cause), suspect in suspects.items()
        if not any((str(on_stdio[name]), twin) in suspects for twin in _twin_on_stdio(cause))
    )
