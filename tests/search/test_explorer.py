"""The loop that is guided by outcomes, and so the explorer, on the model in memory."""

import json
import os
import tempfile
from dataclasses import replace

import pytest

from hypothesis_mcp.case import Case, Send, messages
from hypothesis_mcp.case.messages import request
from hypothesis_mcp.jsontext import get
from mcp_skew.cli.fuzz import _state_in
from mcp_skew.model.engine import Engine
from mcp_skew.model.report import Origin
from mcp_skew.search.fuzzing.explorer import Explorer
from mcp_skew.search.fuzzing.killers import Killers, plain_calls
from mcp_skew.search.fuzzing.log import FuzzLog
from mcp_skew.search.fuzzing.orders import NoSecrets, Order
from mcp_skew.search.fuzzing.peers import Peers
from mcp_skew.search.fuzzing.real import OutcomeLoop, RealGround, Stopped, Waiter
from mcp_skew.store.fuzz_journal import Journal
from mcp_skew.store.fuzz_state import Lane, engine_of
from model.faults import FAULTS
from model.protocol import notification
from model.target import probed
from search.models import wait


def lane_in(folder):
    return Lane(folder / "stdio").made()


def fuzz(runner, lane, engines, steps, peers=(), ground=RealGround, **fields):
    order = Order(runner.target, lane, frozenset(engines), peers, seed=1, **fields)
    log, known = FuzzLog(order), Peers(order)
    loop = OutcomeLoop(Explorer(order, ground(runner, wait, 1), log, known), lane, known.known_outcomes)
    for _ in range(steps):
        loop.step()
    log.write_counts()
    (counts,) = lane.path.glob(".tally-*")
    return json.loads(counts.read_text())


def test_an_input_is_kept_only_for_an_outcome_that_is_new(tmp_path):
    counts = fuzz(probed(), lane := lane_in(tmp_path), [Engine.OUTCOMES], 600)
    entries, seen = list(Journal(lane).read_new()), set()
    for entry in entries:
        assert not {*entry.fine} <= seen
        seen |= {*entry.fine}
    assert 20 < len(entries) < counts["executions"]["outcomes"] / 2
    assert counts["errors"] == []


@pytest.mark.parametrize("engine", [Engine.SWEEP, Engine.HYPOTHESIS, Engine.STATEFUL, Engine.OUTCOMES])
def test_a_lead_names_the_engine_that_first_saw_it(tmp_path, monkeypatch, engine):
    monkeypatch.setitem(
        FAULTS, "logs_nothing", lambda _, answers: [notification("notifications/message"), *answers]
    )
    fuzz(
        probed("logs_nothing"), lane := lane_in(tmp_path), [engine], 10 if engine is Engine.STATEFUL else 100
    )
    assert {lead.first.engine for lead in lane.readable_leads()} == {engine}


def test_a_lane_goes_on_with_its_sweep_where_it_stopped(tmp_path):
    fuzz(probed(), lane := lane_in(tmp_path), [Engine.SWEEP], 30)
    first = lane.swept()
    fuzz(probed(), lane, [Engine.SWEEP], 30)
    assert 30 <= first <= lane.swept() - 30


def test_what_one_version_keeps_is_played_on_the_other_and_a_new_pair_is_kept(tmp_path):
    old, new = lane_in(tmp_path / "old"), lane_in(tmp_path / "new")
    fuzz(probed(), old, [Engine.SWEEP], 400, (new,))
    kept = {entry.input for entry in Journal(old).read_new()}
    fuzz(probed("miscodes_unknown_methods"), new, [], len(kept) + 1, (old,))
    loans = [entry for entry in Journal(new).read_new() if entry.peer]
    assert {entry.input for entry in loans} == kept
    differing = [entry for entry in loans if not entry.agrees]
    assert 0 < len(differing) < len(loans) / 2
    assert all(new.has_input(entry.input) for entry in differing[:1])
    assert {entry.engine for entry in loans} == {Engine.SWEEP}


def test_two_equal_versions_agree_on_every_loan(tmp_path):
    old, new = lane_in(tmp_path / "old"), lane_in(tmp_path / "new")
    fuzz(probed(), old, [Engine.SWEEP], 200, (new,))
    fuzz(probed(), new, [], 200, (old,))
    assert {entry.agrees for entry in Journal(new).read_new() if entry.peer} == {True}


