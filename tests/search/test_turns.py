"""When a lane's process is ended."""

import sys
from itertools import count

import pytest

from mcp_skew.model.engine import CHOOSABLE
from mcp_skew.search.fuzzing import processes
from mcp_skew.search.fuzzing.orders import Order
from mcp_skew.search.fuzzing.tracks import Track
from mcp_skew.search.fuzzing.turns import Turn, supervise
from mcp_skew.store.fuzz_state import Lane
from mcp_skew.targets.launch import Command
from mcp_skew.targets.python.fuzzing import Host, Subject
from model.target import probed

# It stands in for a fuzzer, and is blocked on its first input, using no CPU.
BLOCKED = """
import sys, time
from mcp_skew.model.engine import Engine
from mcp_skew.runner.portable import received
from mcp_skew.search.fuzzing.log import FuzzLog
log = FuzzLog(received(sys.stdin.buffer.read())[1])
log.begin(b"blocking", Engine.STATEFUL)
log.start()
time.sleep(60)
"""


@pytest.mark.live
def test_an_input_that_blocks_is_kept_though_the_time_is_up_before_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_SLOW_SECONDS", 0)
    monkeypatch.setattr(processes, "_HANG_SECONDS", 2)
    host = Host(Command((sys.executable, "-c", BLOCKED)), Subject("", ()))
    track = Track(Order(probed(generating=False).target, Lane(tmp_path).made(), frozenset(CHOOSABLE)), host)
    supervise([Turn(track, 0.1)], 1, count(), bool, lambda _: None)
    assert track.lane.killers() == {b"blocking"}
