from codecs import BOM_UTF8
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_skew.protocol.sse import Block, Blocks


@pytest.mark.parametrize(
    ("stream", "blocks"),
    [
        (b"event: message\ndata: {}\n\n", [Block(b"{}", event="message")]),
        (b"data:a\ndata\ndata:  b\n\n", [Block(b"a\n\n b")]),
        (b"id: 7\nretry: 5\ndata:\n\n", [Block(b"", id="7", retry="5")]),
        (b"id: 1\ndata: a\n\ndata: b\n\n", [Block(b"a", id="1"), Block(b"b")]),
        (b"id: a\0b\ndata: \xff\n\n", [Block(b"\xff")]),
        (b": comment\n\nData: a\nother: b\n\n", []),
        (b"data: unfinished\n", []),
        (BOM_UTF8 * 2 + b"data: a\n\n", []),
    ],
)
def test_events_are_read_as_the_standard_says(stream, blocks):
    assert Blocks().feed(stream) == blocks


@pytest.mark.parametrize("long", [b"data: " + b"a" * 40 + b"\n", b"data: aaaaaaaa\n" * 5])
def test_an_event_over_the_limit_is_marked_and_the_next_is_whole(long):
    assert Blocks(limit=20).feed(long + b"\ndata: b\n\n") == [None, Block(b"b")]


WORDS = st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0"), max_size=5)
DATA = st.lists(WORDS, min_size=1, max_size=3).map(lambda lines: "\n".join(lines).encode())


@given(st.lists(st.builds(Block, DATA, *[st.none() | WORDS] * 3), max_size=4), st.data())
def test_chunking_line_ends_comments_and_a_bom_change_nothing(blocks, data):
    stream = data.draw(st.sampled_from([b"", BOM_UTF8]))
    for block in blocks:
        fields = {"id": block.id, "event": block.event, "retry": block.retry}
        lines = [f"{name}: {value}".encode() for name, value in fields.items() if value is not None]
        lines += [b"data: " + line for line in block.data.split(b"\n")]
        lines.insert(data.draw(st.integers(0, len(lines))), b": keep-alive")
        for line in [*lines, b""]:
            # A bare LF straight after a CR would be the rest of that line's end.
            ends = [b"\r", b"\r\n"] + ([] if not line and stream.endswith(b"\r") else [b"\n"])
            stream += line + data.draw(st.sampled_from(ends))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=30)))
    for edges in ([0, *cuts, len(stream)], range(len(stream) + 1)):
        parser = Blocks()
        assert [block for a, b in pairwise(edges) for block in parser.feed(stream[a:b])] == blocks
