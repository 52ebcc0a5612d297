"""Play cases in process, on virtual time and under their schedules, so that a race goes the same way each time."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from multiprocessing.connection import Connection

import anyio.to_thread

from hypothesis_mcp.case import Case
from mcp_skew.model.trace import Setup, Trace
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.portable import portable, received, without_launches
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.process import ColdProcess
from mcp_skew.targets.python.fuzzing import for_fuzzing

_PROGRAM = "mcp_skew.inprocess.replayer"


class ScheduledRunner:
    def __init__(self, target: ProbedTarget, replayer: Connection) -> None:
        self._target, self._replayer = target, replayer

    async def play(self, case: Case) -> CaseResult:
        """The trace is empty if the case ended the whole process. Raises TargetError if nothing can be played."""
        trace = await anyio.to_thread.run_sync(self._play, case, abandon_on_cancel=True)
        return CaseResult(case, trace or Trace(Setup.of(case)), self._target)

    def _play(self, case: Case) -> Trace | None:
        try:
            self._replayer.send_bytes(portable(case))
            if self._replayer.poll(self._target.start_timeout + (self._target.call_timeout or 0)):
                trace: Trace | None = received(self._replayer.recv_bytes())
                return trace
        except (EOFError, OSError):
            pass
        raise TargetError(f"{self._target.name} did not run in process")


@asynccontextmanager
async def scheduled_runner(target: ProbedTarget) -> AsyncIterator[ScheduledRunner]:
    """Raises TargetError for a target that cannot run in process."""
    host = await anyio.to_thread.run_sync(for_fuzzing, target.prepared, target.variant.role)
    ours, theirs = socket.socketpair()
    with closing(Connection(ours.detach())) as replayer:
        with theirs:
            command = host.command(_PROGRAM)
            process = ColdProcess(
                replace(command, argv=(*command.argv, str(theirs.fileno()))), [theirs.fileno()]
            )
        try:
            process.close_stdin()
            await anyio.to_thread.run_sync(
                replayer.send_bytes, portable((host.subject, without_launches(target)))
            )
            yield ScheduledRunner(target, replayer)
        finally:
            process.kill()
