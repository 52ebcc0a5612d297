"""Turn a prepared SDK to its other role."""

import os
import sys
from dataclasses import replace

from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.families import families
from mcp_skew.targets.prepared import PreparedTarget


def as_client(prepared: PreparedTarget) -> PreparedTarget:
    """The same SDK, running its family's reference client; docs/reference-client.md says how to drive it."""
    family = None if prepared.is_user_server else families().get(prepared.family)
    if family is None:
        raise TargetError(f"{prepared.name} is a server; --role client needs an SDK, such as mcp==2.4.1")
    if family.client is None or "client" not in prepared.roles:
        raise TargetError(f"{prepared.name} has no reference client; test it with --role server")
    inherited = os.environ if prepared.env is None else dict(prepared.env)
    env = {name: value for name, value in inherited.items() if not name.lower().endswith("_proxy")}
    # The first for the relay; the second overrides a proxy in the system's settings.
    env |= {"MCP_SKEW_PYTHON": sys.executable, "NO_PROXY": "*"}
    return replace(
        prepared,
        argv=(*prepared.argv[:-1], str(family.client)),
        env=tuple(env.items()),
        preload=prepared.preload + family.client_preload,
    )
