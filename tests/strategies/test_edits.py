"""Altering a text that a server issued."""

import base64

import pytest

from hypothesis_mcp.case import Case, CaseError, Send
from hypothesis_mcp.case.edits import Edit
from hypothesis_mcp.jsontext import ABSENT
from mcp_skew.protocol.answers import AnswerQueue

TAKE = (("/params/cursor", "/result/nextCursor"),)


def b64(text):
    return base64.urlsafe_b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    ("edit", "issued", "altered"),
    [
        (("truncate", 0.5), "abcd", "ab"),
        (("truncate", 1), "abcd", "abc"),
        (("truncate", 0), "", ABSENT),
        (("extend", "="), "abcd", "abcd="),
        (("extend", "="), 7, ABSENT),
        (("change", 0), "{09}", "{19}"),
        (("change", 1), "0f==", "0a=="),
        (("change", 0.5), "xgx", "xwx"),
        (("change", 0.5), "--", ABSENT),
        (("set_member", 0, -1), "20", "-1"),
        (("set_member", 1, None), '{"a": "b:\\"", "c": [2.5]}', '{"a": "b:\\"", "c": [null]}'),
        (("set_member", 0, "a"), b64('{"at":2}'), b64('{"at":"a"}')),
        (("set_member", 0, 300), "v1." + b64('{"at":2}').rstrip("=") + ".mac", "v1.eyJhdCI6MzAwfQ.mac"),
        (("set_member", 1, 3), b64('{"at":2}'), ABSENT),
        (("set_member", 0, 3), "opaque é", ABSENT),
    ],
)
def test_an_edit(edit, issued, altered):
    assert Edit.of(*edit).apply(issued) == altered


def test_a_step_is_played_with_the_altered_value_or_not_at_all():
    queue = AnswerQueue(b"{}")
    queue.note({"result": {"nextCursor": "page"}})
    longer, decoded = (
        Send.json({"params": {}}, take=TAKE, edit=(("/params/cursor", edit),))
        for edit in (Edit.of("extend", "s"), Edit.of("set_member", 0, 1))
    )
    assert queue.begin(longer).message == {"params": {"cursor": "pages"}}
    assert queue.begin(decoded) is None


def test_an_edit_is_stored_and_needs_a_take():
    step = Send.json({}, take=TAKE, edit=(("/params/cursor", Edit.of("set_member", 0, [True])),))
    stored = Case("2025-11-25", (step,)).to_json()
    assert Case.from_json(stored).steps == (step,)
    del stored["steps"][0]["take"]
    with pytest.raises(CaseError, match="only what"):
        Case.from_json(stored)
