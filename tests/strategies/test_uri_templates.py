import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypothesis_mcp.catalog import expand, variables


@pytest.mark.parametrize(
    ("template", "names", "uri"),
    [
        ("memo://{id}/x", ["id"], "memo://a%2Fb%20c/x"),
        ("memo://{var:3}", ["var"], "memo://a%2Fb"),
        ("memo://{user.name}", ["user.name"], "memo://a%2Fb%20c"),
        ("file:///{+path}", ["path"], "file:///a/b%20c"),
        ("memo://x{/parts*}{?q,lang}", ["parts", "q", "lang"], "memo://x/a%2Fb%20c?q=a%2Fb%20c"),
        ("file:///{name:path}", ["name"], "file:///a%2Fb%20c"),
        ("memo://{open", [], "memo://{open"),
    ],
)
def test_variables_and_expansion(template, names, uri):
    assert (variables(template), expand(template, "a/b c")) == (names, uri)


TEXT = st.lists(st.sampled_from([*"{}:,=*+#./;?&%a10 \n٣é", "\ud800"])).map("".join)


@given(TEXT, TEXT, TEXT)
def test_no_template_or_value_raises(outside, inside, value):
    template = f"{outside}{{{inside}}}"
    assert all(variables(template))
    assert isinstance(expand(template, value), str)
