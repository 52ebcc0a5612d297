"""Gather and compare what a schema says of a value without constraining it, such as its description."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from hypothesis_mcp.jsontext import Json
from mcp_skew.oracle.listings.limits import Budget
from mcp_skew.oracle.listings.nodes import Node, Place, canonical, inside

LABELS = frozenset(
    {
        "title",
        "examples",
        "example",
        "$comment",
        "deprecated",
        "readOnly",
        "writeOnly",
        "enumNames",
        "discriminator",
    }
)
"""The keywords that generators write unasked, or that only matter to a person who reads the schema."""

# The walk gets to the subschemas under these by itself.
_VISITED = {"properties", "additionalProperties", "prefixItems", "items"}


class Standing(Enum):
    OWN = auto()
    BRANCH = auto()
    """It is about one alternative, and comes and goes with that."""
    OVERRIDDEN = auto()
    """A note beside the reference replaces it, so writing the reference out drops it."""


class Note(NamedTuple):
    value: Json
    standing: Standing
    node: Node


Notes = dict[str, dict[str, Note]]
"""By keyword, then by the canonical text of the value."""


def gather(place: Place, budget: Budget) -> Notes:
    found: Notes = {}
    # Each node comes with the keywords that are overridden there, and whether the walk visits its members.
    pending = [(node, Standing.OWN, frozenset[str](), True) for node in place]
    seen = set()
    for node, standing, overridden, is_visited in pending:
        if node in seen:
            continue
        seen.add(node)
        budget.spend()
        for keyword, value in node.notes.items():
            if not (keyword == "description" and value in ("", None)):
                note = Note(value, Standing.OVERRIDDEN if keyword in overridden else standing, node)
                found.setdefault(keyword, {}).setdefault(canonical(value), note)
        for keyword, value in node.rules.items():
            if keyword in ("$ref", "allOf"):
                pending += [
                    (one, standing, overridden.union(node.notes), is_visited) for one in inside(value)
                ]
            elif not (is_visited and keyword in _VISITED):
                is_union = is_visited and keyword in ("anyOf", "oneOf")
                pending += [(one, Standing.BRANCH, frozenset(), is_union) for one in inside(value)]
    return found


def differing(old: Notes, new: Notes, *, with_branches: bool) -> Iterator[tuple[str, list[Note], list[Note]]]:
    """Each keyword whose notes differ, with the notes that were lost and those that were gained."""
    for keyword in sorted(old.keys() | new.keys()):
        before, after = old.get(keyword, {}), new.get(keyword, {})
        lost = [before[text] for text in sorted(before.keys() - after.keys())]
        gained = [after[text] for text in sorted(after.keys() - before.keys())]
        if lost and gained:
            yield keyword, lost, gained
        elif keyword == "default" and _in_force(before) != _in_force(after) and not (lost or gained):
            yield keyword, list(before.values())[:1], list(after.values())[:1]
        elif counted := [one for one in lost + gained if _counts(one, with_branches)]:
            # A note that gave way to one that was there already has been replaced, not lost.
            unveiled = [after[text] for text in sorted(_in_force(after) - _in_force(before))]
            veiled = [before[text] for text in sorted(_in_force(before) - _in_force(after))]
            yield (keyword, counted, unveiled) if lost else (keyword, veiled, counted)


def _counts(note: Note, with_branches: bool) -> bool:
    return note.standing is Standing.OWN or (with_branches and note.standing is Standing.BRANCH)


def _in_force(notes: dict[str, Note]) -> set[str]:
    return {text for text, note in notes.items() if note.standing is not Standing.OVERRIDDEN}
