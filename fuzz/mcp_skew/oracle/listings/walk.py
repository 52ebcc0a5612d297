"""Walk two schemas side by side, and list where they differ in meaning.

The walk errs on one side only. Where the new schema refuses a value that the old one accepts, or the
reverse, it claims so. It may claim too much, and `witnesses` then tries to settle each claim. The one
exception is a member that only one side declares, which is listed as added or removed.
"""

from collections.abc import Iterator
from typing import Any

from hypothesis_mcp.jsontext import Json
from mcp_skew.oracle.listings import notes
from mcp_skew.oracle.listings.alternatives import paired, unpaired
from mcp_skew.oracle.listings.arms import CONDITIONS, Arm
from mcp_skew.oracle.listings.context import Context
from mcp_skew.oracle.listings.differences import (
    Difference,
    Site,
    Step,
    Topic,
    effect,
    one_or_all,
    presence,
    sketch,
)
from mcp_skew.oracle.listings.keywords import Claim, claims
from mcp_skew.oracle.listings.members import member_differences, shares_patterns
from mcp_skew.oracle.listings.nodes import Node, canonical

_MAX_NESTED_WALKS = 12
# If one of these cannot be read, nothing is known of the value, and other claims about it would be noise.
_DEFINING = ("$ref", "type", "schema")


def differences(root: Site) -> list[Difference]:
    return list(_walk(Context.new(), root))


def _walk(context: Context, root: Site) -> Iterator[Difference]:
    """Breadth first, so that a definition that is used in several places is reported at the shallowest."""
    context.pending.append(root)
    while context.pending:
        site = context.pending.popleft()
        if site.old or site.new:
            context.budget.spend(5 + len(site.route))
            found = list(_constraints(context, site))
            yield from found
            has_same_branches = all(one.keyword not in ("type", "enum", "anyOf") for one in found)
            yield from _notes(context, site, with_branches=has_same_branches)


def _notes(context: Context, site: Site, *, with_branches: bool) -> Iterator[Difference]:
    old, new = notes.gather(site.old, context.budget), notes.gather(site.new, context.budget)
    for keyword, lost, gained in notes.differing(old, new, with_branches=with_branches):
        if (keyword == "default" and site.default_is_moot) or (site.is_renamed and keyword in notes.LABELS):
            continue
        if context.is_first(keyword, *(tuple(one.node for one in side) for side in (lost, gained))):
            before, after = (one_or_all([one.value for one in side]) for side in (lost, gained))
            yield Difference(Topic.NOTE, presence(lost, gained), keyword, site, before, after)


def _constraints(context: Context, site: Site) -> Iterator[Difference]:
    old, new = (
        [arm for arm in context.arms.of(place) if arm.type == "object" or not site.is_object]
        for place in (site.old, site.new)
    )
    if not context.is_first(tuple(old), tuple(new)):
        return
    unread = list(_unread(site, old, new))
    yield from unread
    if not any(one.keyword in _DEFINING for one in unread):
        pairs = paired(context, old, new)
        yield from unpaired(context, site, old, new, pairs)
        for left, right in pairs:
            if context.is_first(left, right):
                yield from _arms(context, site, left, right)


def _unread(site: Site, old: list[Arm], new: list[Arm]) -> Iterator[Difference]:
    def uses(arms: list[Arm]) -> dict[str, dict[str, Json]]:
        found: dict[str, dict[str, Json]] = {}
        for part in dict.fromkeys(part for arm in arms for part in arm.parts):
            for keyword, value in part.unread.items():
                found.setdefault(keyword, {})[canonical(value)] = value
        return found

    before, after = uses(old), uses(new)
    for keyword in sorted(before.keys() | after.keys()):
        left, right = before.get(keyword, {}), after.get(keyword, {})
        if left.keys() != right.keys():
            shown = (one_or_all(list(side.values())) for side in (left, right))
            yield Difference(Topic.UNREAD, presence(left, right), keyword, site, *shown)


def _arms(context: Context, site: Site, old: Arm, new: Arm) -> Iterator[Difference]:
    context.budget.spend(len(old.parts) + len(new.parts))
    yield from _unread(site, [old], [new])
    for keyword, narrows, widens, before, after in (*claims(old, new), *_conditions(context, old, new)):
        if narrows or widens:
            yield Difference(
                Topic.VALUES, effect(narrows, widens), keyword, site, before, after, (old,), (new,)
            )
    if old.type == "object":
        yield from member_differences(context, site, old, new)
    elif old.type == "array":
        prefix = max(old.prefix, new.prefix)
        for index in range(int(min(prefix + 1, old.max_size, new.max_size))):
            path, suffix = (("prefixItems", index), f"[{index}]") if index < prefix else (("items",), "[]")
            step = Step(old, new, index)
            context.pending.append(site.inner(step, old.item(index), new.item(index), path, suffix))


def _conditions(context: Context, old: Arm, new: Arm) -> Iterator[Claim]:
    """Compare the keywords that are not taken apart. One that is gained narrows, and one that is lost widens."""
    for keyword in (*CONDITIONS, "oneOf"):
        is_patterns = keyword == "patternProperties"
        before, after = old.conditions(keyword), new.conditions(keyword)
        if not (before or after) or (is_patterns and shares_patterns(old, new)):
            continue
        same = [(one, other) for one in before for other in after if _are_same_rules(context, one, other)]
        lost = [one for one in before if all(one is not kept for kept, _ in same)]
        gained = [one for one in after if all(one is not kept for _, kept in same)]
        if lost or gained:
            shown = (one_or_all([_shown(keyword, one) for one in side]) for side in (lost, gained))
            # A pattern also exempts the members that it matches from `additionalProperties`.
            yield Claim(keyword, is_patterns or bool(gained), is_patterns or bool(lost), *shown)


def _shown(keyword: str, condition: Node) -> Json:
    rules = sketch((condition,))
    return rules[keyword] if rules.keys() == {keyword} else rules


def _are_same_rules(context: Context, old: Node, new: Node) -> bool:
    return old.rules.keys() == new.rules.keys() and all(
        _are_same_branches(context, value, new.rules[keyword])
        if keyword in ("allOf", "anyOf", "oneOf")
        else _are_same(context, value, new.rules[keyword])
        for keyword, value in old.rules.items()
    )


def _are_same(context: Context, old: Any, new: Any) -> bool:
    """True if two values of a rule certainly mean the same."""
    context.budget.spend()
    if isinstance(old, Node) and isinstance(new, Node):
        if (old, new) not in context.same:
            context.same[old, new] = context.depth < _MAX_NESTED_WALKS and all(
                one.topic is Topic.NOTE for one in _walk(context.nested(old, new), Site((old,), (new,)))
            )
        return context.same[old, new]
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_are_same(context, old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(_are_same(context, *pair) for pair in zip(old, new, strict=True))
    return bool(old == new)


def _are_same_branches(context: Context, old: list[Node], new: list[Node]) -> bool:
    """Their order is no matter."""
    left = list(new)
    for branch in old:
        match = next((one for one in left if _are_same(context, branch, one)), None)
        if match is None:
            return False
        left.remove(match)
    return not left
