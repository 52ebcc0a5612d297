import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypothesis_mcp import Catalog, sweep
from hypothesis_mcp.generate.templates import expansions, uris
from hypothesis_mcp.uri_template import expand, is_expansion, variables_of

TEMPLATES = [
    *(f"memo://x{{{operator}one,two*}}" for operator in ("", "+", "#", ".", "/", ";", "?", "&")),
    "memo://{one}/{two:2}.txt{?three}{&four}",
    "memo://{+one}{/two}{#three}",
]


@pytest.mark.parametrize(
    ("template", "names", "uri"),
    [
        ("memo://{id}/x", ["id"], "memo://a%2Fb%20c/x"),
        ("memo://{var:3}", ["var"], "memo://a%2Fb"),
        ("memo://{user.name}", ["user.name"], "memo://a%2Fb%20c"),
        ("file:///{+path}", ["path"], "file:///a/b%20c"),
        ("memo://x{/parts*}{?q}", ["parts", "q"], "memo://x/a%2Fb%20c?q=a%2Fb%20c"),
        ("file:///{name:path}", ["name"], "file:///a%2Fb%20c"),
        ("memo://{open", [], "memo://{open"),
    ],
)
def test_variables_and_expansion(template, names, uri):
    assert [one.name for one in variables_of(template)] == names
    assert expand(template, dict.fromkeys(names, "a/b c")) == uri


def test_a_reserved_expansion_keeps_an_escape_and_encodes_the_rest():
    assert expand("{+a}", {"a": "%2F é%"}) == "%2F%20%C3%A9%25"


def test_the_sweep_varies_each_variable_and_the_query():
    swept = expansions("memo://{one}{/two*}{?p,q}")
    assert swept[0] == "memo://a/b?p=c&q=d"
    assert set(swept) >= {
        *("memo://a/b", "memo://a/b?p=c", "memo://a/b?q=d", "memo://a/a/b/c?p=c&q=d"),
        *("memo://a%2Fb/b?p=c&q=d", "memo://a/a%20b?p=c&q=d", "memo://a/b?p=c&q=a%26b"),
    }


def test_a_template_with_many_variables_gets_a_bounded_number_of_cases():
    assert len(expansions("memo://x{?" + ",".join(f"v{n}" for n in range(40)) + "}")) < 120


@pytest.mark.parametrize("template", TEMPLATES)
def test_what_the_sweep_expands_is_recognised(template):
    assert [uri for uri in expansions(template) if not is_expansion(template, uri)] == []


@given(st.data(), st.sampled_from(TEMPLATES))
def test_what_is_drawn_is_recognised(data, template):
    assert is_expansion(template, data.draw(uris(template)))


@pytest.mark.parametrize(
    ("template", "uri"),
    [
        ("memo://{a}", "memo://a/b"),
        ("memo://{a}", "memo://a%2"),
        ("memo://{+a}", "memo://a b"),
        ("memo://{a}/x", "memo://a/y"),
        ("memo://x{?a}", "memo://xa=b"),
        # A pattern that backtracks would never finish with this one.
        ("memo://{+a}/{+b}/{+c}/{+d}/x", "memo://" + "a/" * 3000 + " "),
    ],
    ids=lambda text: text[:20],
)
def test_what_no_values_yield_is_no_expansion(template, uri):
    assert not is_expansion(template, uri)


TEXT = st.lists(st.sampled_from([*"{}:,=*+#./;?&%a10 \n٣é", "\ud800"])).map("".join)


@given(TEXT, TEXT, TEXT)
def test_no_template_or_value_raises(outside, inside, value):
    template = f"{outside}{{{inside}}}"
    names = [one.name for one in variables_of(template)]
    assert all(names)
    assert isinstance(is_expansion(template, expand(template, dict.fromkeys(names, value))), bool)
    assert expansions(template)


def test_a_number_argument_gets_literals_that_no_encoder_writes():
    schema = {"properties": {"n": {"type": "integer"}}}
    swept = sweep("2025-11-25", catalog=Catalog([{"name": "a", "inputSchema": schema}]))
    sent = b"".join(step.data for case in swept for step in case.sends)
    assert b'{"n":1e999' in sent
    assert b'{"n":1.0' in sent
