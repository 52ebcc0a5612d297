"""Walk two schemas side by side, and list where they differ in meaning.

The walk errs on one side only. Where the new schema refuses a value that the old one accepts, or the
reverse, it claims so. It may claim too much, and `witnesses` then tries to settle each claim. The one
exception is a member that only one side declares, which is listed as added or removed.
"""

import math
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple

from hypothesis_mcp.jsontext import ABSENT, Json, Path, json_type
from mcp_skew.oracle.listings import notes
from mcp_skew.oracle.listings.arms import CONDITIONS, SIZES, Arm, Arms, Bound, family, is_forbidden, is_free
from mcp_skew.oracle.listings.change import Kind
from mcp_skew.oracle.listings.likeness import Likeness
from mcp_skew.oracle.listings.limits import Budget
from mcp_skew.oracle.listings.nodes import TYPES, Node, Place, canonical, written
from mcp_skew.oracle.listings.validation import Validation

EXTRA = "extra"
"""The name that a witness gives to a member that no schema declares."""


class Topic(Enum):
    VALUES = auto()
    """Which values are accepted. The kind is narrowed, widened, or altered for both at once."""
    MEMBER = auto()
    NOTE = auto()
    UNREAD = auto()


class Step(NamedTuple):
    """From an object or array to one value in it."""

    old: Arm
    new: Arm
    key: str | int


@dataclass(frozen=True)
class Site:
    """One value, as the two schemas see it."""

    old: Place
    new: Place
    path: Path = ()
    route: tuple[Step, ...] = ()
    name: str = ""
    """What a reader calls the value, such as `edits[].text`."""
    is_renamed: bool = False
    default_is_moot: bool = False

    def inner(self, step: Step, old: Place, new: Place, path: Path, suffix: str) -> "Site":
        name = (self.name + suffix) if self.name else suffix.removeprefix(".")
        return Site(old, new, self.path + path, (*self.route, step), name, self.is_renamed)


@dataclass(frozen=True)
class Difference:
    topic: Topic
    kind: Kind
    keyword: str
    site: Site
    old: Json = ABSENT
    new: Json = ABSENT
    """What each side has for the keyword, to be shown."""
    old_arms: tuple[Arm, ...] = ()
    new_arms: tuple[Arm, ...] = ()
    """The arms that differ, in which to look for a witness."""
    lost: tuple[Json, ...] = ()
    gained: tuple[Json, ...] = ()
    """The listed values that only one side accepts."""
    member: str | None = None

    @property
    def path(self) -> Path:
        return self.site.path + ((self.keyword,) if self.member is None else ("properties", self.member))


def differences(old: Place, new: Place) -> list[Difference]:
    return list(_Walk(Site(old, new)).run())


def _kind(narrows: object, widens: object) -> Kind:
    return Kind.ALTERED if narrows and widens else Kind.NARROWED if narrows else Kind.WIDENED


def _presence(before: object, after: object) -> Kind:
    return Kind.ALTERED if before and after else Kind.REMOVED if before else Kind.ADDED


def _one_or_all(values: list[Json]) -> Json:
    return ABSENT if not values else values[0] if len(values) == 1 else values


def _sketch(node: Node, depth: int = 2) -> Json:
    """The top of a node as JSON, to be shown."""
    if depth < 0:
        return "..."
    return {
        key: written(value, lambda one: _sketch(one, depth - 1)) for key, value in node.rules.items()
    } | node.unread


