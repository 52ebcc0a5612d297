"""A fuzzing job: lanes explore for a while, a checkpoint proves what they have seen, and so on until time is up."""

import os
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from time import monotonic

from mcp_skew.execution.dask import ClusterError
from mcp_skew.execution.process import WorkerDied
from mcp_skew.execution.workers import Workers
from mcp_skew.model.engine import CHOOSABLE, Engine, Sighting
from mcp_skew.model.finding import Finding
from mcp_skew.model.identity import Cause
from mcp_skew.model.report import Fuzzing, LaneFigures, Report
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.model.variant import ALL_MODES, Role
from mcp_skew.search.access import with_access
from mcp_skew.search.combined import combined
from mcp_skew.search.fuzzing.checkpoint import Checkpoint
from mcp_skew.search.fuzzing.leads import News, Reader
from mcp_skew.search.fuzzing.orders import Hiding, NoSecrets
from mcp_skew.search.fuzzing.shards import spread
from mcp_skew.search.fuzzing.tracks import Group, Track, add_tracks, start_groups
from mcp_skew.search.fuzzing.turns import planned, supervise
from mcp_skew.search.mode_runs import with_missing_modes
from mcp_skew.search.ownership import shipped_cases
from mcp_skew.search.plan import Plan
from mcp_skew.store import corpus
from mcp_skew.store.fuzz_state import State
from mcp_skew.targets.errors import AccessLost, TargetError
from mcp_skew.textfiles import UnreadableFile
from mcp_skew.triage.known import is_in_corpus

# How often a long job stops to confirm and save what it has found.
_CHECKPOINT = 1800.0
# Comparing kept inputs on real processes may take this share of the time that was fuzzed, or else this many seconds.
_COMPARING_SHARE, _COMPARING_SECONDS = 0.2, 60.0


@dataclass(frozen=True)
class Scope:
    """What to fuzz of each target, and with what."""

    roles: Sequence[Role] = tuple(Role)
    modes: Sequence[str] = (ALL_MODES,)
    engines: frozenset[Engine] = frozenset(CHOOSABLE)
    hiding: Hiding = field(default_factory=NoSecrets)


def lanes(plan: Plan, scope: Scope, state: State, workers: Workers) -> tuple[list[Group], list[Track]]:
    groups = start_groups(plan, scope.roles, scope.modes, workers)
    tracks = add_tracks(groups, state, scope.engines, scope.hiding, workers)
    return groups, [] if workers.stopped else tracks


def fuzz(plan: Plan, scope: Scope, state: State, workers: Workers) -> Report:
    assert plan.seconds is not None
    groups, tracks = lanes(plan, scope, state, workers)
    reader, parts, first_seen = Reader(), list[tuple[str, Report]](), dict[Cause, Sighting]()
    problems, spent = reader.problems, 0.0
    seeds = count(plan.seed * 1_000_003 + sum(map(_corpus_size, tracks)))
    while True:
        length, before = min(_CHECKPOINT, plan.seconds - spent), spent
        fuzzed, error = _fuzz_for(length, tracks, before, workers, seeds) if tracks else (0, None)
        spent += fuzzed
        fuzzed_until = monotonic()
        news = [reader.news_of(group) for group in groups]
        for _, lead in (pair for own in news for pair in own.leads):
            first_seen[lead.failure.cause] = min(lead.first, first_seen.get(lead.failure.cause, lead.first))
        comparing = max(_COMPARING_SECONDS, length * _COMPARING_SHARE) / max(1, len(groups))
        for group, own in zip(groups, news, strict=True):
            found = [finding for _, part in parts for finding in part.findings]
            parts.append(
                (group.plan.mode, _proved(Checkpoint(group, found, first_seen, workers), own, comparing))
            )
        report = _summed_up(parts, plan, groups, tracks)
        # The checkpoint has most likely been turned away too, and then the report says so.
        if error and not (isinstance(error, AccessLost) and workers.loss):
            problems.append(str(error))
        problems += _saved(report, state, scope.hiding)
        if before + length >= plan.seconds or workers.stopped or problems or not tracks:
            errors = sorted(error for track in tracks for error in track.errors)
            problems += (
                f"mcp-skew itself failed on an input, which was not judged; please report it: {one}"
                for one in errors
            )
            report = replace(
                report, fuzz=_figures(tracks, spent, fuzzed_until), problems=(*report.problems, *problems)
            )
            asked = [mode for mode in scope.modes if mode != ALL_MODES]
            return with_access(
                with_missing_modes(replace(report, interrupted=workers.stopped), asked), workers
            )


