"""The changelog ledger: each time a method gained or lost a sender, and the item that says so."""

from dataclasses import dataclass
from typing import Literal

from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.revisions import V2025_06_18, V2025_11_25, V2026_07_28

Action = Literal["added", "removed", "moved"]
Coverage = Literal["named", "described", "indirect", "unrecorded"]

COVERAGE: dict[Coverage, str] = {
    "named": "",
    "described": "the item describes the feature without naming the method",
    "indirect": "covered only indirectly",
    "unrecorded": "no item records it; this one implies it",
}


@dataclass(frozen=True)
class Item:
    """One numbered item of a revision's changelog."""

    revision: str
    section: Literal["major", "minor"]
    number: int
    gist: str

    @property
    def clause(self) -> Clause:
        return Clause(self.revision, f"changelog#{self.section}-changes")

    def __str__(self) -> str:
        return f"{self.revision} changelog, {self.section} change {self.number}"


@dataclass(frozen=True)
class Entry:
    method: str
    action: Action
    item: Item
    coverage: Coverage
    sender: str | None = None
    """Set where only one side gained or lost the method."""


_ELICITATION = Item(V2025_06_18, "major", 6, "servers can ask the user for information")
_URL_MODE = Item(V2025_11_25, "major", 6, "elicitation gains a URL mode")
_TASKS = Item(V2025_11_25, "major", 9, "requests can run as tasks")
_STATELESS = Item(V2026_07_28, "major", 2, "the handshake gives way to per-request metadata")
_DISCOVER = Item(V2026_07_28, "major", 3, "servers advertise versions and capabilities through discovery")
_LISTEN = Item(V2026_07_28, "major", 4, "one listen stream takes over from resource subscriptions")
_UTILITIES = Item(V2026_07_28, "major", 5, "ping, the session log level and root change notices are dropped")
_EXTENSION = Item(V2026_07_28, "major", 6, "tasks leave the core for an extension")
_ROUND_TRIPS = Item(V2026_07_28, "major", 7, "server requests travel inside input_required results")
_NO_COMPLETION = Item(V2026_07_28, "minor", 11, "URL elicitation loses its completion signal")


def _entries(action: Action, item: Item, coverage: Coverage, methods: str) -> list[Entry]:
    return [Entry(method, action, item, coverage) for method in methods.split()]


LEDGER: tuple[Entry, ...] = (
    *_entries("added", _ELICITATION, "described", "elicitation/create"),
    *_entries("added", _URL_MODE, "described", "notifications/elicitation/complete"),
    *_entries("added", _TASKS, "described", "tasks/get tasks/result tasks/list tasks/cancel"),
    *_entries("added", _TASKS, "described", "notifications/tasks/status"),
    *_entries("removed", _STATELESS, "named", "initialize notifications/initialized"),
    *_entries("added", _DISCOVER, "named", "server/discover"),
    *_entries("added", _LISTEN, "named", "subscriptions/listen"),
    *_entries("added", _LISTEN, "described", "notifications/subscriptions/acknowledged"),
    *_entries("removed", _LISTEN, "named", "resources/subscribe resources/unsubscribe"),
    *_entries("removed", _UTILITIES, "named", "ping logging/setLevel notifications/roots/list_changed"),
    *_entries("removed", _EXTENSION, "named", "tasks/get tasks/result tasks/list"),
    *_entries("removed", _EXTENSION, "indirect", "tasks/cancel notifications/tasks/status"),
    *_entries("moved", _ROUND_TRIPS, "named", "roots/list sampling/createMessage elicitation/create"),
    Entry("notifications/progress", "removed", _ROUND_TRIPS, "unrecorded", sender="client"),
    *_entries("removed", _NO_COMPLETION, "named", "notifications/elicitation/complete"),
)


def history(method: str) -> list[Entry]:
    """A method's entries, oldest first."""
    return [entry for entry in LEDGER if entry.method == method]


def why_absent(method: str, revision: str) -> Entry | None:
    """The entry that explains why a revision lacks a method: a past removal or a later addition."""
    for entry in history(method):
        if entry.action == ("removed" if entry.item.revision <= revision else "added"):
            return entry
    return None
