"""Recall on faults that nobody chose: run the gate on random small mutations of `mcp`, and list the survivors."""

import argparse
import random
import shutil
import tempfile
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, islice, zip_longest
from operator import or_
from pathlib import Path
from queue import SimpleQueue
from time import monotonic

from line_map import LineMap, Reach, record
from mutations import Mutation, mutations, reads
from reach import protocol_files, statements

from hypothesis_mcp.case import Case
from mcp_skew.execution.workers import Workers, default_count, local_workers
from mcp_skew.model.finding import Status
from mcp_skew.model.report import Report
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport, Variant
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search import campaign, gate
from mcp_skew.search.batches import Batch
from mcp_skew.search.plan import Plan
from mcp_skew.search.rounds import SearchResult, play_round
from mcp_skew.search.startup import StartResult, start_targets
from mcp_skew.targets import PreparedTarget, parse_target, prepare
from mcp_skew.targets.python.install import site_packages_in

LABELS = Path(__file__).with_name("mutants_without_effect.toml")
# The first few cases catch most mutants, and spare the triage of a fault that is in every case.
_FIRST_CASES = 24
_SECONDS = 150
FAILS, REPORTED, UNNOTICED = "fails the gate", "reported", "unnoticed"
NO_EFFECT, UNUSED = "no effect", "no effect on the reference"
# The tables of LABELS.
_EXCUSES = {"anywhere": NO_EFFECT, "reference": UNUSED}


@dataclass(frozen=True)
class Subject:
    prepared: PreparedTarget
    package: Path
    variants: dict[Variant, ProbedTarget]
    reach: dict[Variant, Reach]


def reaching(reach: Reach, lines: int, most: int) -> list[Case]:
    """Up to `most` cases that run one of the lines. Those that take other paths through the SDK take turns."""
    paths: dict[int, list[Case]] = defaultdict(list)
    for case, own in reach.by_case.items():
        if (own | reach.at_start) & lines:
            paths[own].append(case)
    groups = list(paths.values())
    random.Random(0).shuffle(groups)
    return list(islice(filter(None, chain.from_iterable(zip_longest(*groups))), most))


