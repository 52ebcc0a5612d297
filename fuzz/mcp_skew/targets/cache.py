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
from datetime import date
from pathlib import Path

import platformdirs
from filelock import FileLock

from mcp_skew.targets.errors import TargetError

_MARKER = "complete.json"
_LAYOUT = 1


@dataclass(frozen=True)
class Environment:
    path: Path
    version: str
    notes: tuple[str, ...]


def python_in(path: Path) -> Path:
    return path / "venv" / "bin" / "python"


def frozen_in(path: Path) -> Path:
    return path / "frozen.txt"


def site_packages_in(path: Path) -> Path:
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(path / "venv")}))


def _installed(path: Path) -> set[str]:
    if (path / "package.json").exists():
        modules = path / "node_modules"
        return {*os.listdir(modules), *(str(one.relative_to(modules)) for one in modules.glob("@*/*"))}
    python_in(path).stat()  # Follows the link to the base interpreter, which may be gone.
    return set(os.listdir(site_packages_in(path))) - {"__pycache__"}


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


def load(path: Path) -> Environment | None:
    """The environment at ``path``, unless it is missing, unfinished or has lost a part."""
    try:
        marker = json.loads((path / _MARKER).read_bytes())
        intact = (
            marker["path"] == str(path)  # A virtual environment does not survive a move.
            and frozen_in(path).exists()
            and set(marker["installed"]) <= _installed(path)
        )
        return Environment(path, marker["version"], tuple(marker["notes"])) if intact else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def labelled(prefix: str) -> Iterator[Environment]:
    return filter(None, map(load, (root() / "envs").glob(f"{prefix}*")))


@contextmanager
def locked(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(path.name + ".lock")):
            yield
    except OSError as error:
        raise TargetError(f"could not write to the cache ({error}); MCP_SKEW_CACHE moves it") from None


def ensure(path: Path, build: Callable[[], Environment]) -> Environment:
    """Load the environment at ``path``, first calling ``build`` on an empty folder if need be."""
    if found := load(path):
        return found
    with locked(path):
        if found := load(path):
            return found
        (path / _MARKER).unlink(missing_ok=True)
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir()
        try:
            built = build()
        except TargetError:
            shutil.rmtree(path, ignore_errors=True)
            raise
        installed = sorted(_installed(path))
        marker = {"path": str(path), "version": built.version, "notes": built.notes, "installed": installed}
        # A torn marker is not valid JSON, so it reads as no marker.
        (path / _MARKER).write_text(json.dumps(marker), encoding="utf-8")
        return built
