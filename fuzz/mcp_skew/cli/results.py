"""What becomes of a report: its findings are saved and judged, and it is printed and written."""

import argparse
import shlex
from dataclasses import replace
from pathlib import Path

from mcp_skew.cli import common, signals
from mcp_skew.model.finding import Finding
from mcp_skew.model.ownership import Owner
from mcp_skew.model.pairs import Pair, Performed
from mcp_skew.model.report import Report, TargetReport
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.report.files import write_report
from mcp_skew.report.outcome import Outcome, outcome_of
from mcp_skew.report.reproduction import flags, header_variable, target_flags
from mcp_skew.report.terminal import print_report
from mcp_skew.report.text import shell_word
from mcp_skew.store import baseline, corpus
from mcp_skew.targets.cache import digest
from mcp_skew.textfiles import UnreadableFile

_MOST_TARGETS = 3
_STATUSES = {
    Outcome.PASSED: common.CLEAN,
    Outcome.FAILED: common.FINDINGS,
    Outcome.UNDECIDED: common.UNUSABLE,
    Outcome.INTERRUPTED: common.INTERRUPTED,
}


def load_baseline(arguments: argparse.Namespace) -> baseline.Baseline | None:
    """Call this before the run, so that a bad file is reported at once."""
    if arguments.baseline is None:
        if arguments.update_baseline:
            raise common.UsageError("--update-baseline needs --baseline FILE")
        return None
    if arguments.update_baseline and not common.is_writable(arguments.baseline):
        raise common.UsageError(f"the baseline {arguments.baseline} cannot be written as a file")
    return baseline.load(arguments.baseline, missing_ok=arguments.update_baseline)


def finish(report: Report, known: baseline.Baseline | None, arguments: argparse.Namespace) -> int:
    """Save, judge and show a search's findings. Redact `report` first, as its text goes into files."""
    report = replace(report, interrupted=report.interrupted or signals.received())
    report = _with_breakdowns_saved(_saved(_judged(report, known, arguments), arguments), arguments)
    deliver(report, arguments)
    return status(report)


def _saved(report: Report, arguments: argparse.Namespace) -> Report:
    """Every finding also goes to the cache, so that its id can be replayed without --save."""
    problems, unsaved = [], []
    by_target = {target.name: _flags_for(arguments, target) for target in report.targets}

    def one(finding: Finding) -> Finding:
        saved, where = SavedCase.of(finding), finding.id
        try:
            corpus.remember(saved, is_confirmed=finding.standing == "confirmed")
            if arguments.save and finding.standing == "confirmed":
                path = corpus.save(saved, arguments.save)
                # An earlier case for the same cause stays, and may not suit these targets.
                if corpus.load(path).case == saved.case:
                    where = str(path.absolute() if str(path).startswith("-") else path)
            elif arguments.save:
                unsaved.append(finding.id)
        except (OSError, UnreadableFile) as error:
            problems.append(f"could not save {finding.id}: {error}")
        names = report.sides or [group.targets[-1] for group in finding.groups] or finding.targets[-1:]
        # A grid prints the command under each target that is at fault.
        names = names[:_MOST_TARGETS] if report.pairs is None else finding.targets
        words = dict.fromkeys(part for name in names for part in by_target[name])
        return replace(finding, replay=" ".join(["mcp-skew replay", shell_word(where), *words]))

    findings, flaky = tuple(map(one, report.findings)), tuple(map(one, report.flaky))
    notes = (f"Not saved in {arguments.save}, as not confirmed: {', '.join(unsaved)}.",) if unsaved else ()
    return replace(
        report,
        findings=findings,
        flaky=flaky,
        problems=(*report.problems, *problems),
        notes=report.notes + notes,
    )


def _with_breakdowns_saved(report: Report, arguments: argparse.Namespace) -> Report:
    """An operation of a pair that broke down has a case too, even if no rule explains it."""
    if report.pairs is None:
        return report
    by_target, problems = {target.name: _flags_for(arguments, target) for target in report.targets}, []

    def one(pair: Pair, operation: Performed) -> Performed:
        if (broken := operation.breakdown) is None or broken.findings or broken.case is None:
            return operation
        saved = SavedCase(broken.case, f"interop-{digest(broken.case.to_json())[:8]}", summary=broken.reason)
        try:
            for folder in filter(None, (corpus.recent(), arguments.save)):
                corpus.save(saved, folder, keep=False)
        except OSError as error:
            problems.append(f"could not save {saved.id}: {error}")
        replay = " ".join(["mcp-skew replay -v", saved.id, *by_target[pair.name_of(broken.side)]])
        return replace(operation, breakdown=replace(broken, replay=replay))

    pairs = (
        replace(pair, operations=tuple(one(pair, own) for own in pair.operations)) for pair in report.pairs
    )
    return replace(report, pairs=tuple(pairs), problems=(*report.problems, *problems))


def _flags_for(arguments: argparse.Namespace, target: TargetReport) -> list[str]:
    """The flags that play a target as this run did. A secret is left to a variable that the user has to set."""
    origin, words = target.origin, target_flags(target.name, target.origin)
    if origin and origin.kind == "url" and not origin.config:
        words += [f'--header {shlex.quote(name + ": ")}"${header_variable(name)}"' for name in origin.needs]
    elif origin:
        words += flags("--env", *origin.needs)
    if origin:
        words += [*flags("--allow-tool", *arguments.allow_tool), *flags("--rate", arguments.rate)]
        words += flags("--examples", arguments.examples) if isinstance(arguments.examples, str) else []
    if arguments.latest_deps and (origin is None or origin.is_on_sdk):
        words.append("--latest-deps")
    return words + flags("--timeout", arguments.timeout)


def _judged(report: Report, known: baseline.Baseline | None, arguments: argparse.Namespace) -> Report:
    # A gate, a fuzzing job or a grid may have tested either role, which its targets' rules then show.
    report, role = (
        replace(
            report,
            fail_on=arguments.fail_on,
            owners=tuple(map(Owner, getattr(arguments, "owner", ()) or Owner)),
        ),
        None
        if report.sides or report.fuzz or report.pairs is not None
        else getattr(arguments, "role", "server"),
    )
    if known is None:
        return report
    if arguments.update_baseline:
        try:
            return baseline.update(known, report, role)
        except (OSError, UnreadableFile) as error:
            report = replace(report, problems=(*report.problems, f"could not update {known.path}: {error}"))
    return baseline.applied(known, report, role)


def deliver(report: Report, arguments: argparse.Namespace) -> None:
    """A file that cannot be written costs neither the other files nor the terminal its copy."""
    unwritten = _write(report, arguments.report)
    # A file that is missing makes the exit status 2, so the verdict may not say that the run passed.
    shown = replace(report, problems=(*report.problems, *unwritten))
    print_report(common.console(), shown, verbose=arguments.verbose)
    if signals.received() and not report.interrupted:  # The files must agree with the exit status.
        unwritten = _write(replace(report, interrupted=True), arguments.report)
    if unwritten:
        raise common.UsageError("\n".join(unwritten))


def _write(report: Report, paths: list[Path]) -> list[str]:
    unwritten = []
    for path in paths:
        try:
            write_report(report, path)
        except OSError as error:
            unwritten.append(f"could not write {path}: {error.strerror}")
    return unwritten


def status(report: Report) -> int:
    return _STATUSES[outcome_of(report)]
