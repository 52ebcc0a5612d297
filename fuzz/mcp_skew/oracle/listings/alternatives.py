"""Compare which types, listed values and branches two places offer, and pair the arms that both have."""

from collections import defaultdict
from collections.abc import Iterator

from hypothesis_mcp.jsontext import ABSENT, Json, json_type
from mcp_skew.oracle.listings.arms import Arm, family
from mcp_skew.oracle.listings.context import Context
from mcp_skew.oracle.listings.differences import Difference, Site, Topic, effect, one_or_all, sketch
from mcp_skew.oracle.listings.nodes import TYPES, Place, canonical

Pairs = list[tuple[Arm, Arm]]


def paired(context: Context, old: list[Arm], new: list[Arm]) -> Pairs:
    """Each arm that lists no values, with the one that it most likely became."""
    ours, theirs = ([arm for arm in side if arm.values is None] for side in (old, new))
    kin = [(left, right) for left in ours for right in theirs if family(left.type) == family(right.type)]
    context.budget.spend(len(kin))
    if len(kin) > len({family(left.type) for left, _ in kin}):
        outlines = {arm: context.outlines.of(arm.parts) for arm in ours + theirs}
        # The arms that did not change come first, which spares measuring the distance to them.
        same = _one_to_one([(left, right) for left, right in kin if outlines[left] == outlines[right]])
        settled = {arm for pair in same for arm in pair}
        rest = [pair for pair in kin if settled.isdisjoint(pair)]
        kin = same + sorted(rest, key=lambda pair: _distance(context, *pair))
    return _one_to_one(kin)


def _one_to_one(candidates: Pairs) -> Pairs:
    pairs: dict[Arm, Arm] = {}
    taken = set()
    for left, right in candidates:
        if left not in pairs and right not in taken:
            pairs[left] = right
            taken.add(right)
    return list(pairs.items())


def _distance(context: Context, left: Arm, right: Arm) -> tuple[int, ...]:
    shared = sorted(left.names & right.names)
    context.budget.spend(len(shared))
    tags = sum(context.arms.tags_differ(left, right, name) for name in shared)
    outline = context.outlines.of
    unlike = sum(outline(left.member(name)) != outline(right.member(name)) for name in shared)
    unlike += outline(left.item(0)) != outline(right.item(0))
    ours, theirs = ({key for part in arm.parts for key in part.rules} for arm in (left, right))
    names = len(left.names ^ right.names) - len(shared)
    return tags, names, len(left.required ^ right.required), unlike, len(ours ^ theirs)


def unpaired(
    context: Context, site: Site, old: list[Arm], new: list[Arm], pairs: Pairs
) -> Iterator[Difference]:
    """What only one side offers, with one difference for each keyword that is to blame."""
    lost, gained = (
        _refused(context, old, site.old, new, site.new),
        _refused(context, new, site.new, old, site.old),
    )
    # Where both sides only list values, a value of another type is just another value.
    only_lists = all(arm.rule("enum") or arm.type == "null" for arm in old + new)
    old_arms, new_arms = (
        _arms_by_keyword(old, dict(pairs), new),
        _arms_by_keyword(new, {b: a for a, b in pairs}, old),
    )
    old_values, new_values = (
        _values_by_keyword(lost, new, only_lists),
        _values_by_keyword(gained, old, only_lists),
    )
    for keyword, shown in (("type", _types), ("enum", _listed), ("anyOf", _sketches)):
        dropped, added = tuple(old_arms[keyword]), tuple(new_arms[keyword])
        values = tuple(old_values[keyword]), tuple(new_values[keyword])
        # One list of values may be used both alone and in a union.
        lists = frozenset(part for arm in old + new for part in arm.parts if "enum" in part.rules)
        if (
            dropped
            or added
            or (any(values) and (keyword == "type" or context.is_first(lists or site, canonical(values))))
        ):
            before, after = map(shown, ([*dropped], [*added]) if keyword == "anyOf" else (old, new))
            kind = effect(dropped or values[0], added or values[1])
            yield Difference(Topic.VALUES, kind, keyword, site, before, after, dropped, added, *values)


def _refused(
    context: Context, arms: list[Arm], place: Place, others: list[Arm], other_place: Place
) -> list[Json]:
    """The listed values of one side that the other refuses."""
    plain = [arm for arm in others if arm.is_plain]
    surely = {text for arm in plain for text in arm.values or ()}
    types = {arm.type for arm in plain if arm.values is None}
    listed = {text: value for arm in arms for text, value in (arm.values or {}).items()}
    return [
        value
        for text, value in listed.items()
        if text not in surely and json_type(value) not in types
        if context.validation.accepts(place, value) and not context.validation.accepts(other_place, value)
    ]


def _arms_by_keyword(arms: list[Arm], partners: dict[Arm, Arm], others: list[Arm]) -> dict[str, list[Arm]]:
    found = defaultdict(list)
    families = {family(one.type) for one in others}
    unlisted = {family(one.type) for one in others if one.values is None}
    for arm in arms:
        kin = family(arm.type)
        if arm in partners:
            if (arm.type, partners[arm].type) == ("number", "integer"):
                found["type"].append(arm)
        elif arm.values is None:
            found["anyOf" if kin in unlisted else "enum" if kin in families else "type"].append(arm)
    return found


def _values_by_keyword(values: list[Json], others: list[Arm], only_lists: bool) -> dict[str, list[Json]]:
    found = defaultdict(list)
    families = {family(one.type) for one in others}
    for value in values:
        has_kin = family(json_type(value)) in families
        found["enum" if has_kin or (only_lists and value is not None) else "type"].append(value)
    return found


def _types(arms: list[Arm]) -> list[str]:
    # A list of whole numbers has the type integer, whether or not it says so.
    types = {
        name for arm in arms for name in (map(json_type, arm.values.values()) if arm.values else [arm.type])
    }
    return [name for name in TYPES if name in types]


def _listed(arms: list[Arm]) -> Json:
    if not any(arm.rule("enum") for arm in arms):
        return ABSENT
    return [value for arm in arms for value in (arm.values or {}).values()]


def _sketches(arms: list[Arm]) -> Json:
    return one_or_all([sketch(arm.parts) | {"type": arm.type} for arm in arms[:10]])
