"""Digest the top few levels of a schema, to recognise it under another name or in another position.

An outline ignores order, notes and the use of references. It only guides pairing, and proves nothing.
"""

import hashlib
from collections import Counter

from mcp_skew.oracle.listings.limits import Budget
from mcp_skew.oracle.listings.nodes import Node, Place, canonical, written

_UNORDERED = {"enum", "allOf", "anyOf", "oneOf"}
_DEPTH = 4


class Outlines:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._known: dict[tuple[Node, int], str] = {}

    def of(self, place: Place) -> tuple[str, ...]:
        return tuple(sorted({self._outline(node, _DEPTH) for node in place}))

    def _outline(self, node: Node, depth: int) -> str:
        node = node.target
        if (node, depth) not in self._known:
            self._budget.spend(5)
            rules = {
                keyword: written(value, lambda one: self._outline(one, depth - 1) if depth else "")
                for keyword, value in node.rules.items()
            }
            rules |= {key: sorted(map(canonical, rules[key])) for key in _UNORDERED & rules.keys()}
            self._known[node, depth] = hashlib.sha256(canonical([rules, node.unread]).encode()).hexdigest()
        return self._known[node, depth]


def sole_matches(old: dict[str, object], new: dict[str, object]) -> dict[str, str]:
    """Pair the names whose values are equal, and shared with no other name."""
    counts = Counter(old.values()), Counter(new.values())
    named = {value: name for name, value in new.items()}
    return {name: named[value] for name, value in old.items() if counts[0][value] == counts[1][value] == 1}
