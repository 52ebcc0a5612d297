"""A target that is ready to start."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mcp_skew.targets.errors import TargetError

# SDKs read their own settings from the environment, so only what a runtime needs gets through.
_INHERITED = ("PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


def reference_env() -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {"LC_ALL": "C.UTF-8"}


@dataclass(frozen=True)
class PreparedTarget:
    name: str
    family: str
    version: str | None
    release: bool
    #: The interpreter: Node, for an npm package.
    executable: Path
    argv: tuple[str, ...]
    #: ``argv`` is an interpreter, then a script whose ``main()`` does the serving.
    forkable: bool
    #: Ways in which the environment is not what was asked for, to show the user.
    notes: tuple[str, ...] = ()
    #: Every dependency, pinned: a constraints file for layering more requirements.
    frozen: Path | None = None
    #: The child's whole environment and its folder; None inherits the harness's.
    env: tuple[tuple[str, str], ...] | None = field(default=None, repr=False)
    cwd: Path | None = None
    #: Modules for the fork server to import ahead of time.
    preload: tuple[str, ...] = ()
    #: The server is the user's own, not a reference server, so its tools may have effects.
    is_user_server: bool = False
    #: A server that is already running, with the headers for every request; ``argv`` is then empty.
    url: str | None = field(default=None, repr=False)
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    #: The most requests a second; None for no limit.
    rate: float | None = None
    #: What the fork server loads, where that is not ``argv``.
    fork_argv: tuple[str, ...] = ()
    #: The user's script and requirements file, as typed.
    script: str | None = None
    requirements: str | None = None
    #: The SDK's package, as the names of its releases begin.
    package: str | None = None
    #: The sides of the protocol that the package implements.
    roles: tuple[str, ...] = ("server", "client")

    @property
    def recorded_name(self) -> str:
        """What it goes by in a saved case: a script is the same server on whichever SDK it runs."""
        return self.script or self.name


def command(name: str, argv: Sequence[str]) -> PreparedTarget:
    """Any program, started as given in the harness's own folder and environment."""
    if not argv:
        raise TargetError(f"the command of {name!r} is empty")
    return PreparedTarget(
        name=name,
        family="",
        version=None,
        release=False,
        executable=Path(sys.executable),
        argv=tuple(argv),
        forkable=False,
    )
