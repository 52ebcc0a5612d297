"""Read an SDK's source tree, and install it in place."""

import contextlib
import tomllib
from datetime import datetime
from email.parser import BytesHeaderParser
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from mcp_skew.targets import git
from mcp_skew.targets.cache import Environment, digest
from mcp_skew.targets.errors import TargetError, Unsatisfiable
from mcp_skew.targets.families import package_named
from mcp_skew.targets.python import index
from mcp_skew.targets.python.install import editable, install
from mcp_skew.targets.python.wheels import Request


def _setting(tree: Path, *keys: str) -> Any:
    """One value from ``pyproject.toml``, or None."""
    file = tree / "pyproject.toml"
    try:
        value: Any = tomllib.loads(file.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise TargetError(f"could not read {file}: {error}") from None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def package_of(tree: Path, *, shown: str) -> str:
    """The SDK that ``tree`` holds."""
    name = _setting(tree, "project", "name")
    if not isinstance(name, str):
        raise TargetError(f"{shown} is not an SDK checkout: its pyproject.toml has no project name")
    return package_named(canonicalize_name(name)).name


def fingerprint(tree: Path) -> str:
    """Changes when the tree needs a new install. Edits to its code do not: it runs in place."""
    files = [tree / "pyproject.toml", tree / "PKG-INFO"]
    try:
        for members in _setting(tree, "tool", "uv", "workspace", "members") or ():
            files += sorted(tree.glob(f"{members}/pyproject.toml"))
        return digest(git.head(tree), [file.read_bytes() for file in files if file.is_file()])
    except (OSError, ValueError, TypeError, NotImplementedError) as error:
        raise TargetError(f"could not read the workspace in {tree}: {error}") from None


def _version(text: object) -> Version | None:
    try:
        return Version(text) if isinstance(text, str) else None
    except InvalidVersion:
        return None


def _sdist_version(tree: Path) -> Version | None:
    file = tree / "PKG-INFO"
    return _version(BytesHeaderParser().parsebytes(file.read_bytes())["Version"]) if file.is_file() else None


def _date(tree: Path, package: str) -> datetime | None:
    """When this code was current: an sdist's upload, else the commit, else its version's upload."""
    version = _sdist_version(tree)
    head = git.head(tree)
    if version is None and head is None:
        version = _version(_setting(tree, "project", "version"))
    if version is not None:
        with contextlib.suppress(Unsatisfiable):
            return index.newest(package, f"=={version}").uploaded
    return head.committed if head else None


def build_settings(tree: Path) -> dict[str, str]:
    """The variables that uv needs to build ``tree``."""
    env = {"UV_NO_SOURCES": "false"}
    # Without history, a build that takes its version from git tags has to be told one.
    if (version := _sdist_version(tree)) or git.head(tree) is None:
        env["UV_DYNAMIC_VERSIONING_BYPASS"] = str(version or "0.0.0")
    return env


def install_tree(path: Path, tree: Path, *, shown: str, latest_deps: bool) -> Environment:
    """Install ``tree`` as editable. uv takes workspace members from the same tree."""
    package = package_of(tree, shown=shown)
    as_of = None if latest_deps else _date(tree, package)
    undated = as_of is None and not latest_deps
    return install(
        path,
        package,
        Request((editable(tree),), env=build_settings(tree)),
        shown=shown,
        as_of=as_of,
        notes=("it has no commit or release date, so the newest dependencies are used",) if undated else (),
        # uv's own cache of built trees does not notice a new commit, and so a new version.
        flags=["--reinstall"],
    )
