"""Read what the lanes have written since the last checkpoint."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis_mcp.case import Case
from mcp_skew.model.engine import Sighting
from mcp_skew.search.batches import Batch
from mcp_skew.search.fuzzing.tracks import Group, Track
from mcp_skew.store.fuzz_inputs import from_bytes
from mcp_skew.store.fuzz_journal import Journal
from mcp_skew.store.fuzz_state import UNRECORDED, Lead, engine_of
from mcp_skew.textfiles import UnreadableFile

_CASES_PER_BATCH = 250

Seen = tuple[Case, Sighting]


@dataclass
class News:
    """Of one group."""

    leads: list[tuple[Track, Lead]] = field(default_factory=list)
    killers: list[tuple[Track, Seen]] = field(default_factory=list)
    """The inputs on which a process died."""
    disagreed: list[Seen] = field(default_factory=list)
    """Kept inputs on which two versions have not done just the same."""
    uncompared: list[Seen] = field(default_factory=list)
    """Kept inputs that some other target has not played."""


class Reader:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self._read: set[tuple[Path, int]] = set()

    def news_of(self, group: Group) -> News:
        news = News()
        for track in group.tracks:
            for path in self._unread(track.lane.leads):
                try:
                    if path.suffix == ".json":
                        news.leads.append((track, track.lane.read_lead(path)))
                    else:
                        first = Sighting((path.stat().st_mtime,), engine_of(path))
                        news.killers.append((track, (_case(track, path), first)))
                except (ValueError, UnreadableFile) as error:
                    self.problems.append(f"{path}: {error}")
            for has_disagreed, seen in self._unsettled(track, group):
                (news.disagreed if has_disagreed else news.uncompared).append(seen)
        return news

    def _unread(self, folder: Path) -> Iterator[Path]:
        for path in sorted(folder.glob("[!.]*")):
            try:
                stamp = path, path.stat().st_mtime_ns
            except FileNotFoundError:
                continue  # Another job has replaced it with a smaller one.
            if stamp not in self._read:
                self._read.add(stamp)
                yield path

    def _unsettled(self, track: Track, group: Group) -> Iterator[tuple[bool, Seen]]:
        """Each with True if another target has been seen to disagree on it."""
        transport = track.target.variant.transport
        others = [
            one for one in group.tracks if one is not track and one.target.variant.transport is transport
        ]
        if not others:
            return
        entries = Journal(track.lane).read_new()
        firsts = {one.input: Sighting((one.at,), one.engine) for one in entries if not one.peer}
        verdicts: dict[str, list[bool]] = defaultdict(list)
        for other in others:
            for entry in Journal(other.lane).read_new():
                verdicts[entry.input] += [entry.agrees] * (entry.peer == track.lane.name)
        for path in self._unread(track.lane.corpus):
            if (said := verdicts[path.name]).count(True) < len(others) or not all(said):
                yield (
                    not all(said),
                    (_case(track, path), firsts.get(path.name, UNRECORDED)),
                )


def _case(track: Track, path: Path) -> Case:
    variant = track.target.variant
    data = path.read_bytes() if path.exists() else b""
    return from_bytes(data, track.target.profile.revisions, variant.transport, variant.role)


def batches_of(seen: Iterable[Seen], numbers: Iterator[int]) -> Iterator[tuple[str, Sequence[Batch]]]:
    """Rounds of batches, in the order of the cases, each with its transport."""
    firsts: dict[Case, Sighting] = {}
    for case, first in seen:
        if any(step.data or step.http for step in case.sends):
            firsts[case] = min(first, firsts.get(case, first))
    cases = list(firsts)
    for start in range(0, len(cases), _CASES_PER_BATCH):
        rounds: dict[str, dict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
        for case in cases[start : start + _CASES_PER_BATCH]:
            rounds[case.transport][case.revision].append(case)
        for transport, by_revision in rounds.items():
            yield (
                transport,
                [
                    Batch(
                        revision,
                        size=len(own),
                        number=next(numbers),
                        cases=(*own,),
                        sightings=(*map(firsts.__getitem__, own),),
                    )
                    for revision, own in by_revision.items()
                ],
            )
