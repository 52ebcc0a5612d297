"""Grade the differences between two schemas by what a peer would suffer.

A caller suffers when an input narrows, and when an output widens. A claim of either is dropped only on proof.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hypothesis_mcp.jsontext import ABSENT, Json, Path, encode, pointer
from mcp_skew.model.identity import Grade
from mcp_skew.oracle.listings import titles
from mcp_skew.oracle.listings.change import Kind, ListingChange
from mcp_skew.oracle.listings.differences import Difference, Site, Topic
from mcp_skew.oracle.listings.limits import TooComplex
from mcp_skew.oracle.listings.nodes import canonical, read
from mcp_skew.oracle.listings.notes import LABELS
from mcp_skew.oracle.listings.walk import differences
from mcp_skew.oracle.listings.witnesses import Side, Witnesses
from mcp_skew.oracle.registry import show
from mcp_skew.oracle.wording import loses_description

LABELS_KEY = f"{Kind.RELABELLED}:schema"
_SAFE_INTEGER = 2**53 - 1
_NO_WITNESS = " (no witness found)"


@dataclass(frozen=True)
class Use:
    """What a schema is for."""

    subject: str
    """Whose schema it is, as titles begin."""
    item: str = ""
    path: Path = ()
    is_input: bool = True
    is_object: bool = False
    """True if the protocol only ever puts an object there, whatever the schema says."""

    def change(
        self, kind: Kind, keyword: str, path: Path, grade: Grade, text: str, old: str, new: str
    ) -> ListingChange:
        path = self.path + path
        key = f"{kind}:{keyword}:{pointer(path)}"
        return ListingChange(
            key, grade, self.item, path, f"{self.subject} {text}", old, new, witness_is_input=self.is_input
        )


def schema_changes(old: Json, new: Json, *, subject: str) -> list[ListingChange]:
    """The changes of one schema that a peer must satisfy. Each title begins with the subject as it is given."""
    return compare(old, new, Use(subject))


def is_same_text(old: Json, new: Json) -> bool:
    """A quick test for equality. Python's own would take `true` for 1."""
    return old is new or (old is not ABSENT and new is not ABSENT and encode(old) == encode(new))


def compare(old: Json, new: Json, use: Use) -> list[ListingChange]:
    if is_same_text(old, new):
        return []
    old, new = (True if one is ABSENT else one for one in (old, new))
    try:
        root = Site((read(old),), (read(new),), is_object=use.is_object)
        found = differences(root)
    except TooComplex as limit:
        if canonical(old) == canonical(new):
            return []
        text = f"changes a schema that cannot be compared, as it {limit}{_NO_WITNESS}"
        return [use.change(Kind.NOT_COMPARED, "schema", (), Grade.BREAKING, text, show(old), show(new))]
    witnesses = Witnesses(old, new, root)
    labels = [one for one in found if _is_label(one, use)]
    graded = [
        (one, change)
        for one in _with_safe_ranges(found)
        if not _is_label(one, use)
        for change in _graded(one, use, witnesses)
    ]
    changes = [change for one, change in graded if not _is_echo(one, change, graded)]
    if labels:
        change = _worded(labels[0], Grade.COSMETIC, use)
        more = f" (one of {len(labels)} changes to labels)" if len(labels) > 1 else ""
        changes.append(replace(change, key=LABELS_KEY, title=change.title + more))
    # The arms of a union may share a part, and then each shows its change.
    distinct: dict[tuple[str, Path, str, str], ListingChange] = {}
    for change in sorted(changes, key=lambda one: (one.grade.rank, one.witness is ABSENT)):
        distinct.setdefault((change.key, change.path, change.old, change.new), change)
    return list(distinct.values())


def _is_label(difference: Difference, use: Use) -> bool:
    if difference.topic is not Topic.NOTE:
        return False
    if difference.keyword == "default" and not use.is_input:
        # To whoever reads an output, a default of null says no more than that the member may be missing.
        return all(one is None or one is ABSENT for one in (difference.old, difference.new))
    return difference.keyword in LABELS


def _is_safe_bound(difference: Difference) -> bool:
    """True if a number gains or loses the bound of the integers that a double holds exactly."""
    bound = {"minimum": -_SAFE_INTEGER, "maximum": _SAFE_INTEGER}.get(difference.keyword)
    sides = difference.old, difference.new
    return (
        difference.topic is Topic.VALUES and bound is not None and sides in ((ABSENT, bound), (bound, ABSENT))
    )


