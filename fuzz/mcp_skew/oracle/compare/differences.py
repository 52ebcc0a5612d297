"""Compare the plays of one case on an old and a new target, and give one difference for each cause."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import lru_cache
from itertools import islice

from hypothesis_mcp.jsontext import ABSENT, Json, Path, get, pointer
from hypothesis_mcp.spec.revisions import REVISIONS
from mcp_skew.model.identity import Grade
from mcp_skew.oracle.compare import grades, titles
from mcp_skew.oracle.compare.deltas import Delta, Effect, deltas, differ, is_same_edit
from mcp_skew.oracle.compare.difference import Difference
from mcp_skew.oracle.compare.outcome import CONNECTION, Fault, Outcome, OutcomeKind, Part, Turn, decoded
from mcp_skew.oracle.compare.schemas import in_forms, in_listings, without_schemas
from mcp_skew.oracle.compare.sites import Site

RULE = "targets-differ"
STATEMENT = "Two targets do different things with the same input. The grade says what a peer would suffer."

# In one part of one turn. A list of 500 tools can have a few for each.
_MOST_DELTAS = 5_000
_REFUSALS = (OutcomeKind.ERROR, OutcomeKind.TOOL_ERROR)
_REPLY = (Part.RESULT, Part.ERROR, Part.LISTS)


class Relation(Enum):
    VERSIONS = auto()
    """Of one SDK or server. No difference is dropped."""
    FAMILIES = auto()
    TRANSPORTS = auto()
    """One side is on stdio and the other on HTTP, so only the replies can be compared."""
    MOVED = auto()
    """Versions of which one is on stdio and the other on HTTP. No difference in a reply to valid input is dropped."""

    @property
    def crosses_transports(self) -> bool:
        return self in (Relation.TRANSPORTS, Relation.MOVED)


@dataclass
class Comparison:
    differences: list[Difference] = field(default_factory=list)
    varying: set[str] = field(default_factory=set)
    """The keys of the places that were masked, as a target disagreed with itself there."""
    gained: frozenset[Fault] = frozenset()
    lost: frozenset[Fault] = frozenset()
    """What the rules condemn in every play of one target, and in no play of the other."""
    unanswered: frozenset[Fault] = frozenset()
    """Those of `gained` that lie only in answers which the old target never gave."""


def compared(
    olds: Sequence[Outcome], news: Sequence[Outcome], relation: Relation = Relation.VERSIONS
) -> Comparison:
    """`olds` and `news` must have been played in turn. With one of each, nothing can be seen to vary."""
    found = _compared(olds, news, relation)
    if relation is Relation.MOVED and all(turn.input.is_valid for turn in olds[0].turns):
        found.differences = [replace(one, is_taste=False) for one in found.differences]
    return found


def _compared(olds: Sequence[Outcome], news: Sequence[Outcome], relation: Relation) -> Comparison:
    found = Comparison()
    if not relation.crosses_transports:
        found.gained, found.lost = _only_in(news, olds), _only_in(olds, news)
        found.unanswered = frozenset(one for one in found.gained if _is_unanswered(one, olds[0], news[0]))
    turns = [
        (old_turns, new_turns)
        for name in (turn.name for turn in olds[0].turns)
        if (old_turns := _named(name, olds)) and (new_turns := _named(name, news))
    ]
    if len({len(play.turns) for play in (*olds, *news)}) > 1:
        # After a step that was left out, the same name stands for different requests.
        turns = [(old, new) for old, new in turns if len({one.request_id for one in (*old, *new)}) == 1]
    if relation.crosses_transports and not all(old[0].input.is_transport_neutral for old, _ in turns):
        return found
    role, (connection, *inputs) = olds[0].role, turns
    # The methods of the cancelled requests that only one side has carried out.
    given_up = set[str | None]()
    for old_turns, new_turns in map(_with_tool_errors, turns) if role == "server" else turns:
        old, new = old_turns[0], new_turns[0]
        old_kinds, new_kinds = [one.token for one in old_turns], [one.token for one in new_turns]
        # All that follows a turn that ends in another way, or in another revision, is its consequence.
        if differ(old_kinds, new_kinds):
            found.differences.append(_of_kinds(old, new, role, is_alone=len(inputs) == 1))
            if not (grades.is_given_up(old, new) or grades.is_given_up(new, old)):
                return found
            given_up.add(old.method)
        elif len({*old_kinds, *new_kinds}) > 1:
            found.varying.add(f"how {old.input.label} ends")
        elif version := _of_version(old_turns, new_turns):
            found.differences.append(version)
            return found
        # A tool may change what later replies hold, so after one is given up only their endings are compared.
        elif old.name != CONNECTION and "tools/call" not in given_up:
            _add_parts(found, old_turns, new_turns, role, relation)
        # What a target does on its way down is a matter of timing.
        if old.name == CONNECTION and any(
            one.kind is not OutcomeKind.OPEN for one in (*old_turns, *new_turns)
        ):
            return found
    # There is no telling which of the server's own messages such a request set off.
    if not given_up:
        _add_parts(found, *connection, role, relation, is_concurrent=len(inputs) > 1)
    return found


def _with_tool_errors(sides: tuple[list[Turn], list[Turn]]) -> tuple[list[Turn], list[Turn]]:
    """A tool error after a defect that is not the tool's counts as a result, unless that is all that differs."""
    if any(turn.kind is not OutcomeKind.RESULT for side in sides for turn in side):
        return sides
    olds, news = (
        [replace(t, kind=OutcomeKind.TOOL_ERROR) if t.has_tool_error else t for t in side] for side in sides
    )
    return olds, news