class _Walk:
    """Breadth first, so that a definition that is used in several places is reported at the shallowest."""

    def __init__(self, root: Site) -> None:
        self._budget = Budget()
        self._arms = Arms(self._budget)
        self._likeness = Likeness(self._budget)
        self._validation = Validation(self._budget)
        self._pending = deque([root])
        self._seen: set[tuple[Any, ...]] = set()

    def run(self) -> Iterator[Difference]:
        while self._pending:
            site = self._pending.popleft()
            self._budget.spend(1 + len(site.route))
            if site.old or site.new:
                found = list(self._alternatives(site))
                yield from found
                yield from self._notes(site, with_branches=not found)

    def _is_first(self, *cause: Any) -> bool:
        is_first = cause not in self._seen
        self._seen.add(cause)
        return is_first

    def _notes(self, site: Site, *, with_branches: bool) -> Iterator[Difference]:
        old, new = notes.gather(site.old, self._budget), notes.gather(site.new, self._budget)
        for keyword, lost, gained in notes.differing(old, new, with_branches=with_branches):
            is_moot = keyword == "default" and site.default_is_moot
            if is_moot or (site.is_renamed and keyword in notes.LABELS):
                continue
            if self._is_first(keyword, tuple(one.node for one in lost), tuple(one.node for one in gained)):
                before, after = (_one_or_all([one.value for one in side]) for side in (lost, gained))
                yield Difference(Topic.NOTE, _presence(lost, gained), keyword, site, before, after)

    def _alternatives(self, site: Site) -> Iterator[Difference]:
        """Compare the types and listed values at a site, and pair the other arms."""
        old, new = self._arms.of(site.old), self._arms.of(site.new)
        if not self._is_first(tuple(old), tuple(new)):
            return
        if unread := list(self._unread(site, old, new)):
            yield from unread
            if any(one.keyword in ("$ref", "type", "schema") for one in unread):
                return  # Nothing is known of the value on one side.
        lost, gained = (
            self._refused(old, site.old, new, site.new),
            self._refused(new, site.new, old, site.old),
        )
        old_open, new_open = ([arm for arm in side if arm.values is None] for side in (old, new))
        pairs, dropped, added = self._paired(old_open, new_open)
        is_listed = any(arm.rule("enum") for arm in old + new)
        whole = Difference(Topic.VALUES, Kind.ALTERED, "type", site, _types(old), _types(new))

        def split(
            arms: list[Arm], values: list[Json], others: list[Arm]
        ) -> dict[str, tuple[list[Arm], list[Json]]]:
            """Sort what one side alone accepts by the keyword that is to blame."""
            blamed: dict[str, tuple[list[Arm], list[Json]]] = {
                key: ([], []) for key in ("type", "enum", "anyOf")
            }
            for arm in arms:
                kin = [one for one in others if family(one.type) == family(arm.type)]
                keyword = "anyOf" if any(one.values is None for one in kin) else "enum" if kin else "type"
                blamed[keyword][0].append(arm)
            families = {family(one.type) for one in others}
            for value in values:
                is_typed = not is_listed or ((old_open or new_open or value is None) and others)
                blamed["type" if is_typed and family(json_type(value)) not in families else "enum"][1].append(
                    value
                )
            return blamed

        ours, theirs = split(dropped, lost, new), split(added, gained, old)
        for left, right in pairs:
            if left.type != right.type:
                ours["type"][0].extend([left] * (left.type == "number"))
                theirs["type"][0].extend([right] * (right.type == "number"))
        for keyword, (old_arms, old_values) in ours.items():
            new_arms, new_values = theirs[keyword]
            if not (old_arms or old_values or new_arms or new_values):
                continue
            if keyword == "enum" and not self._is_first(
                _listing(old), _listing(new), canonical([lost, gained])
            ):
                continue
            shown = {"enum": _listed, "anyOf": _sketches, "type": _types}[keyword]
            before, after = (
                (shown(old_arms), shown(new_arms)) if keyword == "anyOf" else (shown(old), shown(new))
            )
            yield replace(
                whole,
                kind=_kind(old_arms or old_values, new_arms or new_values),
                keyword=keyword,
                old=before,
                new=after,
                old_arms=tuple(old_arms),
                new_arms=tuple(new_arms),
                lost=tuple(old_values),
                gained=tuple(new_values),
            )
        for left, right in pairs:
            if self._is_first(left, right):
                yield from self._arm(site, left, right)

    def _unread(self, site: Site, old: list[Arm], new: list[Arm]) -> Iterator[Difference]:
        def uses(arms: list[Arm]) -> dict[str, dict[str, Json]]:
            found: dict[str, dict[str, Json]] = {}
            for keyword, value in (
                pair for arm in arms for part in arm.parts for pair in part.unread.items()
            ):
                found.setdefault(keyword, {})[canonical(value)] = value
            return found

        before, after = uses(old), uses(new)
        for keyword in sorted(before.keys() | after.keys()):
            left, right = before.get(keyword, {}), after.get(keyword, {})
            if left.keys() != right.keys():
                shown = (_one_or_all(list(side.values())) for side in (left, right))
                yield Difference(Topic.UNREAD, _presence(left, right), keyword, site, *shown)

    def _refused(self, arms: list[Arm], place: Place, others: list[Arm], other_place: Place) -> list[Json]:
        """The listed values of one side that the other refuses."""
        plain = [arm for arm in others if arm.is_plain]
        surely = {text for arm in plain for text in arm.values or ()}
        types = {arm.type for arm in plain if arm.values is None}
        listed = {text: value for arm in arms for text, value in (arm.values or {}).items()}
        return [
            value
            for text, value in listed.items()
            if text not in surely and json_type(value) not in types
            if self._validation.accepts(place, value) and not self._validation.accepts(other_place, value)
        ]

    def _paired(self, old: list[Arm], new: list[Arm]) -> tuple[list[tuple[Arm, Arm]], list[Arm], list[Arm]]:
        """Each arm with the one that it most likely became, then the old and new arms that are left."""
        self._budget.spend(len(old) * len(new))
        kin = [(left, right) for left in old for right in new if family(left.type) == family(right.type)]
        if any(count > 1 for count in Counter(family(left.type) for left, _ in kin).values()):
            kin.sort(key=lambda pair: self._distance(*pair))
        pairs: dict[Arm, Arm] = {}
        taken = set()
        for left, right in kin:
            if left not in pairs and right not in taken:
                pairs[left] = right
                taken.add(right)
        return (
            list(pairs.items()),
            [one for one in old if one not in pairs],
            [one for one in new if one not in taken],
        )

    def _distance(self, left: Arm, right: Arm) -> tuple[int, ...]:
        ours, theirs = ({self._likeness.outline(part) for part in arm.parts} for arm in (left, right))
        if ours == theirs:
            return ()
        shared = sorted(left.names & right.names)
        tags = sum(self._arms.tags_differ(left, right, name) for name in shared)
        unlike = sum(self._outline(left.member(name)) != self._outline(right.member(name)) for name in shared)
        rules = [{key for part in arm.parts for key in part.rules} for arm in (left, right)]
        names = len(left.names ^ right.names) - len(shared)
        return tags, names, len(left.required ^ right.required), unlike, len(rules[0] ^ rules[1])

    def _outline(self, place: Place) -> frozenset[str]:
        return frozenset(map(self._likeness.outline, place))

    def _arm(self, site: Site, old: Arm, new: Arm) -> Iterator[Difference]:
        here = Difference(Topic.VALUES, Kind.ALTERED, "", site, old_arms=(old,), new_arms=(new,))
        yield from self._unread(site, [old], [new])
        for keyword, narrows, widens, before, after in (*_limits(old, new), *self._conditions(old, new)):
            if narrows or widens:
                yield replace(here, kind=_kind(narrows, widens), keyword=keyword, old=before, new=after)
        if old.type == "object":
            yield from self._members(here, old, new)
        elif old.type == "array":
            prefix = max(old.prefix, new.prefix)
            self._budget.spend(prefix)
            for index in range(int(min(prefix + 1, old.max_size, new.max_size))):
                path, suffix = (
                    (("prefixItems", index), f"[{index}]") if index < prefix else (("items",), "[]")
                )
                self._pending.append(
                    site.inner(Step(old, new, index), old.item(index), new.item(index), path, suffix)
                )

    def _conditions(self, old: Arm, new: Arm) -> Iterator["_Claim"]:
        for keyword in (*CONDITIONS, "oneOf"):
            before, after = old.conditions(keyword), new.conditions(keyword)
            lost = [one for one in before if not any(self._likeness.alike(one, other) for other in after)]
            gained = [one for one in after if not any(self._likeness.alike(one, other) for other in before)]
            if lost or gained:
                # A pattern also exempts the members that it matches from `additionalProperties`.
                both = keyword == "patternProperties"
                shown = (_one_or_all(list(map(_sketch, side))) for side in (lost, gained))
                yield _Claim(keyword, both or bool(gained), both or bool(lost), *shown)

    def _members(self, here: Difference, old: Arm, new: Arm) -> Iterator[Difference]:
        site = here.site

        def visit(name: str, new_name: str) -> None:
            inner = site.inner(
                Step(old, new, name), old.member(name), new.member(new_name), ("properties", name), f".{name}"
            )
            is_moot = (name in old.required) != (new_name in new.required)
            self._pending.append(
                replace(inner, is_renamed=site.is_renamed or name != new_name, default_is_moot=is_moot)
            )

        def member(kind: Kind, name: str, before: Json = ABSENT, after: Json = ABSENT) -> Difference:
            return replace(
                here, topic=Topic.MEMBER, kind=kind, keyword="properties", member=name, old=before, new=after
            )

        renames = self._renames(old, new)
        declared = {name for arm in (old, new) for members in arm.rule("properties") for name in members}
        for name in sorted((declared | old.required | new.required) - set(renames.values())):
            self._budget.spend()
            before, after = old.member(name), new.member(name)
            was_required, is_required = name in old.required, name in new.required
            if name in renames:
                yield member(Kind.RENAMED, name, name, renames[name])
                visit(name, renames[name])
                continue
            if name in old.names and name not in new.names:
                yield member(Kind.REMOVED, name, before=_one_or_all(list(map(_sketch, before))))
                if was_required or not is_required:
                    continue
            # An object that declares no members holds data, so callers may well have used the name already.
            was_unused = is_forbidden(before) or (is_free(before) and bool(old.names or not site.route))
            if name in new.names and name not in old.names and was_unused and not was_required:
                shown = _one_or_all(list(map(_sketch, after)))
                yield replace(
                    member(Kind.ADDED, name, after=shown), keyword="required" if is_required else "properties"
                )
                continue
            if was_required != is_required:
                kind = _kind(is_required, was_required)
                yield replace(
                    here, kind=kind, keyword="required", member=name, old=was_required, new=is_required
                )
            visit(name, name)
        before, after = old.member(None), new.member(None)
        if is_forbidden(before) != is_forbidden(after):
            shown = (
                not is_forbidden(side) and _sketch(side[0] if side else Node()) for side in (before, after)
            )
            was, now = (True if one == {} else one for one in shown)
            yield replace(
                here, kind=_kind(now is False, was is False), keyword="additionalProperties", old=was, new=now
            )
        else:
            step = Step(old, new, unused_name(old, new))
            self._pending.append(site.inner(step, before, after, ("additionalProperties",), ".*"))

    def _renames(self, old: Arm, new: Arm) -> dict[str, str]:
        """The members that left, each with the only one that came and looks like it."""
        gone, come = (
            sorted(old.names - new.names - new.required),
            sorted(new.names - old.names - old.required),
        )
        renames: dict[str, str] = {}
        for by_description in (True, False) if gone and come else ():
            found = sole_matches(
                {name: self._looks(old, name, by_description) for name in gone if name not in renames},
                {
                    name: self._looks(new, name, by_description)
                    for name in come
                    if name not in renames.values()
                },
            )
            renames |= found
        return renames

    def _looks(self, arm: Arm, name: str, by_description: bool) -> object:
        described = notes.gather(arm.member(name), self._budget).get("description", {})
        is_required = name in arm.required
        # Two optional members of one type have too little in common, if they are described differently.
        told = frozenset(described) if by_description or not is_required else None
        return self._outline(arm.member(name)), is_required, told


