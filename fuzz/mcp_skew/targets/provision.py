"""Take a Target to a Prepared, building its environment only if the cache lacks it."""

from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_version
from packaging.version import Version

from mcp_skew.targets import cache, checkouts, git, index, npm_releases, scripts
from mcp_skew.targets.cache import Environment
from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.families import family_of
from mcp_skew.targets.install import install
from mcp_skew.targets.naming import (
    Checkout,
    GitRef,
    NpmRelease,
    Release,
    Script,
    Target,
    parse_range,
)
from mcp_skew.targets.prepared import PreparedTarget, reference_env

_FIXED = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}


def prepare(target: Target, *, latest_deps: bool = False) -> PreparedTarget:
    """Find or build the environment in which our reference server, or a script, runs on ``target``."""
    match target:
        case NpmRelease():
            return npm_releases.prepare(target, latest_deps)
        case Release():
            return _release(target, latest_deps)
        case Checkout():
            return _checkout(target, latest_deps)
        case GitRef():
            return _git_ref(target, latest_deps)
        case Script(sdk=NpmRelease()):
            raise TargetError(f"--server takes a Python script, which cannot run on {target.text}; use --cmd")
        case Script():
            return scripts.on(prepare(target.sdk, latest_deps=latest_deps), target)


def releases(requirement: str) -> list[str]:
    """Every final, unyanked, supported version in a range, ascending."""
    target = parse_range(requirement)
    if isinstance(target, NpmRelease):
        return npm_releases.versions(target)
    return index.versions(target.package, _supported(target))


def reachable_releases(target: Release, *, latest_deps: bool = False) -> tuple[list[str], tuple[str, ...]]:
    """As `releases`; but where the index cannot be asked, those in the cache, with a note that says so."""
    try:
        return releases(target.text), ()
    except TargetError as error:
        if not (cached := sorted(_cached(target, latest_deps), key=Version)):
            raise
        return cached, (f"only cached releases are used, so there may be others between them: {error}",)


def _cached(target: Release, latest_deps: bool) -> list[str]:
    if isinstance(target, NpmRelease):
        return npm_releases.cached(target, latest_deps)
    found = [
        one.version
        for one in cache.labelled(f"{target.package}-")
        if one.path == _location(target, one.version, latest_deps)
    ]
    return list(SpecifierSet(_supported(target)).filter(found))


def _supported(target: Release) -> str:
    return ",".join(filter(None, [target.specifier, f">={family_of(target.package).minimum}"]))


def _location(target: Release, version: str, latest_deps: bool) -> Path:
    label = f"{target.package}-{canonicalize_version(version)}"  # 1.9 and 1.9.0 are one release.
    return cache.location(label, target.extras, cache.dependencies(latest_deps))


def _release(target: Release, latest_deps: bool) -> PreparedTarget:
    version, notes = (target.pin, ()) if target.pin else _newest(target, latest_deps)
    path = _location(target, version, latest_deps)
    pinned = target.pinned(version)

    def build() -> Environment:
        uploaded = index.newest(target.package, f"=={version}").uploaded
        undated = uploaded is None and not latest_deps
        return install(
            path,
            target.package,
            [pinned],
            shown=pinned,
            as_of=None if latest_deps else uploaded,
            notes=("the index gives no upload times, so the newest dependencies are used",)
            if undated
            else (),
        )

    name = target.text if target.pin else pinned
    return _prepared(target, name, target.package, cache.ensure(path, build), notes)


def _newest(target: Release, latest_deps: bool) -> tuple[str, tuple[str, ...]]:
    try:
        return index.newest(target.package, _supported(target)).version, ()
    except index.Unsatisfiable:
        raise
    except TargetError as error:
        version = max(_cached(target, latest_deps), key=Version, default=None)
        if version is None:
            raise
        return version, (f"using {version}, the newest cached match for {target.text}: {error}",)


def _checkout(target: Checkout, latest_deps: bool) -> PreparedTarget:
    tree = target.path
    path = cache.location("checkout", str(tree), checkouts.fingerprint(tree), cache.dependencies(latest_deps))
    built = cache.ensure(
        path, lambda: checkouts.install_tree(path, tree, shown=target.text, latest_deps=latest_deps)
    )
    return _prepared(target, target.text, target.package, built, ())


def _git_ref(target: GitRef, latest_deps: bool) -> PreparedTarget:
    mirror = git.mirror_of(target.public_url)
    commit, notes = git.resolve(mirror, target.url, target.ref)
    path = cache.location(f"git-{commit.id[:12]}", commit.id, cache.dependencies(latest_deps))
    tree = path / "source"

    def build() -> Environment:
        git.check_out(mirror, commit, tree)
        return checkouts.install_tree(path, tree, shown=target.text, latest_deps=latest_deps)

    built = cache.ensure(path, build)
    return _prepared(target, target.text, checkouts.package_of(tree, shown=target.text), built, notes)


def _prepared(
    target: Target, name: str, package: str, built: Environment, notes: tuple[str, ...]
) -> PreparedTarget:
    family = family_of(package)
    python = cache.python_in(built.path)
    env = reference_env() | _FIXED
    if isinstance(target, Checkout):
        # Leave the user's tree untouched; bytecode would also hide a same-size edit within a second.
        env["PYTHONDONTWRITEBYTECODE"] = "1"
    return PreparedTarget(
        name=name,
        family=family.name,
        version=built.version,
        release=isinstance(target, Release),
        executable=python,
        argv=(str(python), str(family.server)),
        forkable=True,
        package=package,
        notes=notes + built.notes,
        frozen=cache.frozen_in(built.path),
        env=tuple(env.items()),
        cwd=built.path,  # Not the user's folder, where an SDK would find a .env file.
        preload=family.preload,
    )
