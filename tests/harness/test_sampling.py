"""Which cases a gate leaves out, and which faults it need not triage."""

from dataclasses import replace

import pytest

from harness.virtual_runs import named
from hypothesis_mcp.case import Case, Send, messages
from hypothesis_mcp.generate.client_steps import call, case, reply
from mcp_skew.model.finding import Failure
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.variant import Transport
from mcp_skew.oracle.compare import Relation
from mcp_skew.search.batches import Batch
from mcp_skew.search.lanes import lanes_for
from mcp_skew.search.sampling import ONE_IN, sampled
from mcp_skew.triage.contrast import Pair
from mcp_skew.triage.shared import shared_faults
from mcp_skew.triage.suspects import Example, Suspect, Suspects

OLDER, NEWER = "2025-06-18", "2025-11-25"


def over(transport, name, speaks=(OLDER, NEWER)):
    target = named(name, speaks)
    return replace(target, variant=replace(target.variant, transport=transport))


def calling(revision, text, name="echo"):
    params = {"name": name, "arguments": {"text": text}}
    return messages.single(revision, messages.request(revision, "tools/call", params))


def played(cases_of, targets=None, seed=1):
    """For the new target, the indexes that it plays on each transport and revision."""
    targets = targets or [over(transport, name) for transport in Transport for name in ("old", "new")]
    batches = [Batch(r, number=n, cases=(*cases_of(r),)) for n, r in enumerate((OLDER, NEWER))]
    found = {}
    for target in (one for one in targets if one.variant.target == "new"):
        for lane in lanes_for(target, sampled(batches, targets, seed)):
            own = found.setdefault((target.variant.transport.value, lane.revision), set())
            own.update(entry.place[1] for entry in lane.entries)
    return found


def test_each_input_is_played_once_and_elsewhere_only_the_first_of_a_kind():
    found = played(lambda revision: [calling(revision, text) for text in "abc"])
    assert found.pop(("stdio", NEWER)) == {0, 1, 2}
    assert [*found.values()] == [{0}] * 5


@pytest.mark.parametrize(
    "other",
    [
        lambda revision: calling(revision, "b", name="nap"),
        lambda revision: calling(revision, "\u2028"),
        lambda revision: calling(revision, "a" * 1000),
        lambda revision: Case(revision, calling(revision, "b").steps * 2),
        lambda revision: Case(revision, (Send(b"{"),)),
    ],
)
def test_another_tool_character_or_size_a_conversation_and_junk_are_played_over_http(other):
    assert played(lambda revision: [calling(revision, "a"), other(revision)])["http", NEWER] == {0, 1}


def test_seeds_in_a_row_play_every_case_everywhere():
    def cases(revision):
        return [calling(revision, letter) for letter in "abcdefghijklmnopqrstuvwxyz"]

    by_seed = [played(cases, seed=seed)["http", OLDER] for seed in range(ONE_IN)]
    assert (set().union(*by_seed), max(map(len, by_seed))) == ({*range(26)}, 4)


def test_a_revision_that_only_one_target_speaks_takes_no_case_from_one_that_both_do():
    targets = [over(Transport.STDIO, "old", [OLDER]), over(Transport.STDIO, "new")]
    found = played(lambda revision: [calling(revision, text) for text in "abc"], targets)
    assert [*found.values()] == [{0, 1, 2}] * 2


def test_a_client_reads_each_value_once():
    def cases(revision):
        blocks = [{"type": "text", "text": text} for text in ("a", "b", "a")]
        results = ({"content": [one], "isError": False} for one in blocks)
        return [case(revision, "results of tools/call", call("tools/call"), reply(one)) for one in results]

    assert played(cases)["stdio", NEWER] == {0, 1}


def suspect(count=1, verdict=Verdict.VIOLATION, traits=(), is_absence=False):
    failure = Failure(Cause("a-rule", verdict, "", frozenset(traits)), "ping", "", "", "", "")
    return Suspect([Example(replace(failure, is_absence=is_absence), calling(OLDER, "a"))], count=count)


@pytest.mark.parametrize(
    ("old", "new", "is_shared"),
    [
        (suspect(), suspect(count=2), True),
        (suspect(is_absence=True), suspect(is_absence=True), True),
        (suspect(is_absence=True), suspect(is_absence=True, count=2), False),
        (suspect(verdict=Verdict.CRASH), suspect(verdict=Verdict.CRASH), False),
        (suspect(traits="ab"), suspect(traits="ab"), False),
        (suspect(traits="a"), suspect(traits="b"), False),
    ],
)
def test_a_fault_of_both_targets_needs_no_triage_if_its_id_and_its_truth_are_settled(old, new, is_shared):
    suspects = Suspects({("old", old.cause): old, ("new", new.cause): new})
    found = dict(shared_faults(suspects, [Pair("old", "new", Relation.VERSIONS, Transport.STDIO)]))
    assert [name for name, _ in found] == ["old", "new"] * is_shared


def test_a_run_gives_each_target_every_case_once_and_each_call_again_with_structured_output():
    revisions = ("2024-11-05", "2025-03-26", OLDER, NEWER)
    targets = [over(Transport.STDIO, "all", revisions), over(Transport.STDIO, "late", revisions[1:])]

    def cases(revision):
        prompts = (
            messages.request(revision, "prompts/get", {"name": "a", "arguments": {"a": t}}) for t in "ab"
        )
        return (
            *(calling(revision, text) for text in "ab"),
            *(messages.single(revision, one) for one in prompts),
        )

    batches = [Batch(revision, number=n, cases=cases(revision)) for n, revision in enumerate(revisions)]
    left_out = [{index for _, index in one.left_out} for one in sampled(batches, targets, 1, is_gate=False)]
    assert left_out == [set(), set(), {3}, {1, 3}]
