import pytest

from hypothesis_mcp.case.messages import envelope, initialize, request
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_11_25, V2026_07_28, VERSION_KEY
from mcp_skew.oracle.traits import InputDefect as F
from model.views import profile, view_of_turns

PING = envelope("ping")


@pytest.mark.parametrize(
    ("revision", "sent", "kind", "defects"),
    [
        (V2025_11_25, PING, "request", []),
        (V2025_11_25, b" ", "blank", []),
        (V2025_11_25, b"{", "invalid", [F.NOT_JSON]),
        (V2025_11_25, b"[" * 300 + b"]" * 300, "invalid", [F.DOUBTFUL]),
        (V2025_11_25, b'{"jsonrpc":"2.0","id":1,"id":2,"method":"ping"}', "invalid", [F.DOUBTFUL]),
        (V2025_11_25, PING | {"id": "\ud800"}, "invalid", [F.DOUBTFUL]),
        (V2025_11_25, PING | {"id": True}, "invalid", [F.BAD_ID]),
        (V2025_11_25, PING | {"jsonrpc": "1.0"}, "invalid", [F.BAD_ENVELOPE]),
        (V2025_11_25, PING | {"result": {}}, "invalid", [F.AMBIGUOUS]),
        (V2025_11_25, {"jsonrpc": "2.0", "id": 1, "result": {}}, "response", [F.STRAY_RESPONSE]),
        (V2025_03_26, [PING], "request", []),
        (V2025_11_25, [PING], "request", [F.BATCH]),
        (V2025_11_25, initialize(V2025_11_25), "request", [F.REPEATED_HANDSHAKE]),
        (V2025_11_25, request(V2026_07_28, "tools/list"), "request", [F.MIXED_ERA]),
        (V2026_07_28, request(V2026_07_28, "ping"), "request", [F.OTHER_REVISION]),
        (
            V2026_07_28,
            envelope("tools/list", {"_meta": {VERSION_KEY: V2026_07_28}}),
            "request",
            [F.MISSING_META],
        ),
        (
            V2026_07_28,
            envelope("tools/list", {"_meta": {VERSION_KEY: "1"}}),
            "request",
            [F.UNSUPPORTED_VERSION],
        ),
        (V2025_11_25, envelope("a/b"), "request", [F.UNKNOWN_METHOD]),
        (V2025_11_25, envelope("notifications/absent"), "notification", [F.UNKNOWN_METHOD]),
        (V2025_11_25, envelope("resources/subscribe", {"uri": "model://readme"}), "request", [F.UNDECLARED]),
        (V2025_11_25, envelope("ping", {"_meta": {"progressToken": []}}), "request", [F.BAD_META]),
        (V2025_11_25, envelope("tools/call", {}), "request", [F.INVALID_PARAMS]),
        (V2025_11_25, envelope("tools/call", {"name": "a"}), "request", [F.UNKNOWN_TOOL]),
        (V2025_11_25, envelope("tools/call", {"name": "measure"}), "request", [F.BAD_ARGUMENTS]),
        (V2025_11_25, envelope("prompts/get", {"name": "greet"}), "request", [F.MISSING_ARGUMENT]),
        (V2025_11_25, envelope("resources/read", {"uri": "model://notes/a"}), "request", []),
        (V2025_11_25, envelope("resources/read", {"uri": "model://other"}), "request", [F.UNKNOWN_RESOURCE]),
        (V2025_11_25, envelope("resources/read", {"uri": "a b"}), "request", [F.ODD_URI]),
        (V2025_11_25, envelope("tools/list", {"cursor": "a"}), "request", [F.UNKNOWN_CURSOR]),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_classification(revision, sent, kind, defects):
    (exchange,) = view_of_turns(revision, [sent]).exchanges
    assert (exchange.input.kind, list(exchange.input.defects)) == (kind, defects)


def test_a_request_before_the_handshake_is_early():
    assert view_of_turns(V2025_11_25, [envelope("tools/list")], handshake=False).exchanges[
        0
    ].input.defects == (F.EARLY,)


@pytest.mark.parametrize(
    ("revisions", "defect"), [((V2025_11_25, V2026_07_28), F.MIXED_ERA), ((V2026_07_28,), F.MISSING_META)]
)
def test_a_request_with_no_version_is_legacy_only_to_a_server_of_both_eras(revisions, defect):
    (exchange,) = view_of_turns(
        V2026_07_28, [envelope("tools/list")], of=profile(revisions=revisions)
    ).exchanges
    assert exchange.input.defects == (defect,)


@pytest.mark.parametrize(("revision", "defects"), [(V2025_11_25, (F.REUSED_ID,)), (V2026_07_28, ())])
def test_an_answered_id_is_free_again_only_in_the_modern_era(revision, defects):
    turn = [request(revision, "tools/list"), {"id": 1, "result": {}}]
    assert view_of_turns(revision, turn, turn).exchanges[1].input.defects == defects
