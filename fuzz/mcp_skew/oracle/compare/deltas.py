"""Where two JSON values differ, given several samples of each.

One rule tells a difference from noise: one side always gave a value, and the other side never gave it.
Whatever else disagrees is said to vary, and only that is masked: a member, an item or a word, and not what
surrounds it. The samples must have been taken in turn, old and new. A clock that stood still for one side has
then shown the same time to the other.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from json import dumps
from typing import Final

from hypothesis_mcp.jsontext import ABSENT, Json, Path, encode, get, json_type, parse

INSIDE: Final = "(json)"
"""In a path, the step from a text into the JSON that it spells."""

_WORD_OR_SIGN = re.compile(r"\w+|\S")
# Numbers that vary on both sides still differ if all of one side's are this many times those of the other.
_FAR_APART = 100

Samples = Sequence[Json]


class Effect(Enum):
    GAINED = auto()
    LOST = auto()
    ALTERED = auto()
    REORDERED = auto()
    RESPELLED = auto()
    """The same value in other bytes."""
    VARIES = auto()


@dataclass(frozen=True)
class Delta:
    path: Path
    effect: Effect
    old: Json
    new: Json
    """From the first samples."""


def deltas(olds: Samples, news: Samples, path: Path = ()) -> Iterator[Delta]:
    """Each outermost place that differs or varies."""
    old_types, new_types = ([_type(value) for value in side] for side in (olds, news))
    if len({*old_types, *new_types}) > 1:
        effect = Effect.ALTERED if differ(old_types, new_types) else Effect.VARIES
        if effect is Effect.ALTERED and "absent" in (old_types[0], new_types[0]):
            effect = Effect.GAINED if olds[0] is ABSENT else Effect.LOST
        yield Delta(path, effect, olds[0], news[0])
    elif isinstance(olds[0], dict):
        yield from _in_objects(olds, news, path)
    elif isinstance(olds[0], list):
        yield from _in_arrays(olds, news, path)
    elif any(value != olds[0] for value in (*olds, *news)):
        yield from (_in_texts if isinstance(olds[0], str) else _in_scalars)(olds, news, path)
    elif differ([*map(type, olds)], [*map(type, news)]):
        yield Delta(path, Effect.RESPELLED, olds[0], news[0])


def differ(olds: Sequence[Hashable], news: Sequence[Hashable]) -> bool:
    """True if one side always gave a value that the other never gave."""
    old, new = {*olds}, {*news}
    return 1 in (len(old), len(new)) and old.isdisjoint(new)


def _type(value: Json) -> str:
    return "number" if (name := json_type(value)) == "integer" else name


def _in_objects(olds: Samples, news: Samples, path: Path) -> Iterator[Delta]:
    for name in dict.fromkeys(name for value in (*olds, *news) for name in value):
        yield from deltas([get(one, name) for one in olds], [get(one, name) for one in news], (*path, name))
    if olds[0].keys() == news[0].keys() and differ([*map(tuple, olds)], [*map(tuple, news)]):
        yield Delta(path, Effect.RESPELLED, olds[0], news[0])


def _in_arrays(olds: Samples, news: Samples, path: Path) -> Iterator[Delta]:
    def whole(effect: Effect) -> Delta:
        return Delta(path, effect, olds[0], news[0])

    old_items, new_items = ([tuple(map(_canonical, one)) for one in side] for side in (olds, news))
    if len({*old_items, *new_items}) > 1 and len({tuple(sorted(one)) for one in old_items + new_items}) == 1:
        yield whole(Effect.REORDERED if differ(old_items, new_items) else Effect.VARIES)
        return
    old_lengths, new_lengths = [*map(len, olds)], [*map(len, news)]
    if len({*old_lengths}) > 1 or len({*new_lengths}) > 1:
        is_altered = differ(old_lengths, new_lengths) or _one_side_has(old_items, new_items)
        yield whole(Effect.ALTERED if is_altered else Effect.VARIES)
        yield from () if is_altered else _in_every_item(olds, news, path)
        return
    found = [
        delta
        for old, new in _aligned(old_items[0], new_items[0])
        for delta in deltas(
            [get(one, old) for one in olds], [get(one, new) for one in news], (*path, max(old, new))
        )
    ]
    # In a list that is shuffled every position varies, though an item may have come or gone.
    is_all_noise = all(delta.effect is Effect.VARIES for delta in found)
    yield from [whole(Effect.ALTERED)] if is_all_noise and _one_side_has(old_items, new_items) else found


def _in_every_item(olds: Samples, news: Samples, path: Path) -> Iterator[Delta]:
    """For lists whose length varies: each item is taken for a sample of the first."""
    if all(2 * sum(map(bool, side)) > len(side) for side in (olds, news)):
        old_items, new_items = ([item for one in side for item in one] for side in (olds, news))
        yield from (
            one for one in deltas(old_items, new_items, (*path, 0)) if one.effect is not Effect.VARIES
        )


def _canonical(value: Json) -> str:
    return dumps(value, sort_keys=True)


def _aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pairs of indexes, with -1 for an item that is not there. Equal ends are paired first."""
    tail = 0
    while len(old) != len(new) and tail < min(len(old), len(new)) and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    for index in range(max(len(old), len(new)) - tail):
        yield (index if index < len(old) - tail else -1), (index if index < len(new) - tail else -1)
    yield from ((len(old) - back, len(new) - back) for back in range(tail, 0, -1))


def _one_side_has(olds: Sequence[Sequence[str]], news: Sequence[Sequence[str]]) -> bool:
    """True if some element is in every sample of one side, and in no sample of the other."""
    return any(
        set(own[0]).intersection(*own).difference(*other) for own, other in ((olds, news), (news, olds))
    )


def _in_texts(olds: Samples, news: Samples, path: Path) -> Iterator[Delta]:
    if INSIDE not in path and all(text.lstrip().startswith(("{", "[")) for text in (*olds, *news)):
        old_values, new_values = ([parse(text.encode(errors="replace")) for text in s] for s in (olds, news))
        if all(value is not ABSENT for value in (*old_values, *new_values)):
            found = list(deltas(old_values, new_values, (*path, INSIDE)))
            respelled = Effect.RESPELLED if differ(olds, news) else Effect.VARIES
            yield from found or [Delta(path, respelled, olds[0], news[0])]
            return
    old_words, new_words = ([_phrases(text) for text in side] for side in (olds, news))
    is_altered = differ(olds, news) or _one_side_has(old_words, new_words)
    yield Delta(path, Effect.ALTERED if is_altered else Effect.VARIES, olds[0], news[0])


def _phrases(text: str) -> list[str]:
    """Each word and sign, and each two that follow one another."""
    found = _WORD_OR_SIGN.findall(text)
    return [*found, *map(" ".join, pairwise(found))]


def _in_scalars(olds: Samples, news: Samples, path: Path) -> Iterator[Delta]:
    low, high = sorted((olds, news), key=max)
    is_far_apart = min(low) >= 1 and min(high) // _FAR_APART > max(low)
    yield Delta(
        path, Effect.ALTERED if differ(olds, news) or is_far_apart else Effect.VARIES, olds[0], news[0]
    )


def is_same_edit(one: Delta, other: Delta) -> bool:
    """True if two places went from one value to one other, as a text and the data that it repeats do."""

    def spelled(value: Json) -> bytes | None:
        return None if value is ABSENT else encode(value).strip(b'"')

    return (spelled(one.old), spelled(one.new)) == (spelled(other.old), spelled(other.new))
