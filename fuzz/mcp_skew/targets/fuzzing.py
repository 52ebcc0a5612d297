"""An SDK's environment once more, with the fuzzing tools added and its own dependencies untouched."""

import platform
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import hypothesis_mcp
import mcp_skew
from mcp_skew.targets import cache, checkouts
from mcp_skew.targets.cache import Environment
from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.families import family_of
from mcp_skew.targets.index import Unsatisfiable
from mcp_skew.targets.install import install
from mcp_skew.targets.naming import Checkout, GitRef, Target
from mcp_skew.targets.prepared import PreparedTarget
from mcp_skew.targets.requirements import without

# What the harness imports there. The first two decide cases and verdicts, so they are ours exactly.
_SAME_AS_OURS = ("hypothesis", "jsonschema-rs")
_OTHERS = ("atheris", "filelock", "h11", "jsonyx", "packaging", "platformdirs", "uritemplate", "uv")


def for_fuzzing(target: Target, base: PreparedTarget) -> PreparedTarget:
    """`argv` starts the fuzz target, and takes a transport and then libFuzzer's arguments."""
    package = base.package
    if package is None or base.frozen is None or base.is_user_server or family_of(package).in_process is None:
        raise TargetError(
            f"{base.name} cannot be fuzzed with coverage, which needs the official Python SDK; use run"
        )
    tree = (
        target.path
        if isinstance(target, Checkout)
        else base.frozen.parent / "source"
        if isinstance(target, GitRef)
        else None
    )
    own = ["--editable", str(tree)] if tree else [f"{package}=={base.version}"]
    pins = without(package, tuple(base.frozen.read_text(encoding="utf-8").splitlines()))
    tools = [*(f"{name}=={metadata.version(name)}" for name in _SAME_AS_OURS), *_OTHERS]
    # Only our two packages: the harness's whole site-packages would shadow the SDK's dependencies.
    sources = [Path(module.__path__[0]) for module in (hypothesis_mcp, mcp_skew)]
    path = cache.location("fuzz", str(base.frozen), own, pins, tools, list(map(str, sources)))

    def build() -> Environment:
        path.mkdir(parents=True, exist_ok=True)
        (path / "pins.txt").write_text("\n".join(pins), encoding="utf-8")
        arguments = [*own, *tools, "--only-binary=atheris", "--constraints", str(path / "pins.txt")]
        try:
            env = checkouts.build_settings(tree) if tree else {}
            built = install(path, package, arguments, shown=f"atheris on {base.name}", as_of=None, env=env)
        except Unsatisfiable as error:
            if "atheris" not in str(error).partition(":")[2]:
                raise
            here = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
            raise TargetError(
                f"atheris has no wheel for {here}, so fuzz cannot run here; all other commands can"
            ) from None
        for source in sources:
            (cache.site_packages_in(path) / source.name).symlink_to(source)
        return built

    python = cache.python_in(cache.ensure(path, build).path)
    argv = (str(python), "-m", "mcp_skew.inprocess.target", package)
    env = {"MCP_SKEW_CACHE": str(cache.root())} | dict(base.env or ())
    return replace(
        base,
        executable=python,
        argv=argv,
        forkable=False,
        env=tuple(env.items()),
        frozen=cache.frozen_in(path),
    )