def _only_in(own: Sequence[Outcome], other: Sequence[Outcome]) -> frozenset[Fault]:
    return own[0].faults.intersection(*(one.faults for one in own)).difference(*(one.faults for one in other))


def _is_unanswered(fault: Fault, old: Outcome, new: Outcome) -> bool:
    """True if the new target answered each input behind a fault, and the old one answered none of them."""
    silent = {one.name for one in old.turns if one.kind.is_silence}
    if silent:
        # A step is not sent if it takes a value from a reply that never came.
        silent |= {one.name for one in new.turns} - {one.name for one in old.turns}
    blamed = [one for one in new.turns if (fault, one.name) in new.blamed]
    return bool(blamed) and all(one.name in silent and not one.kind.is_silence for one in blamed)


def _named(name: str, plays: Sequence[Outcome]) -> list[Turn]:
    """Empty unless every play has the turn. A step is left out if a value that it takes never came."""
    turns = [turn for play in plays if (turn := play.turn(name))]
    return turns if len(turns) == len(plays) else []


def _of_kinds(old: Turn, new: Turn, role: str, *, is_alone: bool) -> Difference:
    input = new.input if new.input.is_valid and not old.input.is_valid else old.input
    # Using one kind of error in place of another is one difference, whatever the input.
    is_any_input = old.kind in _REFUSALS and new.kind in _REFUSALS
    kinds = sorted([old.token, new.token])
    key = " | ".join(["" if is_any_input else " + ".join(input.tokens), *kinds])
    is_plain = is_alone and len(input.tokens) == 1 and input.is_transport_neutral
    return Difference(
        key,
        grades.of_kinds(old, new),
        titles.of_kinds(old, new, input, role),
        titles.outcome_of(old),
        titles.outcome_of(new),
        old.method,
        pointer((old.name,)),
        where=(old.item or new.item) if input.is_about_its_item else None,
        released_keys=(key,) if role == "server" else (),
        is_taste=not (input.is_valid or is_plain),
        kinds=(old.token, new.token),
        traits=frozenset(() if input.is_valid and not input.has_traits else input.tokens),
        relisted=(old.item or new.item) if old.input != new.input else None,
    )


def _of_version(olds: list[Turn], news: list[Turn]) -> Difference | None:
    """If a server's handshake leads to two revisions. One that came or went is a change of its own."""
    if olds[0].method != "initialize":
        return None
    old, new = (
        [str(get(one.value(Part.RESULT), "protocolVersion")) for one in side] for side in (olds, news)
    )
    if not differ(old, new) or not all(version in REVISIONS for version in (old[0], new[0])):
        return None
    site = Site(Part.RESULT, ("protocolVersion",), olds[0], "server")
    found = _of_delta(site, Delta(site.path, Effect.ALTERED, old[0], new[0]))
    grade = Grade.COMPATIBLE if new[0] > old[0] else Grade.BREAKING
    return replace(found, grade=grade, is_taste=True, released_keys=())


def _add_parts(
    found: Comparison,
    olds: list[Turn],
    news: list[Turn],
    role: str,
    relation: Relation,
    *,
    is_concurrent: bool = False,
) -> None:
    turn, seen = olds[0], list[tuple[Site, Delta]]()
    for part in _REPLY if relation.crosses_transports else Part:
        old_data, new_data = (tuple(one.data(part) for one in side) for side in (olds, news))
        if len({*old_data, *new_data}) == 1:
            continue
        if part is Part.LISTS:
            listed, varying = in_listings(old_data, new_data)
            found.differences += listed
            found.varying |= varying
        elif part is Part.FORMS:
            found.differences += in_forms(old_data, new_data, turn.method, turn.item)
            continue
        for delta in _deltas(part, old_data, new_data):
            site = Site(part, delta.path, turn, role)
            if delta.effect is Effect.VARIES:
                found.varying.add((part is not Part.MESSAGES and site.place(depth=1)) or site.key)
            else:
                seen.append((site, delta))
    for site, delta, repeats in _causes(seen):
        one = _of_delta(site, delta)
        if site.part is Part.ORDER and is_concurrent:
            # The specification leaves the order of concurrent work open.
            one = replace(one, grade=Grade.COSMETIC)
        keys = (key for other in repeats if (key := other.released_key))
        relisted = (
            (turn.item or news[0].item)
            if turn.input != news[0].input and site.part is not Part.LISTS
            else None
        )
        found.differences.append(replace(one, released_keys=(*one.released_keys, *keys), relisted=relisted))


