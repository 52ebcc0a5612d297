"""Which edits of a text that a model reads are a loss."""

import pytest

from mcp_skew.oracle.listings import listing_changes
from mcp_skew.oracle.wording import loses_cause

LONG = "The query, in Lucene syntax, with the fields title and author."


@pytest.mark.parametrize(
    ("new", "grade"),
    [("TODO", "breaking"), ("The query, in", "breaking"), ("A Lucene query on books.", "cosmetic")],
)
def test_an_arguments_description_may_be_put_more_briefly_but_not_cut(new, grade):
    def listing(text):
        return {"a": {"name": "a", "inputSchema": {"properties": {"q": {"description": text}}}}}

    (change,) = listing_changes("tool", listing(LONG), listing(new), complete=True)
    assert change.grade == grade


@pytest.mark.parametrize(
    ("old", "new", "is_lost"),
    [
        ("File a.txt not found, check the path", "Something went wrong", True),
        ("Error executing tool a: no such city", "Error executing tool a", True),
        ("You do not have permission", "Access denied", False),
        ("Internal error", "Something went wrong", False),
    ],
)
def test_a_tools_error_has_to_keep_its_cause(old, new, is_lost):
    assert loses_cause(old, new) is is_lost
