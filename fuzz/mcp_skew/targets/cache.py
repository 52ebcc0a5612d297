"""The cache of environments.

An environment exists only once its marker does. The marker is written last, under a
lock, so readers need no lock and an interrupted build is simply built again.
"""

import hashlib
import json
import os
import shutil
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import platformdirs
from filelock import FileLock

from mcp_skew.targets.errors import TargetError, Unsatisfiable

_MARKER = "complete.json"
_LAYOUT = 1
# Packages that are released together reach a registry in no fixed order.
_GRACE = timedelta(days=1)
UNDATED = "the registry gives no upload times, so the newest dependencies are used"


@dataclass(frozen=True)
class Environment:
    path: Path
    version: str
    notes: tuple[str, ...]


def frozen_in(path: Path) -> Path:
    """The file that pins every dependency of an environment."""
    return path / "frozen.txt"


def install_as_of(released: datetime | None, install: Callable[[str], object]) -> tuple[str, ...]:
    """Call `install` with the latest upload time to allow, or with "" for no limit. Returns notes for the user."""
    if released is None:
        install("")
        return ()
    cutoff = (released + _GRACE).astimezone(UTC)
    try:
        install(f"{cutoff:%Y-%m-%dT%H:%M:%SZ}")
    except Unsatisfiable:
        install("")
        return (f"its dependencies do not resolve as of {cutoff:%Y-%m-%d}, so the newest are used",)
    return ()


def dependencies(latest_deps: bool) -> str:
    """The part of a recipe that says how dependencies are chosen."""
    # "Latest" goes stale, so it is resolved again each day.
    return f"latest on {date.today()}" if latest_deps else "dated"


def root() -> Path:
    chosen = os.environ.get("MCP_SKEW_CACHE") or platformdirs.user_cache_dir("mcp-skew")
    return Path(os.path.abspath(os.path.expanduser(chosen)))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def location(label: str, *recipe: object) -> Path:
    """Where the environment that ``recipe`` describes lives, for this kind of interpreter."""
    interpreter = sys.implementation.cache_tag, sys.abiflags, sysconfig.get_platform()
    return root() / "envs" / f"{label}-{digest(_LAYOUT, interpreter, *recipe)}"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(path.name + ".lock")):
            yield
    except OSError as error:
        raise TargetError(f"could not write to the cache ({error}); MCP_SKEW_CACHE moves it") from None


@dataclass(frozen=True)
class Environments:
    """The environments of one ecosystem."""

    installed: Callable[[Path], set[str]]
    """Lists the packages in an environment, to tell when it has lost one."""

    def load(self, path: Path) -> Environment | None:
        """The environment at `path`, unless it is missing, unfinished or has lost a part."""
        try:
            marker = json.loads((path / _MARKER).read_bytes())
            intact = (
                marker["path"] == str(path)  # A virtual environment does not survive a move.
                and frozen_in(path).exists()
                and set(marker["installed"]) <= self.installed(path)
            )
            return Environment(path, marker["version"], tuple(marker["notes"])) if intact else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def labelled(self, prefix: str) -> Iterator[Environment]:
        return filter(None, map(self.load, (root() / "envs").glob(f"{prefix}*")))

    def ensure(self, path: Path, build: Callable[[], Environment]) -> Environment:
        """Load the environment at `path`, first calling `build` on an empty folder if need be."""
        if found := self.load(path):
            return found
        with locked(path):
            if found := self.load(path):
                return found
            (path / _MARKER).unlink(missing_ok=True)
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir()
            try:
                built = build()
            except TargetError:
                shutil.rmtree(path, ignore_errors=True)
                raise
            marker: dict[str, object] = {"path": str(path), "version": built.version, "notes": built.notes}
            marker["installed"] = sorted(self.installed(path))
            # A torn marker is not valid JSON, so it reads as no marker.
            (path / _MARKER).write_text(json.dumps(marker), encoding="utf-8")
            return built
