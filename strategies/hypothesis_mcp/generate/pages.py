"""Ways to go through a list that has several pages: with altered, repeated and borrowed cursors."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, product

from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.case.edits import Edit
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.jsontext import ABSENT, Json
from hypothesis_mcp.spec.methods import LISTS

# For a member of a cursor: each way in which an offset, a key or a flag can be out of range or of another type.
_VALUES: tuple[Json, ...] = (-1, -3, 0, 10**6, 10**30, 1.5, "2", "", True, None, [], {})
_MEMBERS = 3
_MOST_PAGES = 30
_EDITS = (
    *(Edit.of("set_member", index, value) for index, value in product(range(_MEMBERS), _VALUES)),
    *(Edit.of(name, at) for name, at in product(("truncate", "change"), (0, 0.5, 1))),
    *(Edit.of("extend", text) for text in ("A", "0", "=", " ", "é", "\0")),
)


def sweep_pages(s: Scenes) -> Iterator[Case]:
    """Nothing where every list has one page. A list's edits go to different lists in turn, and all to the first."""
    cursors = {method: [c for owner, c in s.catalog.cursors if owner == method] for method in LISTS}
    paged = [method for method in LISTS if cursors[method]]
    for number, method in enumerate(paged):
        first = s.send(method)
        edits = [edit for edit in _EDITS if edit.apply(cursors[method][0]) is not ABSENT]
        for edit in edits[number :: len(paged)] if number else edits:
            yield s.case(first, replace(s.page(method, 2), edit=(("/params/cursor", edit),)))
        for other in (one for one in LISTS if one != method):
            yield s.case(first, s.page(other, 2))
        yield s.case(*_two_readings(s, method, min(len(cursors[method]), _MOST_PAGES)))


def _two_readings(s: Scenes, method: str, later_pages: int) -> Iterator[Send]:
    """The second begins while a third is half done, which a server that keeps its place may not survive."""
    ids = count(1)
    for pages in (later_pages, later_pages // 2, later_pages):
        yield s.send(method, id=next(ids))
        yield from (s.page(method, next(ids)) for _ in range(pages))
