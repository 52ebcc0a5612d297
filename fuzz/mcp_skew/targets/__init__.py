"""Name a target, build its environment, start it: text → Target → Prepared → Process."""

from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.launcher import Launcher
from mcp_skew.targets.naming import Target, parse_target
from mcp_skew.targets.prepared import Prepared, command
from mcp_skew.targets.process import Process
from mcp_skew.targets.provision import prepare, releases

__all__ = [
    "Launcher",
    "Prepared",
    "Process",
    "Target",
    "TargetError",
    "command",
    "parse_target",
    "prepare",
    "releases",
]
