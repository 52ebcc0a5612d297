"""Play cases under their schedules for `runner/scheduled.py`, each in a fork of a process with the target loaded."""

import gc
import os
import sys
from functools import partial
from multiprocessing.connection import Connection

from hypothesis_mcp.case import Case
from mcp_skew.inprocess import fronts
from mcp_skew.inprocess.connect import InProcess
from mcp_skew.inprocess.loop import Loop
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.portable import portable, received
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.transport.connection import run_virtual


def _serve(harness: Connection, target: ProbedTarget, loaded: fronts.Fronts, loop: Loop) -> None:
    runner = CaseRunner(target, connector := InProcess(loaded, loop, target.variant.role))

    def warm_up() -> None:
        if connector.warm_up(target):
            os._exit(1)
        runner.close()

    # A user's server may start threads as it begins to serve, and a fork would not have them.
    if not (is_users := target.prepared.is_user_server):
        warm_up()
    gc.freeze()
    while True:
        case = received(harness.recv_bytes())
        assert isinstance(case, Case)
        if (child := os.fork()) == 0:
            try:
                if is_users:
                    warm_up()
                harness.send_bytes(portable(run_virtual(runner.play_alone(case, timeout_fraction=1)).trace))
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1]:
            harness.send_bytes(portable(None))


def main() -> None:
    harness = Connection(int(sys.argv[1]))
    for output in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), output)
    subject, target = received(harness.recv_bytes())
    fronts.load(subject, target.variant.mode, partial(_serve, harness, target))


if __name__ == "__main__":
    main()
