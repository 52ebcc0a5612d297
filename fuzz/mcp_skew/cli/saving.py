"""Save a run's findings as cases, and give each the command that replays it."""

import argparse
import shlex
from dataclasses import replace

from mcp_skew.cli import targeting
from mcp_skew.model.finding import Finding
from mcp_skew.model.report import Report
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.store import corpus
from mcp_skew.textfiles import UnreadableFile

_MOST_TARGETS = 3


def saved(report: Report, arguments: argparse.Namespace) -> Report:
    """Every finding also goes to the cache, so that its id can be replayed without --save."""
    problems = []
    flags = {target.name: targeting.flags_for(arguments, target) for target in report.targets}

    def one(finding: Finding) -> Finding:
        record, where = SavedCase.of(finding), finding.id
        try:
            corpus.save(record, corpus.recent(), keep=False)
            if arguments.save and finding.standing == "confirmed":
                path = corpus.save(record, arguments.save)
                # An earlier case for the same cause stays, and may not suit these targets.
                where = (
                    str(path.absolute() if str(path).startswith("-") else path)
                    if corpus.load(path).case == record.case
                    else where
                )
        except (OSError, UnreadableFile) as error:
            problems.append(f"could not save {finding.id}: {error}")
        names = [group.targets[-1] for group in finding.groups] or finding.targets[-1:]
        words = dict.fromkeys(part for name in names[:_MOST_TARGETS] for part in flags[name])
        return replace(finding, replay=" ".join(["mcp-skew replay", shlex.quote(where), *words]))

    findings, flaky = tuple(map(one, report.findings)), tuple(map(one, report.flaky))
    return replace(report, findings=findings, flaky=flaky, problems=(*report.problems, *problems))
