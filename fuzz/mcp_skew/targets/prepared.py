"""A target that is ready to start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final

from mcp_skew.model.report import Origin
from mcp_skew.model.variant import AUTH_MODE, DEFAULT_MODE, Role, Transport
from mcp_skew.targets.errors import NoSuchRole, NoSuchTransport, TargetError
from mcp_skew.targets.launch import Command, Fork, Launch, Pairs

Launches = dict[tuple[Role, Transport, str], Launch]
"""By role, transport and mode."""

STDIO_SERVER: Final = (Role.SERVER, Transport.STDIO, DEFAULT_MODE)
HTTP_SERVER: Final = (Role.SERVER, Transport.HTTP, DEFAULT_MODE)
PROTECTED_SERVER: Final = (Role.SERVER, Transport.HTTP, AUTH_MODE)


@dataclass(frozen=True)
class InstalledSdk:
    family: str
    package: str
    """As the names of its releases begin. Of several packages in one checkout, this is the server's."""
    version: str
    is_release: bool
    """False for a checkout or a git ref."""
    path: Path
    """The folder of its environment."""
    latest_deps: bool = False
    """True under --latest-deps."""
    source: Path | None = None
    """The tree that it was built from, unless it is a release."""


@dataclass(frozen=True)
class PreparedTarget:
    name: str
    launches: Launches
    sdk: InstalledSdk | None = None
    """None for a command or a URL."""
    origin: Origin | None = None
    """What the user gave, if the server is their own."""
    notes: tuple[str, ...] = ()
    """What a reader should know of its environment, such as where that is not what was asked for."""
    rate: float | None = None
    """The most requests a second."""
    is_watched: bool = False
    """True if it reports every exception that its SDK turns into a reply."""

    @property
    def is_user_server(self) -> bool:
        """True if its tools may have effects, as those of a reference server do not."""
        return self.origin is not None

    @property
    def has_latest_deps(self) -> bool:
        return self.sdk is not None and self.sdk.latest_deps

    @property
    def is_reference(self) -> bool:
        """True for our own server or client on an SDK, which holds no lock and keeps nothing."""
        return self.sdk is not None and self.origin is None

    @property
    def recorded_name(self) -> str:
        """Its name in a saved case. A script is the same server on whichever SDK it runs."""
        return self.origin.text if self.origin and self.sdk else self.name

    def launch(
        self, role: Role = Role.SERVER, transport: Transport = Transport.STDIO, mode: str = DEFAULT_MODE
    ) -> Launch:
        if found := self.launches.get((role, transport, mode)):
            return found
        if any(own is role for own, _, _ in self.launches):
            raise NoSuchTransport(f"{self.name} has no {mode} {role} over {transport}")
        if self.is_user_server:
            raise NoSuchRole(f"{self.name} is a server; --role client needs an SDK, such as mcp==2.4.1")
        raise NoSuchRole(f"{self.name} has no {role}; test it with --role {min(self.launches)[0]}")

    def with_commands(self, edit: Callable[[Command], Command]) -> "PreparedTarget":
        edited = {key: edit(one) if isinstance(one, Command) else one for key, one in self.launches.items()}
        return replace(self, launches=edited)


def as_client(prepared: PreparedTarget) -> Command:
    """The command of an SDK's reference client, for a `Launcher`.

    docs/reference/reference-client.md says how to drive it.
    """
    launch = prepared.launch(Role.CLIENT)
    assert isinstance(launch, Command)
    return launch


def command(
    name: str, argv: Sequence[str], env: Pairs | None = None, *, fork: bool = False
) -> PreparedTarget:
    """Any stdio server, started as given in the harness's own folder."""
    if not argv:
        raise TargetError(f"the command of {name!r} is empty")
    launch = Command(tuple(argv), env, fork=Fork(tuple(argv)) if fork else None)
    return PreparedTarget(name, {STDIO_SERVER: launch})
