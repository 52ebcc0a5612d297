"""The headers of a correct client, and the cases that depart from them."""

from itertools import islice

import pytest

from hypothesis_mcp.case import Case, HangUp, Http, Send
from hypothesis_mcp.case.headers import CHUNKED, decoded, encoded, standard_headers
from hypothesis_mcp.case.messages import harmless, initialize, request, single
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.generate.http import header_mutations, sweep_http, to_http
from hypothesis_mcp.jsontext import ABSENT
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28
from mcp_skew.search.drawing import draw

MEMBERS = {
    "text": {"type": "string", "x-mcp-header": "Text"},
    "inner": {"properties": {"n": {"type": "integer", "x-mcp-header": "N"}}},
    "flag": {"type": "boolean", "x-mcp-header": "Flag"},
    "bad": {"type": "string", "x-mcp-header": "a\r\nb"},
}
CATALOG = Catalog([{"name": "é", "inputSchema": {"properties": MEMBERS}}], slow=[{"name": "é"}])


def beyond_the_usual(revision, message):
    return standard_headers(revision, message, CATALOG)[2:]


def test_a_modern_call_mirrors_its_body():
    arguments = {"text": " a", "inner": {"n": 42.0}, "flag": None, "bad": "a"}
    assert beyond_the_usual(
        V2026_07_28, request(V2026_07_28, "tools/call", {"name": "é", "arguments": arguments})
    ) == [
        ("MCP-Protocol-Version", V2026_07_28),
        ("Mcp-Method", "tools/call"),
        ("Mcp-Name", "=?base64?w6k=?="),
        ("Mcp-Param-Text", "=?base64?IGE=?="),
        ("Mcp-Param-N", "42"),
    ]


@pytest.mark.parametrize("body", [ABSENT, None, 7, [], {"method": []}, {"method": "tools/call", "params": 1}])
def test_the_version_goes_with_any_body_from_2025_06_18(body):
    assert beyond_the_usual(V2025_03_26, body) == beyond_the_usual(V2025_06_18, initialize(V2025_06_18)) == []
    assert [beyond_the_usual(r, body)[0][1] for r in (V2025_06_18, V2026_07_28)] == [V2025_06_18, V2026_07_28]


@pytest.mark.parametrize("text", ["", "a b", "a\n", "\t", "世界", "=?base64?YQ==?="])
def test_any_text_survives_as_a_header(text):
    value = encoded(text)
    assert (decoded(value), value.isascii(), value.isprintable(), value.strip()) == (text, True, True, value)


@pytest.mark.parametrize("payload", ["YWJj=", "YWJj==", "YQ", "YQ ==", "/w=="])
def test_base64_with_wrong_padding_or_no_text_in_it_is_malformed(payload):
    assert decoded(f"=?base64?{payload}?=") is None


@pytest.mark.parametrize(
    "case",
    [
        Case(V2025_11_25, (Send(b"{", newline=False), Send(b"}"))),
        Case(V2025_11_25, (Send(b"{}\n{}"),)),
        Case(V2025_11_25, (HangUp(),)),
        single(V2026_07_28, request(V2026_07_28, "é")),
        single(V2026_07_28, request(V2026_07_28, "prompts/get", {"name": "a" * 9000})),
    ],
)
def test_some_cases_have_no_meaning_over_http(case):
    assert to_http(case) is None


@pytest.mark.parametrize(
    ("revision", "wait", "drops"),
    [(V2026_07_28, False, True), (V2026_07_28, True, False), (V2025_11_25, False, False)],
)
def test_cancelling_a_running_modern_request_drops_its_connection(revision, wait, drops):
    cancel = Send.json(request(revision, "notifications/cancelled", {"requestId": 1}))
    first = Send.json(harmless(revision), wait=wait)
    expected = Case(revision, (first, HangUp() if drops else cancel), transport="http")
    assert to_http(Case(revision, (first, cancel))) == expected


def test_a_legacy_client_that_can_be_asked_listens_first():
    ping = Send.json(harmless(V2025_11_25))
    case = to_http(Case(V2025_11_25, (ping,), capabilities=b'{"roots":{}}'))
    assert case.steps == (Send(b"", http=Http("GET")), ping)


def test_a_modern_request_without_its_name_lacks_a_header_too():
    (step,) = to_http(single(V2026_07_28, request(V2026_07_28, "prompts/get", {"name": 7}))).steps
    assert step.http == Http(headers=(("Mcp-Name", None),))


@pytest.mark.parametrize("revision", [V2025_11_25, V2026_07_28])
def test_each_step_is_one_request_that_can_be_stored(revision):
    plain = single(revision, harmless(revision))
    mutants = list(islice(draw(header_mutations(plain), 0), 49))
    assert all(case.steps[0].http.headers for case in mutants)
    for case in (*sweep_http(revision, CATALOG), *mutants):
        assert Case.from_json(case.to_json()) == case
        for step, name, value in ((s, *header) for s in case.sends if s.http for header in s.http.headers):
            assert name.lower() not in ("transfer-encoding", "host") or (name, value) == CHUNKED
            assert name.lower() != "content-length" or int(value) >= len(step.data)
            assert not {"\r", "\n"} & set(name + (value or ""))
