"""A fuzzing job: atheris finds inputs in process, and the ordinary pipeline proves what they show."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import count
from pathlib import Path
from time import monotonic

from hypothesis_mcp.case import Case
from mcp_skew.execution.worker import Worker
from mcp_skew.execution.workers import Workers
from mcp_skew.model.identity import Verdict
from mcp_skew.model.report import Fuzzing, Report
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.access import with_access
from mcp_skew.search.atheris.processes import Track, fuzzer_for, supervise
from mcp_skew.search.atheris.shards import spread
from mcp_skew.search.batches import Batch
from mcp_skew.search.campaign import conclude
from mcp_skew.search.plan import Plan
from mcp_skew.search.rounds import SearchResult, play_round
from mcp_skew.search.startup import StartResult, start_targets
from mcp_skew.store import corpus
from mcp_skew.store.fuzz_inputs import from_bytes
from mcp_skew.store.fuzz_state import State
from mcp_skew.targets import TargetError
from mcp_skew.targets.launch import Command
from mcp_skew.textfiles import UnreadableFile
from mcp_skew.triage.suspects import Example, Suspect

# How often a long job stops to confirm and save what it has found.
_CHECKPOINT = 1800.0
_CASES_PER_BATCH = 500
# A lead does not record the defects of its input, so it ranks after every example that does.
_UNKNOWN_DEFECTS = ("unknown",) * 9


def lanes(plan: Plan, state: State, workers: Workers) -> tuple[list[StartResult], list[Track]]:
    starts, tracks = start_targets(replace(plan, generating=False), workers), []
    jobs = [(at, one.variants[0]) for at, one in enumerate(starts) if one.variants and one.variants[0].recipe]
    built = {job[0]: one for job, one in workers.each(_build, jobs, "Adding atheris")}
    if workers.stopped:
        return starts, []
    for index, fuzzer in sorted(built.items()):
        started = starts[index]
        if isinstance(fuzzer, str):
            # It can still be compared with one that is fuzzed.
            starts[index] = replace(started, notes=(*started.notes, fuzzer))
        else:
            for target in started.variants:
                tracks.append(Track(target, fuzzer, state.lane(started.name, target.variant.transport)))
    if not tracks and (reasons := [note for started in starts if started.variants for note in started.notes]):
        raise TargetError("; ".join(dict.fromkeys(reasons)))
    return starts, tracks


async def _build(worker: Worker, job: tuple[int, ProbedTarget]) -> Command | str:
    try:
        return fuzzer_for(worker, job[1])
    except TargetError as error:
        return str(error)


def fuzz(plan: Plan, state: State, workers: Workers) -> Report:
    assert plan.seconds is not None
    starts, tracks = lanes(plan, state, workers)
    searched, seen, problems = SearchResult(), set[tuple[Path, int]](), []
    spent, seeds = 0.0, count(plan.seed * 1_000_003 + sum(map(_corpus_size, tracks)))
    while True:
        began, length = monotonic(), min(_CHECKPOINT, plan.seconds - spent)
        try:
            _fuzz_for(length, tracks, spent, workers, seeds)
        except TargetError as error:
            problems.append(str(error))
        spent += monotonic() - began
        compared = sum(bool(started.variants) for started in starts) > 1 and not workers.stopped
        for transport, batches in _batches(tracks, compared, searched, seen, problems).items():
            variants = (one for start in starts for one in start.variants)
            targets = [one for one in variants if one.variant.transport == transport]
            workers.progress.begin("Replaying")
            play_round(batches, targets, workers, searched, lambda: workers.progress.update(workers.played))
        report = with_access(conclude(plan, starts, _with_executions(searched, tracks), workers), workers)
        for finding in report.findings:
            if finding.standing == "confirmed":
                try:
                    corpus.save(SavedCase.of(finding), state.findings)
                except (OSError, UnreadableFile) as error:
                    problems.append(f"could not save {finding.id}: {error}")
        if spent >= plan.seconds or workers.stopped or problems or not tracks:
            return replace(report, fuzz=_figures(tracks, spent), problems=tuple(problems))


def _fuzz_for(
    seconds: float, tracks: list[Track], spent: float, workers: Workers, seeds: Iterator[int]
) -> None:
    began = monotonic()
    workers.progress.begin("Fuzzing")

    def show() -> None:
        workers.progress.update(str(_figures(tracks, spent + monotonic() - began)))

    if workers.remote:
        spread(tracks, seconds, workers, seeds, show)
    else:
        supervise(tracks, seconds, workers.count, seeds, lambda: workers.stopped, show)


def _batches(
    tracks: list[Track],
    compared: bool,
    searched: SearchResult,
    seen: set[tuple[Path, int]],
    problems: list[str],
) -> dict[str, list[Batch]]:
    """Every lead, and if targets are `compared` every input of new coverage, by transport, to be played on all."""
    cases: dict[tuple[str, str], dict[Case, None]] = {}
    for track in tracks:
        target, lane = track.target, track.lane
        for path in sorted([*lane.leads.glob("[!.]*"), *(lane.corpus.iterdir() if compared else ())]):
            try:
                if (stamp := (path, path.stat().st_mtime_ns)) in seen:
                    continue
                seen.add(stamp)
                if path.suffix == ".json":
                    failure, case = lane.read_lead(path)
                    # On virtual time, anything short of a death is a guess until a real process shows it.
                    guess = failure.cause.verdict is not Verdict.CRASH
                    example = Example(failure, case, wait_cut_short=guess, defects=_UNKNOWN_DEFECTS)
                    searched.suspects.add(target.name, Suspect.of(example))
                else:
                    case = from_bytes(path.read_bytes(), target.profile.revisions, target.variant.transport)
            except FileNotFoundError:
                continue  # Another job has replaced it with a smaller one.
            except (ValueError, UnreadableFile) as error:
                problems.append(f"{path}: {error}")
                continue
            if case.sends:
                cases.setdefault((case.transport, case.revision), {})[case] = None
    batches: dict[str, list[Batch]] = {}
    numbers = count(len(searched.sizes))
    for (transport, revision), found in sorted(cases.items()):
        for start in range(0, len(listed := tuple(found)), _CASES_PER_BATCH):
            some = listed[start : start + _CASES_PER_BATCH]
            batch = Batch(revision, size=len(some), number=next(numbers), cases=some)
            batches.setdefault(transport, []).append(batch)
    return batches


def _with_executions(searched: SearchResult, tracks: list[Track]) -> SearchResult:
    whole = replace(searched, counts=deepcopy(searched.counts))
    for track in tracks:
        runs = track.executions
        executed = replace(track.judged, cases=runs, messages=runs, seconds=track.cpu_seconds)
        whole.counts[track.target.name].add(executed)
    return whole


def _corpus_size(track: Track) -> int:
    return sum(1 for _ in track.lane.corpus.iterdir())


def _figures(tracks: list[Track], seconds: float) -> Fuzzing:
    last_new_edge = max((track.last_new_edge for track in tracks), default=monotonic())
    return Fuzzing(
        executions=sum(track.executions for track in tracks),
        edges=sum(track.edges for track in tracks),
        seconds=round(seconds, 1),
        corpus=sum(map(_corpus_size, tracks)),
        leads=len({path.name for track in tracks for path in track.lane.leads.glob("[!.]*")}),
        seconds_since_new_edge=round(monotonic() - last_new_edge, 1),
        background=tuple(one for track in tracks for one in track.lane.background()),
    )
