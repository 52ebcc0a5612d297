"""Tell whether two nodes have the same constraints, whatever their order, notes and use of references."""

import hashlib
from typing import Any

from mcp_skew.oracle.listings.limits import MAX_REFERENCES_IN_A_ROW, Budget
from mcp_skew.oracle.listings.nodes import Node, canonical, inside, written

_UNORDERED = ("enum", "allOf", "anyOf", "oneOf")
_OUTLINE_DEPTH = 4


def _target(node: Node) -> Node:
    """What a node stands for, if it is only a reference."""
    for _ in range(MAX_REFERENCES_IN_A_ROW):
        if node.unread or node.rules.keys() != {"$ref"}:
            break
        node = node.rules["$ref"]
    return node


class Likeness:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._outlines: dict[tuple[Node, int], str] = {}

    def outline(self, node: Node, depth: int = _OUTLINE_DEPTH) -> str:
        """A digest of the top few levels. It is good for pairing nodes, and proves nothing."""
        node = _target(node)
        if (node, depth) not in self._outlines:
            self._budget.spend()
            rules = {
                keyword: written(value, lambda one: self.outline(one, depth - 1) if depth else "")
                for keyword, value in node.rules.items()
            }
            rules |= {
                keyword: sorted(map(canonical, rules[keyword])) for keyword in _UNORDERED if keyword in rules
            }
            self._outlines[node, depth] = hashlib.sha256(canonical([rules, node.unread]).encode()).hexdigest()
        return self._outlines[node, depth]

    def alike(self, left: Node, right: Node) -> bool:
        """True only if the two have the same constraints at every depth."""
        pending, seen = [(left, right)], set()
        while pending:
            self._budget.spend()
            left, right = pair = tuple(map(_target, pending.pop()))
            if pair in seen:
                continue
            seen.add(pair)
            if self.outline(left, 0) != self.outline(right, 0):
                return False
            for keyword, value in left.rules.items():
                pending += zip(
                    self._held(keyword, value), self._held(keyword, right.rules[keyword]), strict=True
                )
        return True

    def _held(self, keyword: str, value: Any) -> list[Node]:
        held = list(inside(dict(sorted(value.items())) if isinstance(value, dict) else value))
        return sorted(held, key=self.outline) if keyword in _UNORDERED else held
