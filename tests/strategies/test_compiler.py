"""The values that are drawn for a tool's own schema are valid, varied and safe to send."""

import base64
import re
from itertools import islice

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hypothesis_mcp import requests
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.generate.compiler import Compiler
from hypothesis_mcp.generate.patterns import matching
from hypothesis_mcp.jsontext import encode, get
from mcp_skew.search.drawing import draw


def drawn(schema, count=90):
    # `draw` skips the least value, so it would never end on a schema that has only one.
    pairs = draw(st.tuples(Compiler({}).strategy(schema), st.integers()), 0)
    return [value for value, _ in islice(pairs, count)]


def valid_values(schema):
    validator, values = jsonschema_rs.validator_for(schema, validate_formats=True), drawn(schema)
    assert [one for one in values if not validator.is_valid(one)] == []
    return set(values)


@pytest.mark.parametrize(
    "name", ["date", "date-time", "time", "duration", "uuid", "email", "uri", "uri-reference", "hostname"]
)
def test_a_format_gives_varied_valid_text(name):
    assert len(valid_values({"type": "string", "format": name})) >= (5 if name == "hostname" else 15)


@pytest.mark.parametrize("name", ["uri", "url", "email"])
def test_web_and_mail_hosts_cannot_exist(name):
    texts = drawn({"type": "string", "format": name})
    hosts = [one[1] for text in texts if (one := re.match(r"(?i)(?:.*@|https?://)([^/:]+)", text))]
    assert len(hosts) > 20 and all(host.endswith(".invalid") for host in hosts)


def test_encoded_text_is_base64():
    texts = drawn({"type": "string", "contentEncoding": "base64"})
    assert len({base64.b64decode(text, validate=True) for text in texts}) > 20


@pytest.mark.parametrize(("least", "most"), [(0, 3), (1, 8), (20, 20), (2, 200)])
def test_text_stays_within_its_lengths_and_reaches_both(least, most):
    lengths = set(map(len, valid_values({"type": "string", "minLength": least, "maxLength": most})))
    assert {least, most} <= lengths


@pytest.mark.parametrize(
    "bounds",
    [
        {"type": "integer", "exclusiveMinimum": 0, "exclusiveMaximum": 3},
        {"type": "integer", "exclusiveMinimum": -2.5, "minimum": -9, "exclusiveMaximum": 0.5},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "number", "exclusiveMaximum": 0},
        {"type": "number", "exclusiveMinimum": 2**53, "maximum": 2**53 + 2},
    ],
)
def test_an_exclusive_bound_is_never_drawn(bounds):
    assert len(valid_values(bounds)) > 1


def test_draft_4_makes_a_bound_exclusive_with_a_flag():
    assert set(drawn({"type": "integer", "minimum": 0, "exclusiveMinimum": True, "maximum": 2})) == {1, 2}


def test_examples_and_the_default_are_drawn_among_other_values():
    schema = {
        "anyOf": [{"type": "string"}, {"type": "number"}],
        "examples": ["Oslo", 77, None],
        "default": "Rome",
    }
    assert {"Oslo", 77, "Rome"} < valid_values(schema)


@pytest.mark.parametrize(
    "example",
    [
        *(
            "https://docs.example/a",
            "ada@mail.example",
            "shop.example",
            "192.0.2.1",
            "localhost:80",
            "2001:db8::1",
        ),
        *(
            "http://a.invalid@intranet/",
            "a.invalid.example",
            {"to": ["http://intranet"]},
            {"shop.example": 1},
        ),
        *("a" * 2000, [0] * 200, [float("inf")]),
    ],
    ids=lambda example: str(example)[:30],
)
def test_an_example_that_is_unsafe_to_send_is_not_drawn(example):
    values = drawn({"examples": [example, "https://shop.invalid/a"]}, 140)
    assert "https://shop.invalid/a" in values and example not in values


@pytest.mark.parametrize(
    "pattern",
    [
        r"^[A-Z]{3}-\d{2,4}$",
        r"^(?:red|green|blue)(,(red|green|blue))*$",
        r"^#?[0-9a-fA-F]{6}$",
        r"^v?\d+\.\d+\.\d+(-[\w]+?)?$",
        r"^[^\s/]+/\S+$",
        r"^(?<word>\p{Lu}\p{Ll}+) [а-я]\u00e9\x41\$$",  # noqa: RUF001
        r"^(a+)+$",
        r"ab.",
    ],
)
def test_text_matches_a_simple_pattern(pattern):
    assert len(valid_values({"type": "string", "pattern": pattern})) > 5


def test_a_pattern_and_lengths_hold_together():
    assert len(valid_values({"type": "string", "pattern": "^[a-z]+$", "minLength": 20, "maxLength": 30})) > 1


def test_a_pattern_gives_no_real_host():
    assert not any(
        "//" in text for text in drawn({"type": "string", "pattern": r"^https://[a-z]+\.example/$"})
    )


@pytest.mark.parametrize(
    "pattern",
    [
        *("(", ")", "[", "\\", "*a", "a**", "[z-a]", "[^\\s\\S]", "\\p{Nothing}", "[\ud800]", "\\ud800"),
        *("(?=a)a", "(?<!a)b", "(a)\\1", "\\ba", "(?i)a"),
        *("a{999999999}", "(((){999}){999}){999}", "(" * 200 + ")" * 200, "a" * 100_000),
    ],
    ids=lambda pattern: ascii(pattern[:24]),
)
def test_any_other_pattern_gives_plain_text(pattern):
    assert matching(pattern, 0, 100) == ()
    assert len(set(drawn({"type": "string", "pattern": pattern}, 20))) > 5


@settings(max_examples=300, deadline=None, database=None)
@given(st.text("()[]{}|*+?^$\\.,-:<=!019abdpuw\ud800", max_size=16))
def test_no_pattern_raises(pattern):
    assert all(len(text) <= 50 for text in matching(pattern, 0, 50))


@pytest.mark.parametrize("odd", [None, "a", -1, 0.5, 1e308, True, [], {"a": []}])
def test_a_malformed_keyword_does_not_raise(odd):
    keywords = ("maxLength", "pattern", "format", "contentEncoding", "examples", "default")
    for kind in ("string", "number"):
        schema = dict.fromkeys((*keywords, "exclusiveMinimum", "exclusiveMaximum"), odd) | {"type": kind}
        assert encode(drawn(schema, 1))


TRIP = {
    "name": "trip",
    "arguments": [{"name": "city"}, {"name": "sight"}],
    "completes": {"city": ["Oslo"], "sight": ["Opera"]},
}


def params_of(method, revision):
    strategy = requests(method, revision, catalog=Catalog(prompts=[TRIP]))
    return [one.params for one in islice(draw(strategy, 0), 240)]


def test_a_completion_has_a_prefix_of_a_real_value_and_the_other_arguments():
    asked = [
        one for one in params_of("completion/complete", "2025-06-18") if one["argument"]["name"] == "sight"
    ]
    assert len({one["argument"]["value"] for one in asked} & {"O", "Op", "Ope", "Oper", "Opera"}) > 2
    contexts = [get(one, "context", "arguments") for one in asked]
    assert {"city": "Oslo"} in contexts
    assert not any(isinstance(one, dict) and "sight" in one for one in contexts)


def test_an_earlier_revision_has_no_context():
    assert not any("context" in one for one in params_of("completion/complete", "2025-03-26"))


def test_a_prompt_is_given_real_values():
    assert "Oslo" in [one["arguments"].get("city") for one in params_of("prompts/get", "2025-06-18")]
