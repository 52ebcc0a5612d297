"""Compare the members of two objects: which are declared, renamed and required, and what others are allowed."""

from collections.abc import Iterator
from dataclasses import replace

from mcp_skew.oracle.listings import notes
from mcp_skew.oracle.listings.arms import Arm, is_forbidden, is_free, unused_name
from mcp_skew.oracle.listings.change import Kind
from mcp_skew.oracle.listings.context import Context
from mcp_skew.oracle.listings.differences import Difference, Site, Step, Topic, effect, sketch
from mcp_skew.oracle.listings.outlines import sole_matches
from mcp_skew.oracle.listings.pattern_texts import name_for


def member_differences(context: Context, site: Site, old: Arm, new: Arm) -> Iterator[Difference]:
    """The differences of the objects themselves. The values of their members are queued for the walk."""
    renames = _renames(context, old, new)
    declared = {name for arm in (old, new) for members in arm.rule("properties") for name in members}
    for name in sorted((declared | old.required | new.required) - set(renames.values())):
        context.budget.spend()
        yield from _named(context, site, old, new, name, renames.get(name, name))
    if shares_patterns(old, new):
        [before], [after] = old.rule("patternProperties"), new.rule("patternProperties")
        for pattern in sorted(before):
            context.budget.spend(len(pattern))
            step, path = Step(old, new, name_for(pattern)), ("patternProperties", pattern)
            context.pending.append(site.inner(step, (before[pattern],), (after[pattern],), path, ".*"))
    yield from _undeclared(context, site, old, new)


def shares_patterns(old: Arm, new: Arm) -> bool:
    """True if both have the same `patternProperties`, so that those can be compared one by one."""
    uses = [
        [one.rules.get("patternProperties", {}).keys() for one in arm.conditions("patternProperties")]
        for arm in (old, new)
    ]
    return len(uses[0]) == 1 and uses[0] == uses[1]


def _named(
    context: Context, site: Site, old: Arm, new: Arm, name: str, new_name: str
) -> Iterator[Difference]:
    before, after = old.member(name), new.member(new_name)
    was_required, is_required = name in old.required, new_name in new.required
    here = Difference(
        Topic.MEMBER, Kind.RENAMED, "properties", site, old_arms=(old,), new_arms=(new,), member=name
    )
    # A nested object that declares no members holds data, so callers may well have used any name in it.
    was_unused = is_forbidden(before) or (is_free(before) and bool(old.names or not site.route))
    if name != new_name:
        yield replace(here, old=name, new=new_name)
    elif name in old.names and name not in new.names and not is_required:
        yield replace(here, kind=Kind.REMOVED, old=sketch(before))
        return
    elif name in new.names and name not in old.names and was_unused and not was_required:
        yield replace(
            here, kind=Kind.ADDED, keyword="required" if is_required else "properties", new=sketch(after)
        )
        return
    elif was_required != is_required:
        kind = effect(is_required, was_required)
        yield replace(
            here, topic=Topic.VALUES, kind=kind, keyword="required", old=was_required, new=is_required
        )
    inner = site.inner(Step(old, new, name), before, after, ("properties", name), f".{name}")
    is_renamed = site.is_renamed or name != new_name
    context.pending.append(replace(inner, is_renamed=is_renamed, default_is_moot=was_required != is_required))


def _undeclared(context: Context, site: Site, old: Arm, new: Arm) -> Iterator[Difference]:
    before, after = old.member(None), new.member(None)
    if is_forbidden(before) == is_forbidden(after):
        step = Step(old, new, unused_name(old, new))
        context.pending.append(site.inner(step, before, after, ("additionalProperties",), ".*"))
    else:
        was, now = (not is_forbidden(side) and (sketch(side) or True) for side in (before, after))
        kind = effect(is_forbidden(after), is_forbidden(before))
        yield Difference(Topic.VALUES, kind, "additionalProperties", site, was, now, (old,), (new,))


def _renames(context: Context, old: Arm, new: Arm) -> dict[str, str]:
    """The members that left, each with the only one that came and looks like it."""
    gone, come = old.names - new.names - new.required, new.names - old.names - old.required
    renames: dict[str, str] = {}

    def looks(arm: Arm, name: str, by_description: bool) -> object:
        is_required = name in arm.required
        described = frozenset(notes.gather(arm.member(name), context.budget).get("description", ()))
        # Two optional members of one type have too little in common, if they are described differently.
        told = described if by_description or not is_required else None
        return context.outlines.of(arm.member(name)), is_required, told

    for by_description in (True, False):
        if gone and come:
            renames |= sole_matches(
                {name: looks(old, name, by_description) for name in gone},
                {name: looks(new, name, by_description) for name in come},
            )
            gone, come = gone.difference(renames), come.difference(renames.values())
    return renames