@contextmanager
def mutated(original: PreparedTarget, package: Path, edits: Sequence[Mutation]) -> Iterator[PreparedTarget]:
    """The target, on a copy of its SDK with the mutations."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(package, Path(scratch, "mcp"))
        # From the end, so that no edit moves the place of another.
        for edit in sorted(edits, key=lambda one: one.start, reverse=True):
            file = Path(copy, edit.file)
            file.write_text(edit.applied_to(file.read_text(encoding="utf-8")), encoding="utf-8")
        mutant = original.with_commands(
            lambda one: replace(one, env=(*(one.env or ()), ("PYTHONPATH", scratch)))
        )
        yield replace(mutant, name="mutant")


def judge(subject: Subject, mutation: Mutation, lines: int, most: int, workers: Workers) -> tuple[str, str]:
    """What became of the mutant, and the first thing that the gate said of it."""
    with mutated(subject.prepared, subject.package, [mutation]) as mutant:
        for variant, original in subject.variants.items():
            if not (cases := reaching(subject.reach[variant], lines, most)):
                continue
            plan = Plan((mutant,), role=variant.role, transports=(variant.transport,), mode=variant.mode)
            (new,) = start_targets(replace(plan, generating=False), workers)
            if new.cause or not new.variants:
                return FAILS, f"it did not start: {(new.cause or new.notes[-1]).splitlines()[0]}"
            for some in filter(None, (cases[:_FIRST_CASES], cases[_FIRST_CASES:])):
                if found := first_news(original, new, some, plan, workers):
                    return found
    return UNNOTICED, ""


def first_news(
    old: ProbedTarget, new: StartResult, cases: Sequence[Case], plan: Plan, workers: Workers
) -> tuple[str, str] | None:
    """Whether these cases fail the gate or are only reported, and the first thing that it says of them."""
    report = _gate(old, new, cases, replace(plan, is_gate=True), workers)
    news = [
        one for one in report.findings if one.status is not Status.UNCHANGED and one.standing == "confirmed"
    ]
    first = next(chain(report.failing, news), None)
    return first and (
        FAILS if report.failing else REPORTED,
        f"{first.grade or first.status}: {first.failure.summary}",
    )


def _gate(old: ProbedTarget, new: StartResult, cases: Sequence[Case], plan: Plan, workers: Workers) -> Report:
    revisions = sorted({case.revision for case in cases})
    own = ([case for case in cases if case.revision == revision] for revision in revisions)
    batches = [
        Batch(some[0].revision, size=len(some), number=n, cases=(*some,)) for n, some in enumerate(own)
    ]
    result, starts = SearchResult(is_gate=True), [StartResult(old.variant.target, (old,)), new]
    play_round(batches, [old, *new.variants], workers, result, lambda: None, monotonic() + _SECONDS)
    # What both targets show would come out as unchanged, after most of the time had gone on shrinking it.
    shown = Counter(cause for _, cause in result.suspects)
    for key in [key for key in result.suspects if shown[key[1]] == 2]:
        del result.suspects[key]
    report = campaign.conclude(replace(plan, deadline=monotonic() + _SECONDS), starts, result, workers)
    return replace(gate.with_statuses(report), fail_on="breaking")


def draw(package: Path, files: Sequence[Path], lines: LineMap, seed: int) -> Iterator[tuple[Mutation, int]]:
    """Every mutation in a random order, each with the lines whose running reaches it."""
    sources = {file: file.read_text(encoding="utf-8") for file in files}
    readers: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for file, source in sources.items():
        for name, number in reads(source):
            readers[name].append((str(file), number))
    every = [
        one for file, source in sources.items() for one in mutations(str(file.relative_to(package)), source)
    ]
    random.Random(seed).shuffle(every)
    for one in every:
        file = str(package / one.file)
        # A private name is read only in its own file.
        read_at = [
            line
            for line in readers[one.name]
            if line[0] == file or (one.name.isupper() and one.name[0] != "_")
        ]
        yield one, lines.bits([(file, number) for number in one.lines] + read_at)


def _is_later_mode(setting: tuple[Role, str]) -> bool:
    return setting[1] != DEFAULT_MODE


def _subject(target: str) -> tuple[Subject, list[Path], LineMap]:
    prepared = prepare(parse_target(target))
    assert prepared.sdk is not None
    package = site_packages_in(prepared.sdk.path) / "mcp"
    lines = LineMap(files := protocol_files(package))
    with local_workers(default_count()) as workers:
        settings = dict.fromkeys(
            sorted(((role, mode) for role, _, mode in prepared.launches), key=_is_later_mode)
        )
        plans = (
            Plan((prepared,), role=role, mode=mode, transports=tuple(Transport)) for role, mode in settings
        )
        variants = [one for plan in plans for start in start_targets(plan, workers) for one in start.variants]
        reach = record(variants, lines, workers)
    return Subject(prepared, package, {one.variant: one for one in variants}, reach), files, lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument(
        "--mutants", type=int, default=100, help="how many that are reached and may have an effect"
    )
    parser.add_argument(
        "--cases", type=int, default=500, help="the most for one mutant in one role, transport and mode"
    )
    parser.add_argument("--target", default="mcp==2.4.1")
    parser.add_argument(
        "--only", action="append", metavar="TEXT", help="judge only the mutants whose id has this"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="also list those that are not reached")
    arguments = parser.parse_args()
    subject, files, lines = _subject(arguments.target)
    reached = reduce(
        or_, (one.at_start | reduce(or_, one.by_case.values()) for one in subject.reach.values())
    )
    tables = tomllib.loads(LABELS.read_text(encoding="utf-8")).get(arguments.target, {})
    labels = {id: (_EXCUSES[name], why) for name, table in tables.items() for id, why in table.items()}
    outcomes, chosen, counted = Counter[str](), [], 0
    for mutation, own in draw(subject.package, files, lines, arguments.seed):
        if counted == arguments.mutants:
            break
        if not own & reached:
            outcomes["not reached"] += 1
            print(f"not reached  {mutation.id}\n" * arguments.verbose, end="")
        elif mutation.only_logs:
            outcomes[NO_EFFECT] += 1
            print(f"{NO_EFFECT}  {mutation.id}: it changes only the log")
        else:
            counted += mutation.id not in labels
            if not arguments.only or any(text in mutation.id for text in arguments.only):
                chosen.append((mutation, own))
    with ExitStack() as stack, ThreadPoolExecutor(default_count()) as threads:
        pools = SimpleQueue[Workers]()
        for _ in range(default_count()):
            pools.put(stack.enter_context(local_workers(1)))

        def judged(job: tuple[Mutation, int]) -> tuple[str, str]:
            try:
                return judge(subject, *job, arguments.cases, workers := pools.get())
            finally:
                pools.put(workers)

        for (mutation, _), (outcome, said) in zip(chosen, threads.map(judged, chosen), strict=True):
            if outcome == UNNOTICED and mutation.id in labels:
                outcome, said = labels[mutation.id]
            outcomes[outcome] += 1
            edit = f"{mutation.old[:100]!r} -> {mutation.new[:100]!r}"
            print(f"{outcome}  {mutation.id}: {edit}" + f"\n    {said[:200]}" * bool(said), flush=True)
    spans = [
        (str(file), span) for file in files for span in statements(file.read_text(encoding="utf-8")).values()
    ]
    run = sum(bool(lines.bits((file, number) for number in span) & reached) for file, span in spans)
    caught = outcomes[FAILS] + outcomes[REPORTED]
    print(", ".join(f"{number} {outcome}" for outcome, number in outcomes.most_common()))
    visible = caught + outcomes[UNNOTICED]
    print(f"Caught {caught} of {visible} mutants that are reached and may have an effect on the reference,")
    print(f"and of {visible + outcomes[UNUSED]} that may have one on some other server or client.")
    print(f"The gate reaches {run:,} of {len(spans):,} statements ({run / len(spans):.0%}).")


if __name__ == "__main__":
    main()
