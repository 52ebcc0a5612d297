"""The grammars take every lawful spelling, and no near miss."""

import pytest

from mcp_skew.oracle.syntax import MIME_TYPE, TIMESTAMP, TRACE_CONTEXT, is_url

PARENT = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01"


@pytest.mark.parametrize(
    ("accepts", "lawful", "unlawful"),
    [
        (
            TIMESTAMP.fullmatch,
            [
                "2025-11-25T10:30:00Z",
                "2025-11-25t10:30:60.123456789-08:00",
                "20251125T1030",
                "2025-11-25 10:30:00",
            ],
            [
                "",
                "yesterday",
                "2025-11-25",
                "2025-13-01T00:00:00Z",
                "1764066600",
                "2025-11-25T10:30:00+00:00Z",
            ],
        ),
        (
            MIME_TYPE.fullmatch,
            ["image/svg+xml", "text/html;profile=mcp-app", 'TEXT/plain ; charset="utf-8"', "inode/directory"],
            ["", "png", "image/", "text/plain charset=utf-8", "a/b/c"],
        ),
        (
            is_url,
            [
                "https://a.invalid",
                "http://[::1]:80/a",
                "https://é.invalid/?a[]={b}|c",
                "app:open",
                "HTTPS://a.invalid",
            ],
            [
                "",
                "/a",
                "a.invalid/b",
                "https://",
                "https:a",
                "https://a b.invalid",
                "https://[",
                "https://a\ud800",
            ],
        ),
        (
            TRACE_CONTEXT["traceparent"].fullmatch,
            [PARENT, "01" + PARENT[2:] + "-more"],
            [PARENT.upper(), PARENT + "-more", "ff" + PARENT[2:], f"00-{'0' * 32}-00f067aa0ba902b7-01"],
        ),
        (TRACE_CONTEXT["tracestate"].fullmatch, ["", "a=1, 7b@c=x y,,"], ["A=1", "a", "a=b=c"]),
        (TRACE_CONTEXT["baggage"].fullmatch, ["a=1;p=q, b = %C3%A9", "a="], ["a", "a=b c", "a=é"]),
    ],
)
def test_a_grammar(accepts, lawful, unlawful):
    assert [text for text in lawful + unlawful if accepts(text)] == lawful
