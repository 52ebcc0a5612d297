"""Make one finding of the changes that have one cause. No I/O happens here."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from hypothesis_mcp.case import Case, Send, calls, messages
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, pointer
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import METHODS
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model.finding import Failure, Finding, Group, Place
from mcp_skew.model.identity import Cause, Grade
from mcp_skew.oracle.compare import Difference, OutcomeKind, Relation, describe
from mcp_skew.oracle.registry import show
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.triage import fold
from mcp_skew.triage.candidates import Extent
from mcp_skew.triage.changes import Change
from mcp_skew.triage.contrast import Pair

_KINDS = re.compile("|".join(kind.replace("{}", r"\S+") for kind in OutcomeKind))
_OUTPUT = re.compile("#/(structuredContent|outputSchema/properties)/")


def findings_of(
    changes: Iterable[Change], extent: Mapping[Cause, Extent], targets: fold.Targets
) -> Iterator[Finding]:
    by_cause: dict[Cause, list[Change]] = {}
    for change in sorted(changes, key=lambda one: one.order):
        by_cause.setdefault(_cause(change), []).append(change)
    merged: dict[object, list[Change]] = {}
    # A schema's change, which has a witness, speaks for what follows from it.
    for cause in sorted(by_cause, key=lambda one: (by_cause[one][0].difference.witness is ABSENT, one.id)):
        alike = by_cause[cause]
        merged.setdefault(_common_cause(alike[0]) or cause, []).extend(alike)
    return (_finding(alike, extent, targets) for alike in merged.values())


def _cause(change: Change, difference: Difference | None = None) -> Cause:
    return change.pair.cause(*(difference or change.difference).cause)


def _arguments(change: Change) -> Json:
    """Those of a lone call that ends in another way."""
    is_call = change.difference.kinds and change.difference.where and len(change.case.sends) == 1
    return get(change.case.sends[0].message, "params", "arguments") if is_call else ABSENT


def _trigger(change: Change) -> bytes | None:
    """The one argument's value that a valid call needs in order to differ, as JSON, if there is such a value."""
    # Shrinking has tried "a" and 1 for every value, so any other is what the difference depends on.
    needed = [value for value in _values(_arguments(change)) if value not in ("a", 1) or value is True]
    return encode(needed[0]) if change.is_shrunk and len(needed) == 1 else None


def _values(value: Json) -> Iterator[Json]:
    if isinstance(value, dict | list) and value:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values(inner)
    elif not isinstance(value, dict) and value is not ABSENT:
        yield value


def _common_cause(change: Change) -> object:
    """Calls of several items have one cause if one value sets them off, or if they are refused in the same words."""
    one = change.difference
    if one.where and one.grade is Grade.BREAKING and _OUTPUT.search(one.where):
        # A member of a result and its schema change together.
        return _OUTPUT.sub("#", one.where).replace("/properties/", "/"), change.pair
    if not (one.kinds and one.item):
        return None
    name = re.escape(one.item.partition(":")[2])
    reasons = tuple(re.sub(rf"\b{name}\b", "", text.partition(": ")[2]) for text in (one.old, one.new))
    common = _trigger(change) or (reasons if any(reasons) else None)
    return common and (common, one.method, one.kinds, change.pair)


def _failure(change: Change) -> Failure:
    one, pair, revision = change.difference, change.pair, change.case.revision
    is_known = one.method in METHODS and METHODS[one.method].senders(revision)
    cite = Clause.on(revision, METHODS[str(one.method)].page if is_known else "basic/index#schema").url
    title = f"{one.title}, with {show(_arguments(change))}" if _trigger(change) else one.title
    if pair.relation is Relation.TRANSPORTS:
        title = f"Over {pair.transport}: {title}"
    observed = f"{pair.old}: {one.old}; {pair.new}: {one.new}"
    failure = Failure(_cause(change), one.method, title, "the same outcome on each target", observed, cite)
    witness = "" if one.witness is ABSENT else show(one.witness)
    return replace(
        failure, where=one.where, grade=one.grade, at=one.at, model_reads=one.model_reads, witness=witness
    )


def _place(change: Change, targets: fold.Targets) -> Place:
    pair, one = change.pair, change.difference
    case = pair.as_played(change.case, targets[pair.new])
    groups = (
        Group((pair.old,), one.old, change.described[0]),
        Group((pair.new,), one.new, change.described[1]),
    )
    tools = fold.tools_called(case, [targets[pair.old]]) if not one.relisted else ()
    return Place(_failure(change), case, pair.new, change.exchanges[1], tools, groups)