@lru_cache(512)
def _deltas(part: Part, olds: tuple[bytes, ...], news: tuple[bytes, ...]) -> tuple[Delta, ...]:
    old_values, new_values = [*map(decoded, olds)], [*map(decoded, news)]
    if part is Part.LISTS:
        old_values, new_values = without_schemas(old_values, new_values)
    found = islice(deltas(old_values, new_values), _MOST_DELTAS)
    if part is Part.ORDER:
        # A message that came or went is reported as that.
        return tuple(one for one in found if not one.path and one.effect in (Effect.REORDERED, Effect.VARIES))
    if part is Part.LISTS:
        return tuple(
            Delta(one.path, Effect.REORDERED, [*one.old], [*one.new]) if len(one.path) == 2 else one
            for one in found
        )
    return tuple(found)


def _causes(seen: list[tuple[Site, Delta]]) -> Iterator[tuple[Site, Delta, list[Site]]]:
    """Leave out what only follows from another difference. Each comes with the sites that repeat it."""
    changed = {(site.part, site.inner) for site, _ in seen}
    leading = next((p for p in (("status",), ("headers", "content-type")) if (Part.HTTP, p) in changed), None)
    is_reframed = leading == ("status",) or any(_has_another_media_type(*pair) for pair in seen)
    data = [pair for pair in seen if pair[0].inner[:1] == ("structuredContent",)]
    repeats: dict[Path, list[Site]] = {}
    for site, delta in seen:
        if site.part is Part.HTTP and is_reframed and site.inner != leading and site.topic != "redirects":
            continue
        if site.part is Part.HTTP and site.inner == ("event",):
            continue  # A message came or went.
        is_refusal = site.part is Part.MESSAGES and (site.topic, site.inner) == ("response", ("error",))
        if is_refusal and (Part.MESSAGES, ("result",)) in changed:
            continue  # A client answers with one in place of the other.
        is_text = site.part is Part.RESULT and site.inner[:1] == ("content",)
        twin = next((other for other, edit in data if is_text and is_same_edit(delta, edit)), None)
        if twin:
            repeats.setdefault(twin.path, []).append(site)
        elif site.part is not Part.SPELLING or len(seen) == 1:
            yield site, delta, repeats.setdefault(site.path, [])


def _has_another_media_type(site: Site, delta: Delta) -> bool:
    if site.part is not Part.HTTP or site.name != "content-type":
        return False
    return str(delta.old).partition(";")[0] != str(delta.new).partition(";")[0]


def _of_delta(site: Site, delta: Delta) -> Difference:
    turn, grade, key = site.turn, grades.of_delta(site, delta), site.key
    if delta.effect is Effect.RESPELLED:
        key = Part.SPELLING.value
    elif site.part is Part.HTTP and site.inner == ("status",):
        about = turn.token if turn.kind is OutcomeKind.ERROR else " + ".join(turn.input.tokens)
        key = " | ".join([about, *sorted(f"status {value}" for value in (delta.old, delta.new))])
    elif site.is_authors and (delta.effect is Effect.LOST or delta.new in ("", [], {}, None)):
        # To accept another value is not to accept none.
        key += " lost"
    is_respelled = key == Part.SPELLING
    has_place = turn.input.is_about_its_item or site.part is Part.LISTS
    is_member = site.part in (Part.RESULT, Part.LISTS, Part.MESSAGES) or site.is_header
    return Difference(
        key,
        grade,
        titles.of_delta(site, delta),
        *titles.sides(delta.old, delta.new),
        site.topic if site.part is Part.LISTS else turn.method,
        pointer((turn.name, site.part.value, *site.path)),
        where=site.place() if has_place and not is_respelled else None,
        released_keys=(site.released_key,) if site.released_key and grade is not Grade.COSMETIC else (),
        model_reads=site.model_reads and not is_respelled,
        is_taste=grades.is_taste(site, delta, grade),
        member=site.name if is_member and site.inner else None,
        context=_context(delta.old, delta.new),
    )


def _context(old: Json, new: Json) -> tuple[str, ...]:
    """Of two texts, the word before each stretch that differs. A clock then has the same context in every case."""
    if old is ABSENT or not (isinstance(old, str) and isinstance(new, str)):
        return ()
    olds, news = old[:2000].split(), new[:2000].split()
    if len(olds) != len(news):
        return ("another length",)
    edited = [index for index, pair in enumerate(zip(olds, news, strict=True)) if pair[0] != pair[1]]
    before = (olds[index - 1] if index else "" for index in edited if index - 1 not in edited)
    return tuple("".join(filter(str.isalpha, word)) for word in before)
