"""Find the faults that both targets of a gate have shown in the search. No I/O happens here.

Such a fault is neither new nor fixed, and has shown on two processes, so it is not worth the starts and timeouts
of shrinking and confirming. If the new target shows it on more inputs, the comparison of those proves that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.triage.contrast import Pair
from mcp_skew.triage.suspects import Example, Suspect, Suspects


def shared_faults(suspects: Suspects, pairs: Sequence[Pair]) -> Iterator[tuple[tuple[str, Cause], Example]]:
    """For each variant and cause, its example as if it had been reproduced."""
    for pair in pairs:
        for (name, cause), old in suspects.items():
            new = suspects.get((pair.new, cause))
            if name == pair.old and new and _has_its_id(cause) and _is_sure(old, new):
                yield (pair.old, cause), _as_reproduced(old)
                yield (pair.new, cause), _as_reproduced(new)


def _has_its_id(cause: Cause) -> bool:
    """False if shrinking could blame another input, or fewer of its traits."""
    return cause.verdict is not Verdict.CRASH and len(cause.traits) < 2


def _is_sure(old: Suspect, new: Suspect) -> bool:
    """A silence may be one target's slowness, unless both were silent just as often and in the same places."""
    if not old.examples[0].failure.is_absence:
        return True
    return (old.count, old.first, old.places.keys()) == (new.count, new.first, new.places.keys())


def _as_reproduced(suspect: Suspect) -> Example:
    places = tuple(replace(one, reproduced=True) for one in suspect.places.values())
    return replace(suspect.examples[0], reproduced=True, places=places)
