"""Prove on real processes what the lanes of one group have seen, as `run` proves what it sees."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from time import monotonic

from hypothesis_mcp.case import Case
from mcp_skew.execution.worker import Worker
from mcp_skew.execution.workers import Workers
from mcp_skew.model.engine import Engine, Sighting
from mcp_skew.model.finding import Failure, Finding
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.report import Counts, Report
from mcp_skew.oracle.registry import Absence
from mcp_skew.protocol.player import UNRESPONSIVE
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.batches import Batch
from mcp_skew.search.campaign import conclude
from mcp_skew.search.fuzzing import races
from mcp_skew.search.fuzzing.killers import plain_calls
from mcp_skew.search.fuzzing.leads import News, Seen, batches_of
from mcp_skew.search.fuzzing.tracks import Group, Track
from mcp_skew.search.rounds import SearchResult, play_round
from mcp_skew.store.fuzz_state import MANY_DEFECTS, Lead
from mcp_skew.targets import TargetError
from mcp_skew.triage.shrink import may_race
from mcp_skew.triage.suspects import Example, Suspect

# A lead's input has not been read by this process, so it ranks after every example that has.
_UNKNOWN_DEFECTS = ("unknown",) * MANY_DEFECTS


def _is_death(failure: Failure) -> bool:
    """As opposed to a hang, which may be the doing of virtual time or of a busy machine."""
    is_hang = failure.observed == Absence.NO_REPLY or str(UNRESPONSIVE) in failure.observed
    return failure.cause.verdict is Verdict.CRASH and not is_hang


async def _play_alone(worker: Worker, job: tuple[ProbedTarget, Case, Sighting]) -> Sequence[Failure]:
    """With the full timeout, as memory takes a while to fill."""
    with suppress(TargetError):
        return (await worker.runner(job[0]).play_alone(job[1], timeout_fraction=1)).judgement.failures
    return ()


class Checkpoint:
    def __init__(
        self, group: Group, found: Sequence[Finding], first_seen: dict[Cause, Sighting], workers: Workers
    ) -> None:
        """`found` are the job's findings so far. `first_seen` is the whole job's, and is added to."""
        self._group, self._found, self._workers = group, tuple(found), workers
        self._result, self._numbers = SearchResult(first_seen=first_seen), count()
        self._racy: dict[Cause, Case | None] = {}
        """The causes that timing decides, each with a case that shows it under a schedule if there is one."""

    def report(self, news: News, comparing_seconds: float) -> Report:
        group, result, workers = self._group, self._result, self._workers
        leads = [*self._settled(news.leads), *self._from_killers(news.killers)]
        for track, lead in leads:
            # Only a death is certain before a real process has shown it, or what a schedule repeats.
            is_sure = _is_death(lead.failure) or lead.failure.cause in self._racy
            example = Example(lead.failure, lead.case, wait_cut_short=not is_sure, defects=_UNKNOWN_DEFECTS)
            result.suspects.add(track.target.name, Suspect.of(example))
        workers.progress.begin("Replaying")
        seen = [(lead.case, lead.first) for _, lead in leads]
        for transport, batches in batches_of(seen, self._numbers):
            self._play(transport, batches)
        deadline, uncompared = monotonic() + comparing_seconds, 0
        on_the_wire = (
            (replace(case, schedule=b""), first) for case, first in (*news.disagreed, *news.uncompared)
        )
        for transport, batches in batches_of(on_the_wire, self._numbers):
            if monotonic() < deadline and not workers.stopped:
                self._play(transport, batches)
            else:
                uncompared += sum(len(batch.cases) for batch in batches)
        for track in group.tracks:
            result.counts[track.target.name].add(track.counts)
            track.counts = Counts()
        plan = replace(group.plan, found_earlier=self._found)
        report = self._with_schedules(conclude(plan, group.starts, result, workers))
        if report.compared:
            report.compared.not_compared += uncompared
        return report

    def _play(self, transport: str, batches: Sequence[Batch]) -> None:
        targets, workers = (
            [one for one in self._group.variants if one.variant.transport == transport],
            self._workers,
        )
        play_round(batches, targets, workers, self._result, lambda: workers.progress.update(workers.played))

    def _settled(self, leads: Sequence[tuple[Track, Lead]]) -> Iterator[tuple[Track, Lead]]:
        """The leads. A race or a death in process is first tried on the wire, and gets the timing that shows it."""
        confirmed = {
            (name, cause)
            for one in self._found
            if one.standing == "confirmed"
            for name in one.targets
            for cause in one.seen_as
        }
        timed: dict[str, list[Lead]] = defaultdict(list)
        tracks = {track.target.name: track for track, _ in leads}
        for track, lead in leads:
            is_known = (track.target.variant.target, lead.failure.cause) in confirmed
            if track.host and (may_race(lead.case) or _is_death(lead.failure)) and not is_known:
                timed[track.target.name].append(lead)
            else:
                yield track, lead.without_schedule()
        jobs = [(tracks[name].target, own) for name, own in timed.items()]
        for (target, own), settled in self._workers.each(races.settle, jobs, "Timing") if jobs else ():
            kept = {lead.failure.cause for lead, _, _ in settled}
            for lead in (one for one in own if one.failure.cause not in kept and not self._workers.stopped):
                self._result.counts[target.name].not_judged[
                    lead.failure.cause.rule, "it did not show again"
                ] += 1
            for lead, is_race, exact in settled:
                if is_race:
                    self._racy[lead.failure.cause] = exact or self._racy.get(lead.failure.cause)
                yield tracks[target.name], lead

    def _from_killers(self, killers: Sequence[tuple[Track, Seen]]) -> Iterator[tuple[Track, Lead]]:
        """What a real process makes of each input on which a fuzzer has died, and of its calls alone."""
        tracks = {track.target.name: track for track, _ in killers}
        # An input may be in two files, and the one that names its engine comes last.
        ranked = sorted(killers, key=lambda one: one[1][1].engine is not Engine.STATE)
        jobs = {
            (track.target.name, case): (track.target, case, first)
            for track, (killer, first) in ranked
            for case in (killer, *plain_calls(killer))
        }
        playable = [job for job in jobs.values() if job[1].sends]
        for (target, case, first), failures in (
            self._workers.each(_play_alone, playable, "Trying deadly inputs") if playable else ()
        ):
            for failure in failures:
                self._result.first_seen.setdefault(failure.cause, first)
                yield tracks[target.name], Lead(failure, case, first, MANY_DEFECTS).without_schedule()

    def _with_schedules(self, report: Report) -> Report:
        hosted = {
            (one.target.variant.target, one.target.variant.transport): one.target
            for one in self._group.tracks
            if one.host
        }
        jobs: dict[str, tuple[ProbedTarget, list[tuple[Finding, Case | None]]]] = {}
        for finding in (*report.findings, *report.flaky):
            is_race = finding.rates or not self._racy.keys().isdisjoint(finding.seen_as)
            is_new = all(finding.id != one.id or one.standing != "confirmed" for one in self._found)
            hosts = (hosted.get((name, finding.case.transport)) for name in reversed(finding.targets))  # type: ignore[arg-type]
            if (
                is_race
                and is_new
                and finding.verdict.condemns
                and (target := next(filter(None, hosts), None))
            ):
                exact = next(filter(None, map(self._racy.get, finding.seen_as)), None)
                jobs.setdefault(target.name, (target, []))[1].append((finding, exact))
        done = self._workers.each(races.pin, list(jobs.values()), "Scheduling races") if jobs else ()
        pinned = {(one.id, one.standing): one for _, findings in done for one in findings}
        findings, flaky = (
            tuple(pinned.get((one.id, one.standing), one) for one in own)
            for own in (report.findings, report.flaky)
        )
        return replace(report, findings=findings, flaky=flaky)
