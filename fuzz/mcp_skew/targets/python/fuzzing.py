"""An SDK's environment once more, with the fuzzing tools added and its own dependencies untouched."""

import platform
from importlib import metadata
from pathlib import Path

import hypothesis_mcp
import mcp_skew
from mcp_skew.targets import cache
from mcp_skew.targets.cache import Environment
from mcp_skew.targets.errors import NoWheel, TargetError, Unsatisfiable
from mcp_skew.targets.families import package_named
from mcp_skew.targets.launch import Command
from mcp_skew.targets.naming import Target
from mcp_skew.targets.prepared import PreparedTarget
from mcp_skew.targets.python import checkouts
from mcp_skew.targets.python.install import VENVS, editable, install, python_in, python_of, site_packages_in
from mcp_skew.targets.python.scripts import pinned_dependencies
from mcp_skew.targets.python.wheels import Request

# What the harness imports there. The first two decide cases and verdicts, so they are ours exactly.
_SAME_AS_OURS = ("hypothesis", "jsonschema-rs")
_OTHERS = ("anyio", "filelock", "h11", "jsonyx", "packaging", "platformdirs", "uritemplate", "uv")
# 3.0 is the last for Python 3.11.
_ATHERIS = "atheris>=3.0,<4"


def for_fuzzing(target: Target, base: PreparedTarget) -> Command:
    """The command that starts the fuzz target. It takes a transport, and then libFuzzer's arguments."""
    sdk = base.sdk
    if sdk is None or base.is_user_server or package_named(sdk.package).in_process is None:
        raise TargetError(
            f"{target.text} cannot be fuzzed with coverage, which needs the official Python SDK; use run"
        )
    package, tree, pins = sdk.package, sdk.source, pinned_dependencies(sdk)
    own = editable(tree) if tree else f"{package}=={sdk.version}"
    tools = [*(f"{name}=={metadata.version(name)}" for name in _SAME_AS_OURS), _ATHERIS, *_OTHERS]
    # Only our two packages: the harness's whole site-packages would shadow the SDK's dependencies.
    sources = [Path(module.__path__[0]) for module in (hypothesis_mcp, mcp_skew)]
    path = cache.location("fuzz", str(sdk.path), own, pins, tools, list(map(str, sources)))

    def build() -> Environment:
        env = checkouts.build_settings(tree) if tree else {}
        request = Request((own, *tools), tuple(pins), env, python_of(sdk.path), may_build=("jsonyx",))
        try:
            built = install(path, package, request, shown=f"atheris on {base.name}", as_of=None)
        except (NoWheel, Unsatisfiable) as error:
            cause = str(error).partition(": ")[2]
            if "atheris" not in cause or "it needs Python" in cause:
                raise
            here = f"{request.python} on {platform.system()} {platform.machine()}"
            raise TargetError(
                f"atheris has no wheel for {here}, so fuzz cannot run here; it needs Linux on x86-64"
            ) from None
        for source in sources:
            (site_packages_in(path) / source.name).symlink_to(source)
        return built

    argv = (str(python_in(VENVS.ensure(path, build).path)), "-m", "mcp_skew.inprocess.target", package)
    server = base.launch()
    assert isinstance(server, Command)
    return Command(argv, (*(server.env or ()), ("MCP_SKEW_CACHE", str(cache.root()))), server.cwd)
