import pytest

from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate.templates import expansions
from hypothesis_mcp.spec.revisions import V2025_11_25
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.oracle.client_view import is_plain
from mcp_skew.oracle.traits import InputDefect
from model.views import profile, view_of_turns


@pytest.mark.parametrize(
    ("uri", "defect"),
    [
        ("other://absent", InputDefect.UNKNOWN_RESOURCE),
        ("urn:example:absent", InputDefect.UNKNOWN_RESOURCE),
        ("other://absent/a%20b?c=d", InputDefect.UNKNOWN_RESOURCE),
        ("other://absent/a%2", InputDefect.ODD_URI),
        ("other://a b", InputDefect.ODD_URI),
        ("other:", InputDefect.ODD_URI),
        ("model://notes/a b", InputDefect.ODD_URI),
        ("model://notes/a+b", InputDefect.ODD_URI),
        # A pattern that backtracks would never finish with this one.
        ("other://" + "a" * 150 + "%", InputDefect.ODD_URI),
    ],
)
def test_only_a_plain_uri_can_be_called_unknown(uri, defect):
    (exchange,) = view_of_turns(V2025_11_25, [envelope("resources/read", {"uri": uri})]).exchanges
    assert exchange.input.defects == (defect,)


@pytest.mark.parametrize(
    ("uri", "plain"),
    [
        ("https://docs.example/a/b", True),
        ("https://a.b.test/c", True),
        ("file:///a/b", True),
        ("https://docs.example", False),
        ("https://DOCS.example/a", False),
        ("https://docs.example/a/../b", False),
    ],
)
def test_a_client_has_to_keep_only_a_uri_that_no_parser_would_rewrite(uri, plain):
    schema = VENDORED[V2025_11_25]
    result = {"resources": [{"name": "a", "uri": uri}]}
    assert is_plain(schema, schema.result("resources/list"), result) is plain


@pytest.mark.parametrize("template", ["a://{x}", "a:///{+x}", "a://b{#x}", "a://b{;x*}{?y,z}", "{+x}"])
def test_an_expansion_of_a_listed_template_has_no_defect(template):
    listing = profile(listed=[[], [], [], [{"uriTemplate": template}]])
    for uri in expansions(template):
        view = view_of_turns(V2025_11_25, [envelope("resources/read", {"uri": uri})], of=listing)
        assert view.exchanges[0].input.defects == (), uri
