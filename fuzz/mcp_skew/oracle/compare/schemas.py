"""Compare the schemas in two outcomes by their meaning, and keep them out of the comparison by value."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Final, Literal

from hypothesis_mcp.jsontext import ABSENT, Json, Path, get, pointer, same
from hypothesis_mcp.spec.methods import LISTS
from mcp_skew.oracle.compare.difference import Difference
from mcp_skew.oracle.compare.outcome import CONNECTION, Part, decoded
from mcp_skew.oracle.listings import COMPARED, ListingChange, listing_changes, schema_changes
from mcp_skew.oracle.places import general_pointer, place_of

_KINDS: Final[dict[str, Literal["tool", "prompt"]]] = {"tools/list": "tool", "prompts/list": "prompt"}

Samples = tuple[bytes, ...]


def without_schemas(olds: Sequence[Json], news: Sequence[Json]) -> tuple[list[Json], list[Json]]:
    """Samples of `Part.LISTS`, less what `in_listings` compares, and less items that may be on an unread page."""
    samples = [*olds, *news]
    kept: list[Json] = [{} for _ in samples]
    for method in (
        method for method in LISTS if all(get(sample, method) is not ABSENT for sample in samples)
    ):
        lists = [sample[method] for sample in samples]
        shared = set(lists[0]["items"]).intersection(*(one["items"] for one in lists))
        may_come_or_go = method not in _KINDS and all(one["complete"] for one in lists)
        left_out = COMPARED[_KINDS[method]] if method in _KINDS else frozenset()
        for own, one in zip(kept, lists, strict=True):
            wanted = (pair for pair in one["items"].items() if may_come_or_go or pair[0] in shared)
            own[method] = {"items": {name: _without(item, left_out) for name, item in wanted}}
    return kept[: len(olds)], kept[len(olds) :]


def _without(item: Json, names: frozenset[str]) -> Json:
    return {name: item[name] for name in item if name not in names} if isinstance(item, dict) else item


@lru_cache(128)
def in_listings(olds: Samples, news: Samples) -> tuple[tuple[Difference, ...], frozenset[str]]:
    """The differences in samples of `Part.LISTS`, and the places that vary."""
    found, varying = [], set()
    for method, kind in _KINDS.items():

        def changes(old: Json, new: Json, method: str = method) -> list[ListingChange]:
            if method not in old or method not in new:
                return []
            old, new = old[method], new[method]
            complete = old["complete"] and new["complete"]
            return listing_changes(_KINDS[method], old["items"], new["items"], complete=complete)

        steady, unsteady = _steady(changes, olds, news)
        varying |= {place_of(*place) for place in unsteady}
        for change in steady:
            path = (method, "items", change.item.removeprefix(f"{kind}:"), *change.path)
            at = pointer((CONNECTION, Part.LISTS.value, *_differing_part(path, olds[0], news[0])))
            # Release 0.1.0 saw only that an item, an output schema or a prompt's argument came or went.
            was_seen = not change.path or change.path == ("outputSchema",) or kind == "prompt"
            below = ("arguments", 0) if kind == "prompt" and change.path else change.path
            released = f"{method} /{LISTS[method]}/*{general_pointer(below)}"
            keys = (released, *[f"{released}/required", f"{released}/name"] * (below != change.path))
            found.append(_difference(change, method, at, place_of(change.item, change.path), keys * was_seen))
    return tuple(found), frozenset(varying)


def in_forms(olds: Samples, news: Samples, method: str | None, item: str | None) -> Iterator[Difference]:
    """Of samples of `Part.FORMS`."""

    def changes(old: Json, new: Json) -> list[ListingChange]:
        pairs = zip(old, new, strict=False)
        return [one for pair in pairs for one in schema_changes(*pair, subject="the form of an elicitation")]

    for change in _steady(changes, olds, news)[0]:
        yield _difference(change, method, pointer((CONNECTION, Part.FORMS.value)), item, (), prefix="form ")


def _steady(
    changes: Callable[[Json, Json], list[ListingChange]], olds: Samples, news: Samples
) -> tuple[list[ListingChange], set[tuple[str, Path]]]:
    """The changes that every pair of plays shows, less the places where a target disagrees with itself; and those."""

    def between(old: bytes, new: bytes) -> dict[object, ListingChange]:
        return (
            {(one.key, one.item, one.path): one for one in changes(decoded(old), decoded(new))}
            if old and new
            else {}
        )

    first, *later = (between(*pair) for pair in dict.fromkeys(zip(olds, news, strict=False)))
    own = (between(side[0], other) for side in (olds, news) for other in {*side} - {side[0]})
    varying = {(one.item, one.path) for found in own for one in found.values()}
    repeated = (one for key, one in first.items() if all(key in found for found in later))
    return [one for one in repeated if (one.item, one.path) not in varying], varying


def _differing_part(path: Path, old: bytes, new: bytes) -> Path:
    """The longest start of the path at which the values differ. The rest may lie behind a `$ref`."""
    old_value, new_value = decoded(old), decoded(new)
    while path and same(get(old_value, *path), get(new_value, *path)):
        path = path[:-1]
    return path


def _difference(
    change: ListingChange,
    method: str | None,
    at: str,
    where: str | None,
    released: tuple[str, ...],
    prefix: str = "",
) -> Difference:
    can_be_sent = change.witness is not ABSENT and change.witness_is_input and not prefix
    return Difference(
        prefix + change.key,
        change.grade,
        change.title,
        change.old,
        change.new,
        method,
        at,
        where,
        released,
        change.model_reads,
        is_taste=True,
        member="",
        witness=change.witness,
        is_witness_playable=can_be_sent,
    )
