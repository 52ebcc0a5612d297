"""Take an `npm:` target to a Prepared, running npm only if the cache cannot answer."""

import contextlib
import json
import re
from pathlib import Path

from packaging.version import Version

from mcp_skew.targets import cache, npm
from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.families import npm_package
from mcp_skew.targets.index import Unsatisfiable
from mcp_skew.targets.naming import NpmRelease
from mcp_skew.targets.prepared import PreparedTarget, reference_env

_FINAL = re.compile(r"\d+\.\d+\.\d+")


def prepare(target: NpmRelease, latest_deps: bool) -> PreparedTarget:
    package = npm_package(target.package)
    node = npm.program("node", doing=f"start {target.text}")
    version, notes = (target.pin, ()) if target.pin else _newest(target, latest_deps)
    path = _location(target, version, latest_deps)
    built = cache.ensure(
        path, lambda: npm.install(path, package.name, version, package.companions, dated=not latest_deps)
    )
    # Node 22 and later keep compiled modules there; Node 20 ignores it.
    env = reference_env() | {"NODE_COMPILE_CACHE": str(path / "compiled")}
    return PreparedTarget(
        name=target.pinned(version),
        family=package.family.name,
        version=version,
        release=True,
        executable=Path(node),
        argv=(node, str(package.family.server)),
        forkable=False,
        package=target.package,
        roles=package.roles,
        notes=notes + built.notes,
        frozen=cache.frozen_in(path),
        env=tuple(env.items()),
        cwd=path,
    )


def versions(target: NpmRelease) -> list[str]:
    """Every final, supported match, ascending."""
    found = _supported(target, npm.matches(npm_package(target.package).name, target.specifier))
    # Only npm can say what a range means, so its answer is kept for when it cannot be asked.
    with contextlib.suppress(OSError, TargetError), cache.locked(memo := _memo(target)):
        memo.write_text(json.dumps(found), encoding="utf-8")
    return found


def cached(target: NpmRelease, latest_deps: bool) -> list[str]:
    """The installed releases that are known to match."""
    if target.specifier:
        try:
            known = [target.pin] if target.pin else json.loads(_memo(target).read_bytes())
        except (OSError, ValueError):
            return []
    else:
        known = _supported(target, [one.version for one in cache.labelled(_label(target))])
    return [version for version in known if cache.load(_location(target, version, latest_deps))]


def _supported(target: NpmRelease, found: list[str]) -> list[str]:
    minimum = npm_package(target.package).minimum
    return sorted({one for one in found if _FINAL.fullmatch(one) and Version(one) >= minimum}, key=Version)


def _newest(target: NpmRelease, latest_deps: bool) -> tuple[str, tuple[str, ...]]:
    try:
        found = versions(target)
    except TargetError as error:
        if not (found := cached(target, latest_deps)):
            raise
        return found[-1], (f"using {found[-1]}, the newest cached match for {target.text}: {error}",)
    if not found:
        minimum = npm_package(target.package).minimum
        raise Unsatisfiable(f"no final release from {minimum} on matches {target.text}")
    return found[-1], ()


def _label(target: NpmRelease) -> str:
    return re.sub(r"\W+", "-", target.package) + "-"


def _location(target: NpmRelease, version: str, latest_deps: bool) -> Path:
    recipe = target.package, npm_package(target.package).companions, cache.dependencies(latest_deps)
    return cache.location(_label(target) + version, *recipe)


def _memo(target: NpmRelease) -> Path:
    return cache.root() / "ranges" / f"{cache.digest(target.package, target.specifier)}.json"
