"""Put a user's script, with its requirements, on an SDK whose own environment is ready."""

import ast
import os
from dataclasses import replace
from pathlib import Path

from mcp_skew.model.report import Origin
from mcp_skew.targets import cache
from mcp_skew.targets.cache import Environment
from mcp_skew.targets.dependencies import built_on
from mcp_skew.targets.ecosystems.base import Release
from mcp_skew.targets.ecosystems.pypi import PyPi
from mcp_skew.targets.errors import Unsatisfiable
from mcp_skew.targets.families import ADAPTERS, package_named
from mcp_skew.targets.launch import Command, Fork
from mcp_skew.targets.naming import Checkout, Script, Sdk
from mcp_skew.targets.prepared import STDIO_SERVER, InstalledSdk, PreparedTarget
from mcp_skew.targets.python import checkouts
from mcp_skew.targets.python.install import VENVS, editable, install, python_in, python_of
from mcp_skew.targets.python.requirements import Requirements, without
from mcp_skew.targets.python.wheels import Request

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


def on(base: PreparedTarget, script: Script) -> PreparedTarget:
    assert base.sdk is not None
    sdk, wanted = base.sdk, script.requirements
    notes = [*base.notes, f"runs {script.file}" + (f" with {wanted.file}" if wanted else "")]
    if wanted:
        built = _layer(script.sdk, sdk, wanted, shown=f"{wanted.file} on {base.name}")
        # The requirements may have changed what the SDK is built on.
        notes = [note for note in notes if note not in built_on(sdk.package, sdk.path)]
        sdk = replace(sdk, path=built.path)
        notes += built_on(sdk.package, sdk.path)
        notes += [note for note in built.notes if note not in notes]
        asked = wanted.of(sdk.package)
        if asked and not asked.specifier.contains(built.version, prereleases=True):
            notes.append(f"{wanted.file} asks for {asked}, but the target decides: {built.version} is used")
    python = str(python_in(sdk.path))
    # As for the reference server, a checkout is left untouched.
    untouched = dict(PyPi.checkout_env) if isinstance(script.sdk, Checkout) else {}
    file = os.path.join(".", script.file) if script.file.startswith("-") else script.file
    imports = _opening_imports(Path(file), sdk.package.replace("-", "_"))
    preload = (*imports, *package_named(sdk.package).adapters[0].preload)
    fork = Fork((python, str(ADAPTERS / "runtime" / "as_main.py"), file), preload) if imports else None
    env = tuple((dict(os.environ) | untouched | dict(script.env)).items())
    origin = Origin("script", script.file, wanted.file if wanted else None, tuple(dict(script.env)))
    launch = Command((python, file), env, fork=fork)
    return PreparedTarget(base.name, {STDIO_SERVER: launch}, sdk, origin, tuple(notes), script.rate)


def pinned_dependencies(sdk: InstalledSdk) -> list[str]:
    return without(sdk.package, tuple(cache.frozen_in(sdk.path).read_text(encoding="utf-8").splitlines()))


def _opening_imports(file: Path, top: str) -> list[str]:
    """The SDK's modules that the script imports before it does anything that could affect them."""
    try:
        body = ast.parse(file.read_bytes()).body
    except (OSError, SyntaxError, ValueError, RecursionError):
        return []  # A cold start will say what is wrong, in Python's own words.
    modules: list[str] = []
    for statement in body:
        match statement:
            case ast.Import(names=names):
                modules += [alias.name for alias in names]
            case ast.ImportFrom(module=str(module), level=0):
                modules.append(module)
            case ast.Expr(value=ast.Constant()):
                continue
            case _:
                break
    return [module for module in modules if module.partition(".")[0] == top]


def _stamps(paths: tuple[Path, ...]) -> list[int]:
    files = [file for path in paths for file in (path, *(path / name for name in _PROJECT_FILES))]
    return [file.stat().st_mtime_ns for file in files if os.path.isfile(file)]


def _layer(named: Sdk, sdk: InstalledSdk, wanted: Requirements, *, shown: str) -> Environment:
    """A second environment, so that the SDK's own stays as it was on its day."""
    package, tree, pins = sdk.package, sdk.source, pinned_dependencies(sdk)
    asked = wanted.of(package)
    extras = sorted({*(asked.extras if asked else ()), *(named.extras if isinstance(named, Release) else ())})
    suffix = f"[{','.join(extras)}]" if extras else ""
    own = editable(tree) + suffix if tree else f"{package}{suffix}=={sdk.version}"
    lines, limits = without(package, wanted.lines), without(package, wanted.constraints)
    path = cache.location("script", str(sdk.path), own, lines, limits, pins, _stamps(wanted.local))

    def attempt(constraints: list[str]) -> Environment:
        env = checkouts.build_settings(tree) if tree else {}
        request = Request((own, *lines), tuple(constraints), env, python_of(sdk.path), is_users=True)
        return install(path, package, request, shown=shown, as_of=None)

    def build() -> Environment:
        try:
            return attempt(limits + pins)
        except Unsatisfiable:
            note = "the requirements conflict with the SDK's dated dependencies, so all were resolved afresh"
            built = attempt(limits)
            return replace(built, notes=(note, *built.notes))

    return VENVS.ensure(path, build)
