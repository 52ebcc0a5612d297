"""Put a user's script, with its requirements, on an SDK whose own environment is ready."""

import ast
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from mcp_skew.targets import cache, checkouts
from mcp_skew.targets.cache import Environment
from mcp_skew.targets.families import ADAPTERS
from mcp_skew.targets.index import Unsatisfiable
from mcp_skew.targets.install import install
from mcp_skew.targets.naming import Checkout, GitRef, Release, Script, Sdk
from mcp_skew.targets.prepared import PreparedTarget
from mcp_skew.targets.requirements import Requirements, without

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


def on(base: PreparedTarget, script: Script) -> PreparedTarget:
    assert base.frozen is not None
    home, wanted = base.frozen.parent, script.requirements
    source = home / "source" if isinstance(script.sdk, GitRef) else None
    tree = script.sdk.path if isinstance(script.sdk, Checkout) else source
    package = checkouts.package_of(tree, shown=base.name) if tree else _release(script.sdk).package
    notes = [*base.notes, f"runs {script.file}" + (f" with {wanted.file}" if wanted else "")]
    if wanted:
        built = _layer(base, script.sdk, package, tree, wanted)
        home = built.path
        notes += built.notes
        if (asked := wanted.of(package)) and not asked.specifier.contains(built.version, prereleases=True):
            notes.append(f"{wanted.file} asks for {asked}, but the target decides: {built.version} is used")
    python = str(cache.python_in(home))
    # As for the reference server, a checkout is left untouched.
    untouched = {"PYTHONDONTWRITEBYTECODE": "1"} if isinstance(script.sdk, Checkout) else {}
    file = os.path.join(".", script.file) if script.file.startswith("-") else script.file
    imports = _opening_imports(Path(file), package.replace("-", "_"))
    return replace(
        base,
        executable=Path(python),
        argv=(python, file),
        forkable=bool(imports),
        fork_argv=(python, str(ADAPTERS / "runtime" / "as_main.py"), file),
        preload=(*imports, *base.preload),
        notes=tuple(notes),
        frozen=cache.frozen_in(home),
        env=tuple((dict(os.environ) | untouched | dict(script.env)).items()),
        cwd=None,
        is_user_server=True,
        rate=script.rate,
        script=script.file,
        requirements=wanted.file if wanted else None,
    )


def _release(sdk: Sdk) -> Release:
    assert isinstance(sdk, Release)
    return sdk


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


def _layer(
    base: PreparedTarget, sdk: Sdk, package: str, tree: Path | None, wanted: Requirements
) -> Environment:
    """A second environment, so that the SDK's own stays as it was on its day."""
    assert base.frozen is not None
    asked = wanted.of(package)
    extras = sorted({*(asked.extras if asked else ()), *(sdk.extras if isinstance(sdk, Release) else ())})
    suffix = f"[{','.join(extras)}]" if extras else ""
    own = ["--editable", f"{tree}{suffix}"] if tree else [f"{package}{suffix}=={base.version}"]
    lines, limits = without(package, wanted.lines), without(package, wanted.constraints)
    pins = without(package, tuple(base.frozen.read_text(encoding="utf-8").splitlines()))
    path = cache.location("script", str(base.frozen), own, lines, limits, pins, _stamps(wanted.local))

    def attempt(constraints: list[str]) -> Environment:
        # Not in the cache, as an index's address may hold credentials.
        with tempfile.TemporaryDirectory() as scratch:
            arguments = list(own)
            for flag, content in (("--requirements", lines), ("--constraints", constraints)):
                (file := Path(scratch, f"{flag[2:]}.txt")).write_text("\n".join(content), encoding="utf-8")
                arguments += [flag, str(file)]
            env = checkouts.build_settings(tree) if tree else {}
            shown = f"{wanted.file} on {base.name}"
            return install(path, package, arguments, shown=shown, as_of=None, env=env)

    def build() -> Environment:
        try:
            return attempt(limits + pins)
        except Unsatisfiable:
            shutil.rmtree(path / "venv")
            note = "the requirements conflict with the SDK's dated dependencies, so all were resolved afresh"
            return replace(attempt(limits), notes=(note,))

    return cache.ensure(path, build)
