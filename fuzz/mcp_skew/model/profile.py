"""What a target said of itself when probed: the background against which its replies are judged."""

from dataclasses import dataclass, field
from enum import Enum, auto

from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec.methods import METHODS, declares
from hypothesis_mcp.spec.revisions import is_modern


@dataclass(frozen=True)
class RevisionProfile:
    """What a target offers on one revision."""

    capabilities: Json = None
    """None where it would not say."""
    catalog: Catalog = field(default_factory=Catalog)
    listed: frozenset[str] = frozenset()
    """The list methods that were read to their last page: only there does absence mean anything."""
    barrier: str | None = None
    """The method that shows it is alive, where the usual one gets no reply."""


class Protection(Enum):
    """How a server that asks for credentials wants them to be got."""

    OAUTH = auto()
    """As the specification describes."""
    OTHER = auto()


@dataclass(frozen=True)
class Profile:
    by_revision: dict[str, RevisionProfile]
    """One for each revision that the target speaks."""
    proposed: frozenset[str] = frozenset()
    """The versions that it answered `initialize` with."""
    loopback: bool = True
    """Whether it runs on this machine, where no web page has any business calling it."""
    refused: frozenset[str] = frozenset()
    """The revisions that it supports by its own account, though it turned down their standard opening."""
    omitted: frozenset[str] | None = None
    """For a reference server, the parts of the reference's data that it left out. None for any other server."""
    has_event_store: bool = False
    """True for a reference server that was set up to resume its streams."""
    protection: Protection | None = None
    """Known only in the mode `auth`."""
    is_admitted: bool = True
    """False if the harness has no credentials that it takes."""
    takes_posts: bool = True
    """False in the mode `auth` for a URL that seems to be a stream of HTTP+SSE."""
    registers: bool = True
    """False for a client that has OAuth without dynamic registration, which is optional."""
    is_watched: bool = False
    """True if the harness sees, inside the server's process, the exceptions that its handlers raise."""
    failing_calls: tuple[tuple[str, Json, bool], ...] = ()
    """The method and params of calls that should succeed and failed in the probe, with True for a user's example."""

    @property
    def revisions(self) -> list[str]:
        return sorted(self.by_revision)

    @property
    def legacy(self) -> list[str]:
        return [revision for revision in self.revisions if not is_modern(revision)]

    def serves(self, method: str) -> list[str]:
        """The revisions on which the target has undertaken to serve a method."""
        return [
            revision
            for revision, revision_profile in sorted(self.by_revision.items())
            if method in METHODS
            and "client" in METHODS[method].senders(revision)
            and declares(revision_profile.capabilities, METHODS[method].gate(revision))
        ]