def _with_safe_ranges(found: list[Difference]) -> list[Difference]:
    """Let the minimum stand for both ends of that range. As a count or a delay, its witness costs nothing."""
    lower = {(one.site, one.kind) for one in found if one.keyword == "minimum" and _is_safe_bound(one)}
    return [
        one
        for one in found
        if not (one.keyword == "maximum" and _is_safe_bound(one) and (one.site, one.kind) in lower)
    ]


def _is_echo(
    difference: Difference, change: ListingChange, graded: list[tuple[Difference, ListingChange]]
) -> bool:
    """True for a keyword that is compared whole, if a change in it is already reported, at least as gravely."""
    whole = ("oneOf", "unevaluatedProperties", "unevaluatedItems")
    here = difference.site.path
    return difference.keyword in whole and any(
        other.topic in (Topic.VALUES, Topic.MEMBER)
        and other.keyword not in whole
        and other.site.path[: len(here)] == here
        and told.grade.rank <= change.grade.rank
        for other, told in graded
    )


def _worded(difference: Difference, grade: Grade, use: Use) -> ListingChange:
    text = titles.title(difference, is_input=use.is_input)
    old, new = (titles.side(difference, one) for one in (difference.old, difference.new))
    change = use.change(difference.kind, difference.keyword, difference.path, grade, text, old, new)
    if not _is_safe_bound(difference):
        return change
    # A generator writes this range on every integer, so it is one cause wherever it shows.
    title = f"{use.subject} {titles.safe_range(difference, is_input=use.is_input)}"
    return replace(change, key=f"{difference.kind}:safe-integers:{pointer(use.path)}", title=title)


def _breaking(difference: Difference, use: Use, witness: Json) -> ListingChange:
    change = _worded(difference, Grade.BREAKING, use)
    return replace(change, witness=witness, title=change.title + _NO_WITNESS * (witness is ABSENT))


def _graded(difference: Difference, use: Use, witnesses: Witnesses) -> Iterator[ListingChange]:
    match difference.topic:
        case Topic.VALUES:
            yield from _graded_values(difference, use, witnesses)
        case Topic.UNREAD:
            yield _breaking(difference, use, ABSENT)
        case Topic.NOTE:
            is_text = difference.keyword == "description"
            grade = Grade.COMPATIBLE if difference.kind is Kind.ADDED else Grade.BREAKING
            is_reworded = is_text and difference.kind is Kind.ALTERED
            if is_reworded and not loses_description(str(difference.old), str(difference.new)):
                grade = Grade.COSMETIC
            yield replace(_worded(difference, grade, use), model_reads=is_text)
        case Topic.MEMBER if difference.kind is not Kind.ADDED:
            # An argument that is now ignored is lost too, though no schema refuses it.
            witness = witnesses.find(difference, Side.OLD) if use.is_input else witnesses.example(difference)
            yield replace(_worded(difference, Grade.BREAKING, use), witness=witness)
        case Topic.MEMBER if use.is_input and difference.keyword == "required":
            # To a caller it is no matter whether the argument was optional before, or unknown.
            yield _breaking(
                replace(difference, kind=Kind.NARROWED, topic=Topic.VALUES, old=ABSENT),
                use,
                witnesses.find(difference, Side.OLD),
            )
        case Topic.MEMBER:
            yield _worded(replace(difference, keyword="properties"), Grade.COMPATIBLE, use)


def _graded_values(difference: Difference, use: Use, witnesses: Witnesses) -> Iterator[ListingChange]:
    side = Side.OLD if use.is_input else Side.NEW
    harmful, harmless = side.first(Kind.NARROWED, Kind.WIDENED)
    if difference.kind is not harmless:
        if not use.is_input and difference.keyword == "additionalProperties":
            # It only says that members may be added, and an added member is compatible.
            yield _worded(difference, Grade.COMPATIBLE, use)
            return
        witness = witnesses.find(difference, side)
        if witness is not ABSENT or not witnesses.is_disproved(difference, side):
            yield _breaking(difference, use, witness)
            return
    if difference.kind is not harmful and not witnesses.is_disproved(
        difference, side.first(Side.OLD, Side.NEW)[1]
    ):
        yield _worded(replace(difference, kind=harmless), Grade.COMPATIBLE, use)