def test_an_error_of_the_harness_is_written_down_and_the_lane_goes_on(tmp_path):
    class Failing(RealGround):
        def play(self, case):
            if get(case.sends[0].message, "method") == "tools/list":
                raise ZeroDivisionError("planted")
            return super().play(case)

    counts = fuzz(probed(), lane := lane_in(tmp_path), [Engine.SWEEP], 300, ground=Failing)
    ((error,), (file,)) = counts["errors"], (lane.path / "errors").iterdir()
    assert "ZeroDivisionError: planted" in error
    assert "tools/list" in file.read_text()
    assert 200 < counts["executions"]["sweep"] < 300


@pytest.mark.parametrize("has_error", [True, False])
def test_a_temporary_state_outlives_the_job_only_for_the_file_of_an_error(tmp_path, monkeypatch, has_error):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with _state_in(None) as state:
        lane = state.lane("model", probed().target.variant)
        written = [lane.write_error("here", "a traceback", b"")] if has_error else []
    assert list(tmp_path.rglob("*.txt")) == written
    assert state.path.exists() == has_error


def test_no_work_is_begun_beside_the_work_that_a_stop_has_left_running():
    begun = []

    class Portal:
        def call(self, work):
            begun.append(work)
            if work == "a step":
                raise Stopped

    waiter = Waiter(Portal())
    waiter("an opening")
    for work in ("a step", "the clean-up"):
        with pytest.raises(Stopped):
            waiter(work)
    assert begun == ["an opening", "a step"]


def test_only_an_input_with_all_of_a_killers_unproven_values_is_taken_for_its_copy():
    def call(name, **arguments):
        message = request("2025-11-25", "tools/call", {"name": name, "arguments": arguments})
        return Case("2025-11-25", (Send.json(message),))

    killers = Killers([call("a", size=9, note="x")], survivors=[call("a", size=1, note="x")])
    near, others = call("a", size=9, note="y"), (call("a", size=8, note="x"), call("b", size=9, note="x"))
    assert [killers.include_one_like(one) for one in (near, *others)] == [True, False, False]


@pytest.mark.parametrize("engine", [Engine.SWEEP, Engine.STATEFUL])
def test_no_engine_plays_or_stores_an_input_that_holds_a_secret(tmp_path, engine):
    class Hiding(NoSecrets):
        def text(self, text):
            return text.replace("model://", "***")

    runner = probed()
    runner.target = replace(
        runner.target, prepared=replace(runner.target.prepared, origin=Origin("cmd", "a"))
    )
    counts = fuzz(runner, lane_in(tmp_path), [engine], 300 if engine is Engine.SWEEP else 10, hiding=Hiding())
    assert any("secret" in reason for _, reason, _ in counts["skips"])
    assert not any(b"model://" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_mutation_that_is_withheld_from_a_users_server_is_counted(tmp_path):
    runner = probed()
    runner.target = replace(
        runner.target, prepared=replace(runner.target.prepared, origin=Origin("cmd", "a"))
    )
    counts = fuzz(runner, lane_in(tmp_path), [Engine.OUTCOMES], 100, tools_with_effects=frozenset(["echo"]))
    assert any("have an effect" in reason for _, reason, _ in counts["skips"])


def test_the_input_on_which_a_process_died_is_kept_with_its_engine(tmp_path):
    fuzz(probed(), lane := lane_in(tmp_path), [Engine.HYPOTHESIS], 5)
    lane.write_last_input(os.getpid())
    (killer,) = lane.leads.glob("exit-*")
    assert engine_of(killer) is Engine.HYPOTHESIS
    assert json.loads(killer.read_bytes())["steps"]


def test_a_killers_call_is_also_tried_with_nothing_odd_around_it():
    call = {"name": "count", "arguments": {"what": "spin"}}
    odd = messages.request("2026-07-28", "tools/call", call | {"extra": 1e308}, 2**60) | {"extra": 1}
    killer = Case("2026-07-28", (Send(b"{", wait=False), Send.json(odd)), schedule=b"a")
    plain = messages.single("2026-07-28", messages.request("2026-07-28", "tools/call", call))
    assert [*plain_calls(killer)] == [plain]