def _proved(checkpoint: Checkpoint, news: News, comparing_seconds: float) -> Report:
    """A fault of the harness on one group's leads must not cost a long job the findings of the others."""
    try:
        return checkpoint.report(news, comparing_seconds)
    except (ClusterError, WorkerDied):
        raise
    except Exception as error:
        details = "".join(traceback.format_exception(error)).rstrip()
        return Report(
            0, (), (), problems=(f"mcp-skew itself failed to prove some leads; please report it:\n{details}",)
        )


def _fuzz_for(
    seconds: float, tracks: list[Track], before: float, workers: Workers, seeds: Iterator[int]
) -> tuple[float, TargetError | None]:
    """The seconds that were fuzzed, which are fewer after a stop or an error, and that error."""
    spent, next_line = 0.0, 0.0
    workers.progress.begin("Fuzzing")

    def show(share: float) -> None:
        nonlocal spent, next_line
        spent = share * seconds
        if monotonic() > next_line:
            next_line = monotonic() + 1
            status = (
                str(_figures(tracks, before + spent, monotonic()))
                if before + spent
                else "loading and instrumenting"
            )
            workers.progress.update(status)

    try:
        if workers.remote:
            spread(tracks, seconds, workers, seeds, show)
        else:
            supervise(
                planned(tracks, seconds, workers.count), workers.count, seeds, lambda: workers.stopped, show
            )
    except TargetError as error:
        return spent, error
    return spent if workers.stopped else seconds, None


def _summed_up(
    parts: Sequence[tuple[str, Report]], plan: Plan, groups: Sequence[Group], tracks: Sequence[Track]
) -> Report:
    report = combined(parts, plan.seed)
    failures = dict.fromkeys(problem for _, part in parts for problem in part.problems)
    report = replace(report, problems=(*report.problems, *failures))
    prepared = {one.variant.target: one.prepared for group in groups for one in group.variants}

    def marked(finding: Finding) -> Finding:
        return replace(finding, is_in_corpus=is_in_corpus(finding, prepared, shipped_cases()))

    confirmed = {one.id: one.targets for one in report.findings}
    flaky = (one for one in report.flaky if not {*one.targets} <= {*confirmed.get(one.id, ())})
    notes = {(track.target.variant.target, note): None for track in tracks for note in _notes(track)}
    targets = (
        replace(one, notes=(*one.notes, *(note for name, note in notes if name == one.name)))
        for one in report.targets
    )
    return replace(
        report,
        targets=tuple(targets),
        findings=tuple(map(marked, report.findings)),
        flaky=tuple(map(marked, flaky)),
    )


def _notes(track: Track) -> Iterator[str]:
    if track.note:
        yield track.note
    if killers := track.lane.killers():
        yield (
            f"its fuzzer died, hung or ran out of memory on {len(killers)} of the inputs in {track.lane.leads}; "
            "those on which a real process fails too are among the findings"
        )


def _saved(report: Report, state: State, hiding: Hiding) -> Iterator[str]:
    """Keep each finding that can be replayed, and give what went wrong."""
    for finding in (*report.findings, *report.flaky):
        if finding.standing == "confirmed" or finding.case.schedule:
            try:
                corpus.save(hiding.walk(SavedCase.of(finding)), state.findings)
            except (OSError, UnreadableFile) as error:
                yield f"could not save {finding.id}: {error}"


def _corpus_size(track: Track) -> int:
    return len(os.listdir(track.lane.corpus))


def _figures(tracks: list[Track], seconds: float, now: float) -> Fuzzing:
    last_new_edge = max((track.last_new_edge for track in tracks), default=now)
    executions = sum((track.executions for track in tracks), Counter[Engine]())
    return Fuzzing(
        executions=executions.total(),
        edges=sum(track.edges for track in tracks),
        seconds=round(seconds, 1),
        corpus=sum(map(_corpus_size, tracks)),
        leads=len({path.name for track in tracks for path in track.lane.leads.glob("[!.]*")}),
        seconds_since_new_edge=round(now - last_new_edge, 1),
        background=tuple(one for track in tracks for one in track.lane.background()),
        engines={engine.value: executions[engine] for engine in Engine if executions[engine]},
        lanes=tuple(map(_lane_figures, tracks)),
    )


def _lane_figures(track: Track) -> LaneFigures:
    variant = track.target.variant
    where = variant.target, variant.role.value, variant.transport.value, variant.mode
    return LaneFigures(
        *where, track.executions.total(), track.edges if track.host else None, _corpus_size(track)
    )
