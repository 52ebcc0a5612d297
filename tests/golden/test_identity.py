"""Ids are made of frozen tokens, and of nothing that may be reworded."""

from dataclasses import replace

from golden.test_snapshots import matches
from golden.test_traces import RECORDINGS, judged
from hypothesis_mcp.jsontext import ABSENT
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.finding import Failure
from mcp_skew.model.identity import Cause, Token, Verdict
from mcp_skew.model.trace import Setup, Trace
from mcp_skew.oracle import compare
from mcp_skew.oracle.registry import show, view_of

KINDS = sorted(Token.__subclasses__(), key=lambda kind: kind.__name__)
TOKENS = [token for kind in KINDS for token in kind]


def failures():
    """Those of each recorded trace, and its differences from a target that gives no reply."""
    for _, one in RECORDINGS:
        yield from judged(one).failures
        if outcome := compare.outcome(view_of(Trace(Setup.of(one.case), one.events), one.profile, VENDORED)):
            connection, *turns = outcome.turns
            silent = (replace(turn, kind=compare.OutcomeKind.NO_REPLY, code=None, parts=()) for turn in turns)
            found = compare.compared([outcome], [replace(outcome, turns=(connection, *silent))]).differences
            for own in found:
                yield Failure(Cause(compare.RULE, Verdict.CHANGE, own.key), None, own.title, "", "", "")


def test_tokens_are_frozen():
    """A new token adds a line. Changing the text after a `=` changes ids in users' baselines."""
    matches("tokens.txt", "".join(f"{type(one).__name__}.{one.name} = {one.value}\n" for one in TOKENS))


def test_no_two_tokens_of_a_kind_are_the_same():
    assert all(len(kind.__members__) == len(kind) for kind in KINDS)


def test_rewording_every_label_changes_summaries_and_no_id(monkeypatch):
    before = list(failures())
    for number, token in enumerate(TOKENS):
        monkeypatch.setattr(token, "label", f"reworded {number}")
    after = list(failures())
    assert [(one.cause.id, one.is_absence) for one in after] == [(x.cause.id, x.is_absence) for x in before]
    reworded = {one.cause.rule for one in after if "reworded" in one.summary}
    assert reworded >= {
        "server-survives",
        "envelope-valid",
        "http-origin",
        "client-message-valid",
        compare.RULE,
    }


def test_values_that_go_into_keys_keep_their_spelling():
    assert [show(value) for value in (-32602, "é", ABSENT)] == ["-32602", '"é"', "nothing"]
    assert show("a" * 400) == '"' + "a" * 299 + "... (402 bytes)"
