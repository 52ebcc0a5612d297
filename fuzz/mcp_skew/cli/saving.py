"""Save a run's findings as cases, and give each the command that replays it."""

import argparse
import shlex
from dataclasses import replace

from mcp_skew.model.finding import Finding
from mcp_skew.model.report import Report, TargetReport
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.report.reproduction import flags, header_variable, target_flags
from mcp_skew.store import corpus
from mcp_skew.textfiles import UnreadableFile

_MOST_TARGETS = 3


def save_findings(report: Report, arguments: argparse.Namespace) -> Report:
    """Every finding also goes to the cache, so that its id can be replayed without --save."""
    problems = []
    by_target = {target.name: _flags_for(arguments, target) for target in report.targets}

    def one(finding: Finding) -> Finding:
        saved, where = SavedCase.of(finding), finding.id
        try:
            corpus.save(saved, corpus.recent(), keep=False)
            if arguments.save and finding.standing == "confirmed":
                path = corpus.save(saved, arguments.save)
                # An earlier case for the same cause stays, and may not suit these targets.
                if corpus.load(path).case == saved.case:
                    where = str(path.absolute() if str(path).startswith("-") else path)
        except (OSError, UnreadableFile) as error:
            problems.append(f"could not save {finding.id}: {error}")
        names = [group.targets[-1] for group in finding.groups] or finding.targets[-1:]
        words = dict.fromkeys(part for name in names[:_MOST_TARGETS] for part in by_target[name])
        return replace(finding, replay=" ".join(["mcp-skew replay", shlex.quote(where), *words]))

    findings, flaky = tuple(map(one, report.findings)), tuple(map(one, report.flaky))
    return replace(report, findings=findings, flaky=flaky, problems=(*report.problems, *problems))


def _flags_for(arguments: argparse.Namespace, target: TargetReport) -> list[str]:
    """The flags that play a target as this run did. A secret is left to a variable that the user has to set."""
    origin, words = target.origin, target_flags(target.name, target.origin)
    if origin and origin.kind == "url":
        words += [f'--header {shlex.quote(name + ": ")}"${header_variable(name)}"' for name in origin.needs]
    elif origin:
        words += flags("--env", *origin.needs)
    if origin:
        words += [*flags("--allow-tool", *arguments.allow_tool), *flags("--rate", arguments.rate)]
    if arguments.latest_deps and (origin is None or origin.kind == "script"):
        words.append("--latest-deps")
    return words + flags("--timeout", arguments.timeout)
