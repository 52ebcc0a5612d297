"""A request within the grammar of JSON is owed a response, whatever limit of a parser it meets."""

import pytest

from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate.damage import nested, with_literal
from hypothesis_mcp.jsontext import ABSENT
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.oracle.parser_limits import outline
from mcp_skew.oracle.rules import apply
from model.protocol import failure
from model.views import view_of_turns


def ping_with(literal):
    return with_literal(envelope("ping"), ("params", "a"), literal)


def failures(*turn):
    return apply(view_of_turns(V2025_11_25, turn)).failures


@pytest.mark.parametrize(
    ("literal", "what"),
    [
        (nested(60), "deep nesting"),
        (nested(300), "deep nesting"),
        (nested(20_000, b'{"]":', b"}"), "deep nesting"),
        (b"9" * 5000, "a number beyond 64 bits"),
        (b"1e999", "a number beyond 64 bits"),
        (b'"\\ud800"', "a lone surrogate"),
        (b'{"a":1,"a":2}', "a repeated member name"),
        (b'"%b"' % (b"a" * 2**20), "over 1 MiB of JSON"),
    ],
    ids=lambda value: str(value[:12]),
)
def test_silence_names_the_limit_and_any_error_will_do(literal, what):
    (found,) = failures(ping_with(literal))
    assert (found.cause.rule, found.summary) == (
        "unusual-request-answered",
        f"No reply to a request with {what}",
    )
    assert found.aliases == (failures(b"{")[0].cause.id,)
    assert failures(ping_with(literal), failure(None, -32700)) == []


@pytest.mark.parametrize(
    "literal",
    [
        nested(300)[:-1],
        nested(300) + b"]",
        nested(300).replace(b"0", b"0,"),
        nested(300).replace(b"0", b"NaN"),
    ],
    ids=["unclosed", "closed twice", "a comma", "NaN"],
)
def test_deep_text_that_is_not_json_is_only_invalid_input(literal):
    assert outline(ping_with(literal)) is ABSENT
    assert [one.cause.rule for one in failures(ping_with(literal))] == ["invalid-input-answered"]


def test_a_deep_notification_is_owed_nothing():
    assert failures(with_literal(envelope("notifications/initialized"), ("params", "a"), nested(300))) == []


def test_an_id_that_cannot_be_echoed_is_not_put_down_to_the_parser():
    request = with_literal(envelope("ping"), ("id",), b"9" * 400)
    assert [one.cause.rule for one in failures(request)] == ["invalid-input-answered"]
