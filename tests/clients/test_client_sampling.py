"""Which of a client's scenes a gate leaves out."""

from harness.test_sampling import NEWER, OLDER, played
from hypothesis_mcp.case import HangUp
from hypothesis_mcp.generate.client_steps import call, case, connect
from hypothesis_mcp.generate.clients import sweep_clients
from hypothesis_mcp.spec.revisions import V2026_07_28
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.search.client_sampling import ABOVE_TRANSPORTS, OF_A_REVISION


def test_a_gate_plays_a_scene_once_in_an_era_on_each_transport_that_matters():
    def scenes(revision):
        yield case(revision, "an exit", call("tools/call"), HangUp())
        yield case(revision, "cursors", call("tools/list", cursor="a"))
        yield case(revision, "a cache", connect(cache="default"), call("tools/list"))
        yield case(revision, "a client with a name", connect(headers={"a": "b"}), call("tools/list"))
        yield case(revision, "later members", call("tools/list"))
        yield case(revision, "cursors", call("tools/list", cursor=revision[-2:]))

    assert played(scenes) == {
        ("stdio", NEWER): {0, 1, 2, 3, 4, 5},
        ("stdio", OLDER): {4, 5},
        ("http", NEWER): {0, 3},
        ("sse", NEWER): {0, 3},
    }


def test_the_labels_that_sampling_names_are_those_of_scenes():
    labels = {one.label for revision in (NEWER, V2026_07_28) for one in sweep_clients(revision, VENDORED)}
    assert labels >= ABOVE_TRANSPORTS | OF_A_REVISION
