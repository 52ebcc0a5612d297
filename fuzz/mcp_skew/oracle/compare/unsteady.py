"""Find where a new target does only some of the time what the old one always did.

`differences` masks such a place, since one side varies there. But a tool that works only on its first call,
or fails every other time, is broken. Telling that from a rare event on both sides takes many plays.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from mcp_skew.model.identity import Grade
from mcp_skew.oracle.compare.difference import Difference
from mcp_skew.oracle.compare.differences import compared
from mcp_skew.oracle.compare.outcome import Outcome


def unsteady(olds: Sequence[Outcome], news: Sequence[Outcome], share: float) -> list[Difference]:
    """The breaking differences that at least this share of `news` show, at places where all `olds` agree."""
    first = olds[0]
    _, *inputs = first.turns
    # What a conversation or a client does is often a race, whose odds go by the machine's load.
    if first.role != "server" or len(inputs) != 1 or not inputs[0].input.is_valid:
        return []
    noise = varying_places(olds)
    shown: dict[str, list[Difference]] = defaultdict(list)
    for new in news:
        for at, one in {one.at: one for one in compared([first], [new]).differences}.items():
            if one.grade is Grade.BREAKING and not any(f"{at}/".startswith(f"{above}/") for above in noise):
                shown[at].append(one)
    often = (own[0] for own in shown.values() if len(own) >= share * len(news))
    return [replace(one, title=f"{one.title}, on some calls", is_unsteady=True) for one in often]


def varying_places(plays: Sequence[Outcome]) -> set[str]:
    """Where the plays of one target differ from its first."""
    return {one.at for other in plays[1:] for one in compared(plays[:1], [other]).differences}
