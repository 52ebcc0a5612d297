"""The pairs of `interop`, arranged as a grid for each transport, and their failures grouped by cause."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Final

from mcp_skew.model.pairs import Pair, PairStatus, Performed
from mcp_skew.model.report import Report
from mcp_skew.model.variant import Role, Transport
from mcp_skew.report.text import few, plural

_LONG_NAMES = {"http": "Streamable HTTP", "sse": "HTTP+SSE"}
TRANSPORT_NAMES: Final = {one: _LONG_NAMES.get(one, one.value) for one in Transport}


@dataclass(frozen=True)
class Grid:
    transport: Transport
    servers: tuple[str, ...]
    rows: dict[str, tuple[Pair | None, ...]]
    """By client. None stands for a pair that an interruption kept from meeting."""

    @property
    def title(self) -> str:
        return f"Over {TRANSPORT_NAMES[self.transport]}"


@dataclass(frozen=True)
class Trouble:
    """One reason for which pairs failed, with the target at fault."""

    side: Role
    target: str
    transport: Transport
    what: str
    finding: str
    """Its id, unless no rule explains the failure."""
    peers: tuple[str, ...]
    operations: tuple[str, ...]
    replay: str

    @property
    def headline(self) -> str:
        return f"The {self.side} {self.target}, over {TRANSPORT_NAMES[self.transport]}: {self.what}"

    @property
    def facts(self) -> list[tuple[str, str]]:
        named = [("finding", self.finding), ("with", few(self.peers, 4)), ("in", few(self.operations))]
        return [(name, text) for name, text in (*named, ("replay", self.replay)) if text]


def grids(report: Report) -> Iterator[Grid]:
    for transport in Transport:
        own = {(one.client, one.server): one for one in report.pairs or () if one.transport is transport}
        clients, servers = (tuple(dict.fromkeys(key[side] for key in own)) for side in (0, 1))
        if own:
            yield Grid(transport, servers, {c: tuple(own.get((c, s)) for s in servers) for c in clients})


def cell_text(pair: Pair | None) -> str:
    if pair is None:
        return "not run"
    return " ".join(filter(None, (pair.status, pair.revision)))


def totals(report: Report) -> str:
    counts = Counter(one.status for one in report.pairs or ())
    parts = ", ".join(f"{counts[status]} {status}" for status in PairStatus if counts[status])
    return f"{plural(counts.total(), 'pair')}{': ' * bool(parts)}{parts}."


def reasons(operation: Performed, report: Report) -> list[tuple[Role, str, str]]:
    """Why it failed: each side at fault, with the id of a finding if there is one, and what happened."""
    summaries = {one.id: one.failure.summary for one in report.findings}
    found = [(side, id, summaries[id]) for side, id in operation.faults]
    if (broken := operation.breakdown) and all(id not in broken.findings for _, id, _ in found):
        found.append((broken.side, next(iter(broken.findings), ""), broken.reason))
    return found


def troubles(report: Report) -> list[Trouble]:
    alike: dict[tuple[Role, str, Transport, str, str], list[tuple[Pair, Performed]]] = {}
    for pair in report.pairs or ():
        for operation in pair.failed:
            for side, id, what in reasons(operation, report):
                alike.setdefault((side, pair.name_of(side), pair.transport, what, id), []).append(
                    (pair, operation)
                )
    replays = {one.id: one.replay for one in report.findings}
    return [
        Trouble(
            *key,
            tuple(dict.fromkeys(pair.server if key[0] is Role.CLIENT else pair.client for pair, _ in seen)),
            tuple(dict.fromkeys(operation.title for _, operation in seen)),
            replays.get(key[4]) or next((one.breakdown.replay for _, one in seen if one.breakdown), ""),
        )
        for key, seen in sorted(alike.items())
    ]


def unsupported(report: Report) -> list[str]:
    """A line for each reason why pairs cannot talk."""
    alike: dict[tuple[Transport, str], list[str]] = {}
    for pair in (one for one in report.pairs or () if one.unsupported):
        alike.setdefault((pair.transport, pair.unsupported), []).append(f"{pair.client} with {pair.server}")
    return [
        f"Unsupported over {TRANSPORT_NAMES[transport]}, as {reason}: {few(tuple(names))}"
        for (transport, reason), names in alike.items()
    ]


def not_performed(pairs: Iterable[Pair]) -> list[str]:
    """A line for each server and each reason why operations were left out."""
    talking = (one for one in pairs if not one.unsupported)
    counts = Counter(
        (pair.server, one.left_out) for pair in talking for one in pair.operations if one.left_out
    )
    return [
        f"{plural(number, 'operation')} left out with {server}, as {reason}"
        for (server, reason), number in counts.items()
    ]
