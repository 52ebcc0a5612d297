import pytest

from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.spec.revisions import D
from mcp_skew.oracle.classify import Fault
from model.transcripts import dialogue


@pytest.mark.parametrize(
    ("uri", "fault"),
    [
        ("other://absent", Fault.UNKNOWN_RESOURCE),
        ("urn:example:absent", Fault.UNKNOWN_RESOURCE),
        ("other://a b", Fault.ODD_URI),
        ("other:", Fault.ODD_URI),
        # A pattern that backtracks would never finish with this one.
        ("other://" + "a" * 150 + "%", Fault.ODD_URI),
    ],
)
def test_only_a_plain_uri_can_be_called_unknown(uri, fault):
    (exchange,) = dialogue(D, [envelope("resources/read", {"uri": uri})]).exchanges
    assert exchange.input.faults == (fault,)
