"""Start a user's Python server in an environment that has its SDK."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from mcp_skew.model.variant import DEFAULT_MODE, RESUMABLE_MODE, Role, Transport
from mcp_skew.targets.ecosystems.pypi import PyPi
from mcp_skew.targets.families import ADAPTERS, package_named
from mcp_skew.targets.launch import Command, Fork, Pairs
from mcp_skew.targets.prepared import InstalledSdk, Launches
from mcp_skew.targets.python.install import python_in

HTTP_MODES = (DEFAULT_MODE, "stateless", "json", RESUMABLE_MODE)

# An import that a release lacks is skipped.
_MCP = ("mcp", "mcp.server.stdio", "mcp.server.fastmcp", "mcp.server.mcpserver", "jsonschema")
_FASTMCP = ("fastmcp", "fastmcp.server.server")
# fastmcp reads these variables when it is imported, and `mcp` reads none.
_FASTMCP_SETTINGS = b"FASTMCP_"


class Entry(NamedTuple):
    kind: Literal["file", "module", "function"]
    name: str
    """A path, a module, or `module:function`."""
    arguments: tuple[str, ...] = ()


def launches(sdk: InstalledSdk, entry: Entry, env: Pairs, cwd: Path | None = None) -> Launches:
    """Over each transport, and in each HTTP mode. `env` is set on top of the harness's own variables."""
    # As for the reference server, a checkout is left untouched.
    untouched = dict(PyPi.checkout_env) if sdk.source else {}
    whole = tuple((dict(os.environ) | untouched | dict(env)).items())
    runner = (str(python_in(sdk.path)), str(ADAPTERS / "runtime" / "as_main.py"))
    found = Launches()
    for transport, mode in (
        (Transport.STDIO, DEFAULT_MODE),
        *((Transport.HTTP, mode) for mode in HTTP_MODES),
        (Transport.SSE, DEFAULT_MODE),
    ):
        front = mode if transport is Transport.HTTP else transport.value
        argv = (*runner, front, entry.kind, entry.name, *entry.arguments)
        preload = tuple(_preload(sdk, transport, Path(cwd or "", entry.name)))
        found[Role.SERVER, transport, mode] = Command(argv, whole, cwd, Fork(argv, preload))
    return found


def _preload(sdk: InstalledSdk, transport: Transport, file: Path) -> Iterator[str]:
    yield from _MCP
    if file.is_file() and _FASTMCP_SETTINGS in file.read_bytes():
        family = package_named("mcp")
    else:
        family = package_named(sdk.package)
        yield from _FASTMCP
    yield from next(one.preload for one in family.adapters if one.transport is transport)