def sole_matches(old: dict[str, object], new: dict[str, object]) -> dict[str, str]:
    """Pair the names whose values are equal, and shared with no other name."""
    counts = Counter(old.values()), Counter(new.values())
    named = {value: name for name, value in new.items()}
    return {name: named[value] for name, value in old.items() if counts[0][value] == counts[1][value] == 1}


def unused_name(*arms: Arm) -> str:
    name = EXTRA
    while any(name in members for arm in arms for members in arm.rule("properties")):
        name += "_"
    return name


def _types(arms: list[Arm]) -> list[str]:
    return [type for type in TYPES if any(arm.type == type for arm in arms)]


def _listing(arms: list[Arm]) -> frozenset[Node]:
    return frozenset(part for arm in arms for part in arm.parts)


def _listed(arms: list[Arm]) -> Json:
    if not any(arm.rule("enum") for arm in arms):
        return ABSENT
    return [value for arm in arms for value in (arm.values or {}).values()]


def _sketches(arms: list[Arm]) -> Json:
    return _one_or_all(
        [{key: one for part in arm.parts for key, one in _sketch(part).items()} for arm in arms]
    )


class _Claim(NamedTuple):
    keyword: str
    narrows: bool
    widens: bool
    old: Json
    new: Json


def _limits(old: Arm, new: Arm) -> Iterator[_Claim]:
    """Compare the keywords that hold no subschema."""
    if old.type in SIZES:
        low, high = (f"{end}{SIZES[old.type]}" for end in ("min", "max"))
        # Required members make up a size by themselves.
        floor = min(len(old.required), len(new.required)) if old.type == "object" else 0
        before, after = max(old.min_size, floor), max(new.min_size, floor)
        yield _Claim(low, after > before, after < before, old.min_size or ABSENT, new.min_size or ABSENT)
        was, now = (ABSENT if arm.max_size == math.inf else arm.max_size for arm in (old, new))
        yield _Claim(high, new.max_size < old.max_size, new.max_size > old.max_size, was, now)
    for keyword in {"string": ("pattern", "format"), "array": ("uniqueItems",)}.get(old.type, ()):
        ours, theirs = set(old.rule(keyword)), set(new.rule(keyword))
        yield _Claim(
            keyword,
            not theirs <= ours,
            not ours <= theirs,
            _one_or_all(sorted(ours)),
            _one_or_all(sorted(theirs)),
        )
    if family(old.type) == "number":
        yield from _number_limits(old, new)


