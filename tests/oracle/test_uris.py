import pytest

from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.oracle.classify import InputDefect
from model.transcripts import dialogue


@pytest.mark.parametrize(
    ("uri", "fault"),
    [
        ("other://absent", InputDefect.UNKNOWN_RESOURCE),
        ("urn:example:absent", InputDefect.UNKNOWN_RESOURCE),
        ("other://a b", InputDefect.ODD_URI),
        ("other:", InputDefect.ODD_URI),
        # A pattern that backtracks would never finish with this one.
        ("other://" + "a" * 150 + "%", InputDefect.ODD_URI),
    ],
)
def test_only_a_plain_uri_can_be_called_unknown(uri, fault):
    (exchange,) = dialogue(V2025_11_25, [envelope("resources/read", {"uri": uri})]).exchanges
    assert exchange.input.defects == (fault,)
