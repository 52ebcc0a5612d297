"""Links and connectors on a virtual clock, which jumps to the next timer instead of waiting for it."""

import heapq
import traceback
from itertools import count

from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.trace import Ended
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport, Variant
from mcp_skew.protocol.actions import Output
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.targets import PreparedTarget
from mcp_skew.targets.launch import Command
from mcp_skew.transport.connect import Connector
from mcp_skew.transport.connection import Connection


class Clock:
    def __init__(self):
        self.now = 0.0
        self._timers, self._order = [], count()

    def later(self, seconds, action):
        heapq.heappush(self._timers, (self.now + seconds, next(self._order), action))

    def run(self, seconds, until):
        """Fire timers for this long, or until `until()` is true. Returns the seconds that passed."""
        began = self.now
        while not until():
            if not self._timers or self._timers[0][0] > began + seconds:
                self.now += seconds - (self.now - began)
                return seconds
            self.now, _, action = heapq.heappop(self._timers)
            action()
        return self.now - began


class VirtualLink:
    """A subclass gives `send`, and appends to `inputs` whatever its target says."""

    def __init__(self, clock=None):
        self.clock = clock or Clock()
        self.inputs = []
        self.ended = None

    async def receive(self, seconds):
        elapsed = self.clock.run(seconds, until=lambda: self.inputs)
        inputs, self.inputs = self.inputs, []
        return inputs, elapsed

    def exit(self, status, stderr=""):
        self.ended = Ended("exited", status, stderr)
        self.inputs.append(Output(b""))

    def run(self, action, *arguments):
        """Run the target's code, unless it has exited. An exception ends it, as it would a process."""
        try:
            if not self.ended:
                action(*arguments)
        except Exception:
            self.exit(1, traceback.format_exc())

    async def ending(self, seen):
        return self.ended or seen

    async def close(self):
        pass


class VirtualConnector(Connector):
    def __init__(self, connect):
        """`connect(setup, known)` gives a player and its link."""
        self._connect = connect
        self.opened = []

    async def open(self, setup, known, *, cold, alone):
        self.opened.append(Connection(*self._connect(setup, known)))
        return self.opened[-1]


def virtual_runner(
    connect,
    role=Role.SERVER,
    transport=Transport.STDIO,
    timeout=2.0,
    *,
    mode=DEFAULT_MODE,
    name="model",
    **fields,
):
    """A runner whose coroutines `run_virtual` can run. `fields` are those of its target."""
    prepared = PreparedTarget(name, {(role, transport, mode): Command(())})
    target = ProbedTarget(Variant(name, role, transport, mode), prepared, VENDORED, timeout, **fields)
    connector = VirtualConnector(connect)
    connector.outlives_connections = role is Role.SERVER and transport is not Transport.STDIO
    return CaseRunner(target, connector)
