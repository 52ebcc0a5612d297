"""The model as a stdio target of the harness: a real process, or in memory on a virtual clock."""

import sys
from functools import partial
from pathlib import Path

from mcp_skew.protocol.actions import CloseInput, Output
from mcp_skew.protocol.stdio_player import StdioPlayer
from mcp_skew.runner.probe import probe
from mcp_skew.targets import command
from mcp_skew.transport.connection import run_virtual
from model.stdio import Server
from model.virtual import VirtualLink, virtual_runner

HERE = Path(__file__).parent


def prepared(fault="", variant="dual-era"):
    """The model as a real process."""
    env = (("MODEL_FAULT", fault), ("MODEL_VARIANT", variant), ("PYTHONPATH", str(HERE.parent)))
    return command(f"{variant} {fault}".strip(), [sys.executable, str(HERE / "stdio.py")], env, fork=True)


class ModelLink(VirtualLink):
    def __init__(self, fault="", variant="dual-era"):
        super().__init__()
        self.server = Server(fault, variant, self.output, self._later)

    def output(self, data):
        self.inputs.append(Output(data))

    def processor_seconds(self):
        return self.server.connection.processor_seconds

    def _later(self, seconds, action):
        self.clock.later(seconds, partial(self.run, action))

    async def send(self, action):
        if isinstance(action, CloseInput):
            self.run(self._end_input)
        else:
            self.run(self.server.feed, action.data)

    def _end_input(self):
        self.server.connection.close()
        self._later(self.server.connection.exit_delay, partial(self.exit, 0))


def runner_over(new_link, **options):
    """A runner that has not probed its target. Each of its connections gets a `new_link()`."""
    return virtual_runner(
        lambda setup, known: (StdioPlayer(setup, known.barrier, started=True), new_link()), **options
    )


def probed(fault="", variant="dual-era", timeout=2.0, *, generating=True):
    """A runner on the model in memory, whose `target` has been probed. It holds nothing that needs closing."""
    runner = runner_over(partial(ModelLink, fault, variant), timeout=timeout)
    run_virtual(probe(runner, generating=generating))
    return runner