def _number_limits(old: Arm, new: Arm) -> Iterator[_Claim]:
    for keyword in ("minimum", "maximum"):
        bounds = old.bound(keyword), new.bound(keyword)
        before, after = (
            (math.inf, True)
            if one is None
            else one.on_integers()
            if "integer" in (old.type, new.type)
            else one
            for one in bounds
        )
        was, now = (_shown_bound(keyword, one) for one in bounds)
        yield _Claim(keyword, after < before, after > before, was, now)
    ours, theirs = old.rule("multipleOf"), new.rule("multipleOf")
    narrows = bool(theirs) and _breaks_step(old, new)
    widens = bool(ours) and _breaks_step(new, old)
    yield _Claim("multipleOf", narrows, widens, _one_or_all(ours), _one_or_all(theirs))
    # Of numbers, as of `int32`, a format is a promise that no validator checks.
    ours, theirs = sorted(set(old.rule("format"))), sorted(set(new.rule("format")))
    yield _Claim(
        "format",
        not set(theirs) <= set(ours),
        not set(ours) <= set(theirs),
        _one_or_all(ours),
        _one_or_all(theirs),
    )


def _breaks_step(source: Arm, target: Arm) -> bool:
    return target.step is not None and (source.step is None or source.step % target.step != 0)


def _shown_bound(keyword: str, bound: Bound | None) -> Json:
    if bound is None:
        return ABSENT
    limit = -bound.limit if keyword == "minimum" else bound.limit
    number = int(limit) if limit.denominator == 1 and abs(limit) < 2**64 else float(limit)
    return number if bound.is_inclusive else {"exclusive": number}
