"""One process for `fuzzing.py rate`, in the fuzzing environment: MODE RECORDING CPU_SECONDS. It prints its rate.

The mode `fuzz` records all that it does to the server's pipes. The others do just that again, and judge nothing.
"""

import os
import pickle
import sys
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

from mcp_skew.inprocess import fronts
from mcp_skew.inprocess.connect import InProcess
from mcp_skew.inprocess.literals import Literals
from mcp_skew.inprocess.loop import Loop
from mcp_skew.inprocess.pipes import TaskLink
from mcp_skew.inprocess.target import AtherisTarget, InProcessGround, instrumented, tune_collector
from mcp_skew.model.engine import Engine
from mcp_skew.runner.portable import received
from mcp_skew.search.fuzzing.explorer import Explorer
from mcp_skew.search.fuzzing.log import FuzzLog
from mcp_skew.search.fuzzing.peers import Peers
from mcp_skew.transport.connection import run_virtual

MODE, RECORDING, SECONDS = sys.argv[1], Path(sys.argv[2]), float(sys.argv[3])
SUBJECT, ORDER = received(sys.stdin.buffer.read())
# In the recording, where loading the corpus ends and the timing begins.
START = (0, "start", ())


def finish(executions: int, began: float) -> None:
    print(executions / (process_time() - began), flush=True)


def fuzz(connector: InProcess, literals: Literals, atheris: Any) -> None:
    assert connector.warm_up(ORDER.target) is None
    calls: list[tuple[int, str, tuple[Any, ...]]] = []

    def record(name: str) -> None:
        method = getattr(TaskLink, name)

        def recorded(link: TaskLink, *arguments: Any) -> Any:
            calls.append((id(link), name, () if name == "__init__" else arguments))
            return method(link, *arguments)

        setattr(TaskLink, name, recorded)

    for name in ("__init__", "send", "receive", "close"):
        record(name)

    class TimingLog(FuzzLog):
        executions, began = 0, 0.0

        def note(self, played: Any, engine: Engine, ground: Any) -> None:
            super().note(played, engine, ground)
            if engine is Engine.ATHERIS and not self.began:
                self.began = process_time()
                calls.append(START)
            elif self.began:
                self.executions += 1
                if process_time() - self.began > SECONDS:
                    finish(self.executions, self.began)
                    RECORDING.write_bytes(pickle.dumps((self.executions, calls)))
                    os._exit(0)

    explorer = Explorer(
        ORDER, InProcessGround(ORDER.target, connector, atheris, literals), TimingLog(ORDER), Peers(ORDER)
    )
    AtherisTarget(explorer, atheris).fuzz([sys.argv[0], "-seed=1", str(ORDER.lane.corpus)])


def bare(connector: InProcess, *unused: object) -> None:
    assert connector.warm_up(ORDER.target) is None
    executions, calls = pickle.loads(RECORDING.read_bytes())
    links: dict[int, TaskLink] = {}
    tune_collector()
    for key, name, arguments in calls:
        if name == "start":
            began = process_time()
        elif name == "__init__":
            links[key] = TaskLink(connector.loop, connector.fronts.serve_stdio)
        else:
            run_virtual(getattr(links[key], name)(*arguments))
    finish(executions, began)
    os._exit(0)


def bare_without_counters(role: Any, loaded: fronts.Fronts, loop: Loop) -> None:
    bare(InProcess(loaded, loop, role))


if __name__ == "__main__":
    variant = ORDER.target.variant
    if MODE in ("fuzz", "bare"):
        instrumented(SUBJECT, variant, fuzz if MODE == "fuzz" else bare)
    else:
        fronts.load(SUBJECT, variant.mode, partial(bare_without_counters, variant.role))
