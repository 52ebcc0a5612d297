"""An SDK's environment once more, with the fuzzing tools added and its own dependencies untouched."""

import platform
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

import hypothesis_mcp
import mcp_skew
from mcp_skew.model.variant import Role
from mcp_skew.targets import cache
from mcp_skew.targets.cache import Environment
from mcp_skew.targets.errors import NoWheel, TargetError, Unsatisfiable
from mcp_skew.targets.families import package_named, python_packages
from mcp_skew.targets.launch import Command
from mcp_skew.targets.prepared import InstalledSdk, PreparedTarget
from mcp_skew.targets.python import checkouts
from mcp_skew.targets.python.install import VENVS, editable, install, python_in, python_of, site_packages_in
from mcp_skew.targets.python.scripts import pinned_dependencies
from mcp_skew.targets.python.wheels import Request

# What the harness imports there. The first two decide cases and verdicts, so they are ours exactly.
_SAME_AS_OURS = ("hypothesis", "jsonschema-rs")
_OTHERS = ("anyio", "filelock", "h11", "jsonyx", "packaging", "platformdirs", "uritemplate", "uv")
# 3.0 is the last for Python 3.11.
_ATHERIS = "atheris>=3.0,<4"


@dataclass(frozen=True)
class Subject:
    """What a process in that environment is to load, and to count the coverage of."""

    package: str
    packages: tuple[str, ...]
    """Those of the SDK, by the names that they are imported by."""
    entry: tuple[str, ...] = ()
    """For a user's server, what `as_main.py` takes after the front."""
    site_packages: str = ""
    """Where its requirements are installed."""
    folder: str = ""
    """Where its own code is."""

    @classmethod
    def of_reference(cls, package: str) -> "Subject":
        return cls(package, package_named(package).instrument)


@dataclass(frozen=True)
class Host:
    """An interpreter that can load a target into its own process."""

    python: Command
    subject: Subject

    def command(self, module: str) -> Command:
        # With -P, nothing in a user's folder can take the place of a module that the harness imports.
        return replace(self.python, argv=(*self.python.argv, "-P", "-m", module))


def can_run_in_process(target: PreparedTarget) -> bool:
    """False for what is not written in Python, or not started by the harness on an SDK that it installed."""
    return target.sdk is not None and package_named(target.sdk.package).in_process is not None


def for_fuzzing(target: PreparedTarget, role: Role = Role.SERVER) -> Host:
    """Builds the environment if need be. Raises TargetError if the target cannot run in it."""
    if target.sdk is None or not can_run_in_process(target):
        raise TargetError(f"{target.name} cannot run in process, which needs a Python SDK")
    sdk, launch = target.sdk, target.launch(role)
    assert isinstance(launch, Command)
    path, subject = _environment(sdk, target.name), Subject.of_reference(sdk.package)
    if target.is_user_server:
        if python_of(path).minor != python_of(sdk.path).minor:
            raise TargetError(f"atheris has no wheel for {python_of(sdk.path)}")
        kind, name, *_ = entry = launch.argv[3:]
        folder = launch.cwd or (Path(name).resolve().parent if kind == "file" else Path.cwd())
        every = tuple(one for package in python_packages() for one in package_named(package).instrument)
        subject = Subject(sdk.package, every, entry, str(site_packages_in(sdk.path)), str(folder))
    # The order in a set of strings must be the same each time that a schedule is followed.
    env = (*(launch.env or ()), ("MCP_SKEW_CACHE", str(cache.root())), ("PYTHONHASHSEED", "0"))
    return Host(Command((str(python_in(path)),), env, launch.cwd), subject)


def _environment(sdk: InstalledSdk, shown: str) -> Path:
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
            built = install(path, package, request, shown=f"atheris on {shown}", as_of=None)
        except (NoWheel, Unsatisfiable) as error:
            cause = str(error).partition(": ")[2]
            if "atheris" not in cause or "it needs Python" in cause:
                raise
            here = f"{request.python} on {platform.system()} {platform.machine()}"
            raise TargetError(f"atheris has no wheel for {here}; it needs Linux on x86-64") from None
        for source in sources:
            (site_packages_in(path) / source.name).symlink_to(source)
        return built

    return VENVS.ensure(path, build).path
