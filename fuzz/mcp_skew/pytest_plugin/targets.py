"""The targets of a pytest session, each started when a test first needs it."""

import argparse
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pytest

from mcp_skew.cli import options, targeting
from mcp_skew.cli.common import UsageError
from mcp_skew.execution.workers import runner_for
from mcp_skew.model.report import Plan
from mcp_skew.pytest_plugin.options import Chosen
from mcp_skew.report.redact import Redactor
from mcp_skew.report.text import inert
from mcp_skew.runner.case_runner import ProbedTarget
from mcp_skew.search.startup import StartResult, start_target
from mcp_skew.targets import PreparedTarget, Script, TargetError
from mcp_skew.textfiles import UnreadableFile

# How a target says that it lacks one half of an SDK, which is no failure to start.
_OTHER_ROLE = "test it with --role"


class PytestTarget:
    def __init__(self, plan: Plan, redactor: Redactor, folder: Path) -> None:
        (target,) = plan.targets
        self.redactor = redactor
        self.name = self.safe(target.name if isinstance(target, PreparedTarget) else target.text)
        self._plan, self._folder = plan, folder
        self._has_one_transport = isinstance(target, PreparedTarget | Script)
        self._entrants: dict[tuple[str, bool, str], StartResult] = {}
        self._diagnosed = False

    def __repr__(self) -> str:
        return f"<target {self.name}>"

    def safe(self, text: str) -> str:
        return inert(self.redactor.text(text), keep="\n")

    def subject(self, transport: str, *, generating: bool, role: str = "server") -> ProbedTarget:
        """Over `transport` where there is a choice. Of tests on a target that does not start, one fails."""
        if role == "client" and self._has_one_transport:
            pytest.skip("the case is for a client")
        key = ("stdio" if self._has_one_transport else transport, generating, role)
        if key not in self._entrants:
            self._entrants[key] = self._enter(*key)
        started = self._entrants[key]
        if started.cause is not None:
            if _OTHER_ROLE in started.cause:
                pytest.skip(self.safe(started.cause))
            if self._diagnosed:
                pytest.skip(f"{self.name} did not start")
            self._diagnosed = True
            pytest.fail(self.safe(f"{self.name} did not start: {started.cause}"), pytrace=False)
        if not started.subjects:
            pytest.skip(f"it is not reached over {transport}")
        return started.subjects[0]

    def _enter(self, transport: str, generating: bool, role: str) -> StartResult:
        with chdir(self._folder):
            started = start_target(
                replace(self._plan, transports=(transport,), generating=generating, role=role)
            )
        if not started.subjects or started.subjects[0].prepared.cwd:
            return started
        # A test may change folder, and a server is started again and again.
        (subject,) = started.subjects
        runner_for(subject).close()
        anchored = replace(subject, prepared=replace(subject.prepared, cwd=self._folder))
        return replace(started, subjects=(anchored,))

    def close(self) -> None:
        for started in self._entrants.values():
            for subject in started.subjects:
                runner_for(subject).close()


def pytest_targets(chosen: Chosen) -> list[PytestTarget]:
    parser = argparse.ArgumentParser(exit_on_error=False)
    options.declare(parser, options.TARGETING)
    parser.set_defaults(**options.defaults(options.TARGETING))
    try:
        with chdir(chosen.folder):
            targets = targeting.interpret(parser.parse_args(chosen.flags), chosen.sdks)
    except (argparse.ArgumentError, UsageError, TargetError, UnreadableFile) as error:
        raise pytest.UsageError("mcp-skew: " + inert(str(error), keep="\n")) from None
    redactor = Redactor(targets.secrets)
    return [
        PytestTarget(replace(targets.plan(), targets=(one,)), redactor, chosen.folder)
        for one in targets.targets
    ]
