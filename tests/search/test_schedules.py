"""The event loop on virtual time, and what a schedule can do to it."""

import asyncio
import selectors
import signal
import socket
from contextlib import closing
from itertools import permutations
from random import Random

import pytest

from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.generate import schedules
from mcp_skew.inprocess.loop import Loop
from mcp_skew.inprocess.schedule import Schedule
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.triage.timing import timings

DRAWN = [schedules.mutated(b"", Random(seed)) for seed in range(200)]


@pytest.fixture(autouse=True)
def _handler():
    before = signal.getsignal(signal.SIGVTALRM)
    yield
    signal.signal(signal.SIGVTALRM, before)


def order_under(schedule, *workers):
    """Each worker is called with a function that notes a word."""
    loop, said = Loop(), []
    loop.schedule = Schedule(schedule) if schedule else None
    tasks = [loop.create_task(work(said.append)) for work in workers]
    assert loop.step(lambda: all(task.done() for task in tasks), 60)
    loop.close()
    return "".join(said)


def says(word, rounds=1, seconds=0):
    async def work(note):
        for _ in range(rounds):
            await asyncio.sleep(seconds)
        note(word)

    return work


def test_with_no_schedule_or_zeros_tasks_run_as_asyncio_would():
    assert {order_under(one, *map(says, "abc")) for one in (b"", bytes(1), bytes(5))} == {"abc"}


def test_schedules_reach_other_orders_and_each_always_gives_the_same():
    orders = [order_under(one, *map(says, "abc")) for one in DRAWN]
    assert {"abc"} < {*orders} <= {*map("".join, permutations("abc"))}
    assert {order[0] for order in orders} == {*"abc"}
    assert orders == [order_under(one, *map(says, "abc")) for one in DRAWN]


def test_a_schedule_lets_a_near_timer_overtake_a_busy_task_but_never_a_far_one():
    def orders(seconds):
        return {order_under(one, says("t", seconds=seconds), says("b", rounds=20)) for one in DRAWN}

    assert (orders(0.01), orders(1)) == ({"tb", "bt"}, {"bt"})


def test_plain_callbacks_keep_the_order_that_asyncio_promises():
    async def calls_soon(note):
        for word in "123":
            asyncio.get_running_loop().call_soon(note, word)
        await asyncio.sleep(0.01)

    orders = {order_under(one, calls_soon, says("a"), says("b")) for one in DRAWN}
    assert {order.strip("ab").replace("a", "").replace("b", "") for order in orders} == {"123"}


def test_the_meaning_of_a_stored_schedule_is_frozen():
    schedule = Schedule(bytes([0, 31, 0b0010_0001, 0b0100_0000, 0b1110_0010]))
    assert [schedule.delay() for _ in range(6)] == [0, 31, 1, 0, 2, 0]
    assert [schedule.first_of(3) for _ in range(6)] == [0, 0, 1, 2, 0, 0]
    assert [schedule.skips_to_timer(0.1) for _ in range(6)] == [False, False, False, False, True, False]


def test_a_schedule_is_stored_with_its_case():
    case = Case("2025-11-25", (Send(b"a"),), schedule=bytes([0, 200]))
    stored = SavedCase(case).to_json()
    assert (stored["schedule"], SavedCase.from_json(stored).case) == ([0, 200], case)
    assert "schedule" not in SavedCase(Case("2025-11-25", (Send(b"a"),))).to_json()


def test_a_race_is_tried_on_the_wire_as_it_is_in_one_write_and_a_moment_apart():
    first, second = Send.json({"id": 1, "method": "ping"}, wait=False), Send.json({"method": "a"})
    tried = [case.steps for case in timings(Case("2025-11-25", (first, second)))]
    assert tried[:2] == [(first, second), (Send(first.data + b"\n" + second.data),)]
    assert [steps[1].ms for steps in tried[2:5]] == [1, 2, 5]


def test_time_that_keeps_pace_with_a_thread_does_not_put_the_clocks_ahead(monkeypatch):
    monkeypatch.setattr(selectors.PollSelector, "select", lambda *_: [])
    with closing(Loop()) as loop:
        loop.wait_for_thread(finished := loop.create_future())
        loop.call_later(1, finished.cancel)
        task = loop.create_task(asyncio.sleep(5))
        assert loop.step(task.done, 60)
    assert (loop.time(), loop.ahead) == pytest.approx((5, 4))


def test_an_open_socket_does_not_make_each_tick_of_a_timer_wait(monkeypatch):
    waits = []
    monkeypatch.setattr(selectors.PollSelector, "select", lambda _, seconds: waits.append(seconds))
    ours, theirs = socket.socketpair()
    with closing(Loop()) as loop, ours, theirs:
        loop.add_reader(ours, print)
        task = loop.create_task(says("a", rounds=100, seconds=0.05)(len))
        assert loop.step(task.done, 60)
    assert loop.time() == pytest.approx(5) and 0 < sum(waits) < 0.25
