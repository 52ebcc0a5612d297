import json
from urllib.parse import quote

import pytest

from hypothesis_mcp.case import Case, Send
from mcp_skew.model.finding import Failure, Finding
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.report import Report, TargetReport
from mcp_skew.oracle.registry import show
from mcp_skew.report.redact import Redactor, redacted

TOKEN = 'Zq9/"é+7f3KxW0'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"got Bearer {TOKEN}!", "got ***!"),
        (json.dumps(TOKEN), '"***"'),
        (json.dumps(json.dumps(TOKEN)), '"\\"***\\""'),
        (f"?t={quote(TOKEN, safe='')}&", "?t=***&"),
        (f"value='{TOKEN[:4]}...{TOKEN[-5:]}'", "value='***...***'"),
        (f"cut at {TOKEN[:8]}\nnext", "cut at ***\nnext"),
        ("Zq9 is not it...", "Zq9 is not it..."),
    ],
)
def test_each_form_is_hidden(text, expected):
    assert Redactor([f"Bearer {TOKEN}"]).text(text) == expected


def test_no_cut_by_show_leaves_three_characters():
    redactor = Redactor([TOKEN])
    shown = [show(b" " * padding + TOKEN.encode()) for padding in range(250, 350)]
    assert any("Zq9" in text and "..." in text for text in shown)
    assert not any("Zq9" in redactor.text(text) for text in shown)


def test_a_report_loses_its_secrets_and_keeps_its_own_words():
    names = ("srv secret-one", "srv secret-two")
    cause = Cause("id-echoed", Verdict.WARNING, "secret-one")
    finding = Finding(
        Failure(cause, "tools/list", "a warning", "debug", "saw secret-one", "https://spec.invalid/basic"),
        Case("2025-11-25", (Send.json({"cursor": "secret-two"}),)),
        targets=names,
        methods=("tools/list",),
        revisions=("2025-11-25",),
        count=1,
        exchanges={name: (("got", name),) for name in names},
    )
    report = Report(0, tuple(TargetReport(name, notes=("with secret-two",)) for name in names), (finding,))
    secrets = ["secret-one", "secret-two", "debug", "warning", "2025-11-25-key", "echoed", "spec.invalid"]
    clean = redacted(report, secrets)
    (after,) = clean.findings
    assert [target.name for target in clean.targets] == list(after.exchanges) == ["srv ***", "srv *** (2)"]
    assert clean.targets[0].notes == ("with ***",)
    assert after.case.to_json()["steps"] == [{"send": {"cursor": "***"}}]
    assert after.failure == Failure(
        cause, "tools/list", "a warning", "debug", "saw ***", finding.failure.cite
    )
    assert (after.id, after.revisions, after.case.revision) == (finding.id, ("2025-11-25",), "2025-11-25")
