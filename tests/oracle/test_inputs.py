import pytest

from hypothesis_mcp.case.messages import envelope, initialize, request
from hypothesis_mcp.spec.revisions import VERSION_KEY, B, D, E
from mcp_skew.oracle.classify import Fault as F
from model.transcripts import dialogue, profile

PING = envelope("ping")


@pytest.mark.parametrize(
    ("revision", "sent", "kind", "faults"),
    [
        (D, PING, "request", []),
        (D, b" ", "blank", []),
        (D, b"{", "invalid", [F.NOT_JSON]),
        (D, b"[" * 300 + b"]" * 300, "invalid", [F.DOUBTFUL]),
        (D, b'{"jsonrpc":"2.0","id":1,"id":2,"method":"ping"}', "invalid", [F.DOUBTFUL]),
        (D, PING | {"id": "\ud800"}, "invalid", [F.DOUBTFUL]),
        (D, PING | {"id": True}, "invalid", [F.BAD_ID]),
        (D, PING | {"jsonrpc": "1.0"}, "invalid", [F.BAD_ENVELOPE]),
        (D, PING | {"result": {}}, "invalid", [F.AMBIGUOUS]),
        (D, {"jsonrpc": "2.0", "id": 1, "result": {}}, "response", [F.STRAY_RESPONSE]),
        (B, [PING], "request", []),
        (D, [PING], "request", [F.BATCH]),
        (D, initialize(D), "request", [F.REPEATED_HANDSHAKE]),
        (D, request(E, "tools/list"), "request", [F.MIXED_ERA]),
        (E, request(E, "ping"), "request", [F.OTHER_REVISION]),
        (E, envelope("tools/list", {"_meta": {VERSION_KEY: E}}), "request", [F.MISSING_META]),
        (E, envelope("tools/list", {"_meta": {VERSION_KEY: "1"}}), "request", [F.UNSUPPORTED_VERSION]),
        (D, envelope("a/b"), "request", [F.UNKNOWN_METHOD]),
        (D, envelope("notifications/absent"), "notification", [F.UNKNOWN_METHOD]),
        (D, envelope("resources/subscribe", {"uri": "model://readme"}), "request", [F.UNDECLARED]),
        (D, envelope("ping", {"_meta": {"progressToken": []}}), "request", [F.BAD_META]),
        (D, envelope("tools/call", {}), "request", [F.INVALID_PARAMS]),
        (D, envelope("tools/call", {"name": "a"}), "request", [F.UNKNOWN_TOOL]),
        (D, envelope("tools/call", {"name": "measure"}), "request", [F.BAD_ARGUMENTS]),
        (D, envelope("prompts/get", {"name": "greet"}), "request", [F.MISSING_ARGUMENT]),
        (D, envelope("resources/read", {"uri": "model://notes/a"}), "request", []),
        (D, envelope("resources/read", {"uri": "model://other"}), "request", [F.UNKNOWN_RESOURCE]),
        (D, envelope("resources/read", {"uri": "a b"}), "request", [F.ODD_URI]),
        (D, envelope("tools/list", {"cursor": "a"}), "request", [F.UNKNOWN_CURSOR]),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_classification(revision, sent, kind, faults):
    (exchange,) = dialogue(revision, [sent]).exchanges
    assert (exchange.input.kind, list(exchange.input.faults)) == (kind, faults)


def test_a_request_before_the_handshake_is_early():
    assert dialogue(D, [envelope("tools/list")], handshake=False).exchanges[0].input.faults == (F.EARLY,)


@pytest.mark.parametrize(("revisions", "fault"), [((D, E), F.MIXED_ERA), ((E,), F.MISSING_META)])
def test_a_request_with_no_version_is_legacy_only_to_a_server_of_both_eras(revisions, fault):
    (exchange,) = dialogue(E, [envelope("tools/list")], of=profile(revisions=revisions)).exchanges
    assert exchange.input.faults == (fault,)


@pytest.mark.parametrize(("revision", "faults"), [(D, (F.REUSED_ID,)), (E, ())])
def test_an_answered_id_is_free_again_only_in_the_modern_era(revision, faults):
    turn = [request(revision, "tools/list"), {"id": 1, "result": {}}]
    assert dialogue(revision, turn, turn).exchanges[1].input.faults == faults
