"""Tools and prompts that come, go or are renamed, their annotations, and the arguments of prompts."""

import pytest

from hypothesis_mcp.jsontext import ABSENT
from mcp_skew.model.identity import Grade
from mcp_skew.oracle.listings import listing_changes

BREAKING, COMPATIBLE, COSMETIC = Grade


def tool(name, *required, **members):
    schema = {
        "type": "object",
        "title": f"{name}Arguments",
        "properties": {"q": {}},
        "required": list(required),
    }
    return {"name": name, "inputSchema": schema} | members


def changes(old, new, kind="tool", complete=True):
    return listing_changes(
        kind, *({one["name"]: one for one in side} for side in (old, new)), complete=complete
    )


def test_removals_renames_and_additions():
    old = [tool("gone", description="G."), tool("find", description="F.")]
    new = [tool("search", description="F."), tool("fresh", description="N.")]
    assert [(one.key, one.grade, one.item, one.title) for one in changes(old, new)] == [
        ("removed:tool", BREAKING, "tool:gone", "The tool `gone` is removed"),
        ("renamed:tool", BREAKING, "tool:find", "The tool `find` is renamed to `search`"),
        ("added:tool", COMPATIBLE, "tool:fresh", "The tool `fresh` is added"),
    ]
    assert changes(old, new, complete=False) == []


def test_a_rename_is_not_guessed_among_equals():
    found = changes([tool("a"), tool("b")], [tool("c")])
    assert [one.key for one in found] == ["removed:tool", "removed:tool", "added:tool"]


def test_one_change_to_two_tools_has_one_key():
    found = changes([tool("a"), tool("b")], [tool("a", "q"), tool("b", "q")])
    assert [one.item for one in found] == ["tool:a", "tool:b"]
    assert {one.key for one in found} == {"narrowed:required:/inputSchema/properties/q"}


def test_other_members_are_left_to_the_caller():
    assert changes([tool("a", description="A.", icons=[])], [tool("a", description="B.")]) == []


def test_a_name_stays_on_one_line():
    [change] = changes([tool("a\n`\x1b")], [])
    assert change.title == r"The tool `a\u000a\u0060\u001b` is removed"


@pytest.mark.parametrize(
    ("old", "new", "grades"),
    [
        ({"readOnlyHint": True}, None, [BREAKING]),
        ({"destructiveHint": False}, {}, [BREAKING]),
        ({"idempotentHint": True}, {"idempotentHint": False}, [BREAKING]),
        ({"openWorldHint": False}, {"openWorldHint": None}, [BREAKING]),
        ({"x-cost": 1}, {}, [BREAKING]),
        ({"readOnlyHint": True, "destructiveHint": False}, {"destructiveHint": True}, [BREAKING]),
        ({"readOnlyHint": True, "idempotentHint": True}, {"readOnlyHint": True}, []),
        (
            {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": False, "openWorldHint": True},
            None,
            [],
        ),
        ({"title": "A"}, {}, [COSMETIC]),
    ],
)
def test_annotations_by_their_effect(old, new, grades):
    old, new = [tool("a", annotations=old)], [tool("a", annotations=new)]
    assert [one.grade for one in changes(old, new)] == grades
    assert [one.grade for one in changes(new, old)] == [
        COMPATIBLE if one is BREAKING else one for one in grades
    ]


def prompt(*arguments):
    return [{"name": "p", "arguments": list(arguments)}]


A, B, REQUIRED = {"name": "a"}, {"name": "b"}, {"required": True}


@pytest.mark.parametrize(
    ("old", "new", "grade", "title", "path", "witness"),
    [
        ([A, B], [A, B | REQUIRED], BREAKING, "now requires the argument `b`", (1,), {}),
        ([A, B], [B], BREAKING, "no longer takes the argument `a`", (0,), ABSENT),
        ([A | REQUIRED], [B | REQUIRED], BREAKING, "renames the argument `a` to `b`", (0,), {"a": "a"}),
        ([A], [A, B], COMPATIBLE, "adds the optional argument `b`", (1,), ABSENT),
        ([A | REQUIRED], [A], COMPATIBLE, "no longer requires the argument `a`", (0,), ABSENT),
        (
            [A | {"description": "A."}],
            [A],
            BREAKING,
            "loses the description of `a`",
            (0, "description"),
            ABSENT,
        ),
    ],
)
def test_arguments_of_prompts(old, new, grade, title, path, witness):
    [change] = changes(prompt(*old), prompt(*new), "prompt")
    assert (change.grade, change.title, change.item) == (grade, f"The prompt `p` {title}", "prompt:p")
    assert (change.path, change.witness) == (("arguments", *path), witness)


def test_respelled_arguments_are_no_change():
    assert changes(prompt(A, B), prompt(B | {"required": False}, A | {"description": None}), "prompt") == []
    assert changes(prompt(), [{"name": "p"}], "prompt") == []


@pytest.mark.parametrize("kind", ["tool", "prompt"])
@pytest.mark.parametrize("junk", [None, 3, "a", [], [3], {"arguments": [3, {"name": 1}], "annotations": []}])
def test_an_item_that_becomes_junk_has_lost_its_arguments(kind, junk):
    item = tool("a") | {"arguments": [A]}
    assert listing_changes(kind, {"a": item}, {"a": junk}, complete=True)[0].grade is BREAKING
    assert listing_changes(kind, {"a": junk}, {"b": item}, complete=True)[0].key == f"removed:{kind}"
