"""The model's answers, against values that are worked out here."""

import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hypothesis_mcp.uri_template import expand, variables_of
from mcp_skew.oracle.embedded import fit
from mcp_skew.reference import answers
from mcp_skew.reference.arguments import as_given, has_canonical_formats
from mcp_skew.reference.declaration import declaration, note_on
from mcp_skew.reference.templates import keeps_escapes, variables_in
from mcp_skew.targets.families import ADAPTERS

DATA = declaration()
FORMS = [one["uriTemplate"] for one in DATA.templates.values()]


@pytest.mark.parametrize(
    ("name", "arguments", "value"),
    [
        ("add", {"a": 10**308, "b": 1}, 10**308),
        ("stock", {"count": None}, {"item": "widget"}),
        ("stock", {"count": 0}, {"item": "widget", "count": 0}),
        ("nap", {"ms": 301}, "Slept 0 ms."),
        ("count", {}, "Counted to 3."),
        ("route", {"floor": -3, "urgent": True}, "Routed to home, floor -3!"),
        ("octets", {"data": "+/8="}, {"data": "+/8=", "hex": "fbff"}),
        ("series", {"numbers": [1, float("inf")]}, [1, 0]),
        ("tree", {"root": {"label": "a", "other": 1}}, {"root": {"label": "a", "children": []}}),
        (
            "figure",
            {"shape": {"kind": "square", "side": 2}},
            {"shape": {"kind": "square", "side": 2}, "label": 0},
        ),
    ],
)
def test_a_tool_returns(name, arguments, value):
    assert answers.of_tool(name, DATA.tools[name], {"arguments": arguments}) == answers.Value(value)


@pytest.mark.parametrize("name", [name for name, tool in DATA.tools.items() if "examples" in tool])
def test_each_example_fits_its_tool_and_gives_what_fits_the_output_schema(name):
    tool = DATA.tools[name]
    for example in tool["examples"]:
        assert not fit(tool["inputSchema"], example).flaws
        assert has_canonical_formats(tool["inputSchema"], example)
        answer = answers.of_tool(name, tool, {"arguments": example})
        assert "outputSchema" not in tool or not fit(tool["outputSchema"], answer.value).flaws


@pytest.mark.parametrize(
    "changed", [{"day": "2023-02-29"}, {"starts": "2024-02-29T23:30:00+00:00"}, {"ticket": "A" * 36}]
)
def test_a_format_that_is_malformed_or_may_be_rewritten_is_not_canonical(changed):
    tool = DATA.tools["booking"]
    assert not has_canonical_formats(tool["inputSchema"], tool["examples"][0] | changed)


def test_an_object_with_free_members_is_given_whole():
    options = {"a": {"b": None}}
    assert as_given(DATA.tools["anything"]["inputSchema"], {"options": options}) == {
        "options": options,
        "items": [],
    }


def test_the_templates_have_every_operator():
    assert {one.operator for form in FORMS for one in variables_of(form)} == {"", *"+#./;?&"}


@pytest.mark.parametrize("form", FORMS)
@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.data())
def test_variables_are_read_back_from_their_expansion(form, data):
    text = st.text(
        st.characters(codec="utf-8", exclude_characters="%" * keeps_escapes(form)), min_size=1, max_size=4
    )
    values = {
        one.name: data.draw(st.lists(text, min_size=1, max_size=3) if one.exploded else text)
        for one in variables_of(form)
    }
    assert variables_in(form, expand(form, values)) == values


@pytest.mark.parametrize("uri", ["?count=2&start=1", "?start=%41", "?start=a b", "?other=1", "&count=2"])
def test_what_no_values_expand_to_has_no_variables(uri):
    assert variables_in("memo://rows{?start,count}", f"memo://rows{uri}") is None


def test_an_omission_takes_out_only_what_it_points_to():
    omitted = frozenset(
        {"/tools/echo", "/tools/echo/annotations", "/tools/noted/icons", "/tools/diary/notifies/0"}
    )
    left = declaration(omitted).tools
    assert DATA.tools.keys() - left.keys() == {"echo"}
    assert DATA.tools["noted"].keys() - left["noted"].keys() == {"icons"}
    assert left["diary"]["notifies"] == DATA.tools["diary"]["notifies"][1:]
    assert note_on(omitted).endswith("1 item and 2 members of the reference")
    assert note_on(frozenset()) is None


def test_the_files_hold_what_is_declared_for_them():
    assert (ADAPTERS / "reference" / "pixel.png").read_bytes() == base64.b64decode(
        DATA.resources["pixel"]["blob"]
    )
    assert (ADAPTERS / "reference" / "menu.txt").read_bytes() == DATA.resources["menu"]["text"].encode()
