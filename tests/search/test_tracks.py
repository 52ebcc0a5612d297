"""Which lanes a job has, and how each is run."""

from dataclasses import replace

from mcp_skew.model.engine import CHOOSABLE
from mcp_skew.model.report import Origin
from mcp_skew.model.variant import DEFAULT_MODE, Role
from mcp_skew.search.fuzzing import tracks
from mcp_skew.search.fuzzing.orders import NoSecrets
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import StartResult
from mcp_skew.store.fuzz_state import State
from model.target import probed

HOST = object()


def started(name, **fields):
    target = probed(generating=False).target
    variant, prepared = replace(target.variant, target=name), replace(target.prepared, **fields)
    return StartResult(name, (replace(target, variant=variant, prepared=prepared),))


def groups_of(starts, monkeypatch):
    monkeypatch.setattr(tracks, "start_targets", lambda *_: starts)
    plan = Plan(tuple(one.variants[0].prepared for one in starts))
    return tracks.start_groups(plan, [Role.SERVER], [DEFAULT_MODE], Builders())


class Builders:
    """Workers that give every target a host."""

    stopped = False

    def each(self, work, jobs, stage):
        return [(job, HOST) for job in jobs]


def test_a_users_server_shares_no_input_with_a_reference(monkeypatch):
    starts = [started("old"), started("mine", origin=Origin("cmd", "a")), started("new")]
    groups = groups_of(starts, monkeypatch)
    assert [[one.name for one in group.starts] for group in groups] == [["old", "new"], ["mine"]]


def test_a_target_with_a_rate_is_fuzzed_through_real_processes(monkeypatch, tmp_path):
    monkeypatch.setattr(tracks, "can_run_in_process", lambda _: True)
    state = State(tmp_path)
    state.open()
    groups = groups_of([started("free"), started("slow", rate=5.0)], monkeypatch)
    free, slow = tracks.add_tracks(groups, state, frozenset(CHOOSABLE), NoSecrets(), Builders())
    assert (free.host, free.note, slow.host) == (HOST, "", None)
    assert "--rate" in slow.note
