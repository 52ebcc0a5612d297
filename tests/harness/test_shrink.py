import re

from hypothesis import given
from hypothesis import strategies as st

from hypothesis_mcp import Case, Send
from hypothesis_mcp.jsontext import deeper_than, items
from mcp_skew.protocol.framing import Lines
from mcp_skew.transport.connection import run_virtual
from mcp_skew.triage import shrink as shrinking


def shrink(case, fails):
    async def play(candidate):
        return fails(candidate)

    return run_virtual(shrinking.shrink(case, play))


def case(*steps):
    return Case("2025-06-18", tuple(Send(s) if isinstance(s, bytes) else Send.json(s) for s in steps))


def test_json_shrinks_to_the_members_that_matter():
    big = {"id": 123456, "method": "a/b", "params": {"keep": ["x" * 900, {"bad": None}], "drop": [1, 2]}}

    def fails(candidate):
        return any(
            b'"bad":null' in step.data and items(step.message, "params", "keep") for step in candidate.steps
        )

    assert shrink(case({"id": 1}, big, b"junk"), fails) == case({"params": {"keep": [{"bad": None}]}})


def test_bytes_shrink_to_the_one_that_matters():
    assert shrink(case(b'{"a":"' + b"b" * 5000 + b'\xff"}'), lambda c: b"\xff" in c.steps[0].data) == case(
        b"\xff"
    )


def test_an_unusual_character_that_does_not_matter_goes_from_the_middle_of_a_text():
    def fails(candidate):
        text = candidate.steps[0].message
        return isinstance(text, str) and text.startswith("a") and text.endswith("!")

    assert shrink(case("a\n!"), fails) == case("a!")


def test_nesting_shrinks_in_pairs():
    def fails(candidate):
        data = candidate.steps[0].data
        return deeper_than(data, 300) and data.count(b"[") == data.count(b"]")

    assert len(shrink(case(b"[" * 20000 + b"]" * 20000), fails).steps[0].data) < 640


def test_a_bound_keeps_the_smallest_so_far(monkeypatch):
    monkeypatch.setattr(shrinking, "MAX_PLAYS", 1)
    assert shrink(case(1, 2, 3, 4), lambda candidate: True) == case(3, 4)


@given(st.lists(st.binary(max_size=12).map(lambda data: data.replace(b"a", b"\n")) | st.just(b"\n")))
def test_lines_do_not_depend_on_how_the_stream_is_cut(chunks):
    lines = Lines(limit=10)
    got = [line for chunk in chunks for line in lines.feed(chunk)]
    assert got == [line if len(line) <= 10 else None for line in b"".join(chunks).split(b"\n")[:-1]]


def test_a_byte_that_is_not_utf_8_gives_way_to_a_letter_where_a_value_is_needed():
    def fails(candidate):
        return bool(re.fullmatch(rb'\{"id":".+"\}', candidate.steps[0].data))

    assert shrink(case(b'{"id":"\xff"}'), fails) == case({"id": "a"})