def _finding(alike: Sequence[Change], extent: Mapping[Cause, Extent], targets: fold.Targets) -> Finding:
    first, best = alike[0], _place(alike[0], targets)
    differences = [(change, one) for change in alike for one in (change.difference, *change.same_as)]
    causes = {_cause(change, one) for change, one in differences}
    extents = [extent[cause] for cause in {_cause(change) for change in alike} if cause in extent]
    released = {change.pair.cause(key) for change, one in differences for key in one.released_keys}
    # What was only repeated has an id of no release, unless 0.1.0 reported it.
    aliases = {cause.id for cause in released | causes.intersection(map(_cause, alike))}
    methods = {method for one in extents for method in one.methods} | {best.failure.method or ""}
    return Finding(
        best.failure,
        best.case,
        targets=tuple(name for name in targets if name in first.pair[:2]),
        methods=tuple(sorted(methods & METHODS.keys())),
        revisions=tuple(sorted({r for one in extents for r in one.revisions} | {best.case.revision})),
        count=max(1, sum(one.count for one in extents)),
        groups=best.groups,
        exchanges={name: lines for name, lines in zip(first.pair[:2], first.exchanges, strict=True) if lines},
        tools=best.tools,
        places={where: _place(one, targets) for one in reversed(alike) if (where := one.difference.where)},
        aliases=tuple(sorted(aliases - {best.failure.cause.id})),
        seen_as=frozenset(causes),
    )


def with_other_targets(finding: Finding, checks: fold.Checks, targets: fold.Targets) -> Finding:
    """Put each target that played the case into the group that it behaves like, or into one of its own."""
    groups = list(finding.groups)
    for name, check in checks.items():
        if check.outcome is None or check.state == "not judged" or name in finding.targets:
            continue
        said = describe(check.outcome, "", finding.failure.at)
        at = next((index for index, group in enumerate(groups) if group.described == said), None)
        if at is None:
            groups.append(Group((name,), said, said))
        else:
            groups[at] = replace(
                groups[at], targets=tuple(n for n in targets if n in (*groups[at].targets, name))
            )
    names = tuple(name for name in targets if any(name in group.targets for group in groups))
    exchanges = {name: checks[name].exchange for name in names if name in checks} | finding.exchanges
    return replace(
        finding,
        groups=tuple(groups),
        targets=names,
        exchanges={name: exchanges[name] for name in names if name in exchanges},
        aliases=tuple(
            sorted({*finding.aliases, *_released_id(finding.failure.cause, groups)} - {finding.id})
        ),
    )


def _released_id(cause: Cause, groups: Sequence[Group]) -> Iterator[str]:
    """Release 0.1.0 named a difference after the answers of all its targets, and not of two."""
    kinds = sorted(group.described for group in groups)
    if len(kinds) > 2 and " | " in cause.key and all(map(_KINDS.fullmatch, kinds)):
        yield replace(cause, key=" | ".join([cause.key.partition(" | ")[0], *kinds])).id


def revision_changes(pair: Pair, targets: fold.Targets, wanted: Sequence[str]) -> Iterator[Change]:
    """One for each revision that only one of two versions speaks, as the probe found."""
    old, new = (set(targets[name].profile.revisions) for name in pair[:2])
    for revision in sorted(old ^ new if pair.relation is Relation.VERSIONS else ()):
        if wanted and revision not in wanted:
            continue
        is_lost, role = revision in old, pair.role
        states = [f"it speaks {revision}", f"it speaks {', '.join(sorted(new if is_lost else old))}"]
        title = f"The {role} {'no longer' if is_lost else 'now'} speaks {revision}"
        grade = Grade.BREAKING if is_lost else Grade.COMPATIBLE
        old_state, new_state = states if is_lost else reversed(states)
        case, at = opening(revision, role)
        yield Change(
            pair, case, Difference(f"revision {revision}", grade, title, old_state, new_state, None, at)
        )


def lost_transport(old: ProbedTarget, new: str) -> Finding:
    """For a variant of the old target that the new one of that name lacks."""
    variant = old.variant
    pair = Pair(variant.target, new, Relation.VERSIONS, variant.transport, variant.role.value)
    case, at = opening(old.profile.revisions[-1], pair.role)
    title, states = (
        f"The {pair.role} can no longer be reached over {pair.transport}",
        ("offered", "not offered"),
    )
    change = Change(
        pair, old.adapted(case) or case, Difference("transport", Grade.BREAKING, title, *states, None, at)
    )
    groups = tuple(Group((name,), state) for name, state in zip(pair[:2], states, strict=True))
    return Finding(
        _failure(change), change.case, pair[:2], (), tuple(old.profile.revisions), 1, groups=groups
    )


def opening(revision: str, role: str) -> tuple[Case, str]:
    """The case that shows whether a target speaks a revision, and where in its outcome."""
    if role == "client":
        return Case(revision, (Send.json({"op": calls.CONNECT}),), False, role=role), pointer(
            ("connect 1", "result")
        )
    if is_modern(revision):
        return Case(revision, (Send.json(messages.harmless(revision)),), False), pointer(
            ("server/discover 1",)
        )
    return messages.single(revision, messages.initialize(revision)), pointer(
        ("initialize 1", "result", "protocolVersion")
    )
