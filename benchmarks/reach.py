"""Which statements of the Python SDK's protocol code no run reaches, in any role, transport or mode."""

import argparse
import ast
import tempfile
from pathlib import Path

from spying import run, watched

from mcp_skew.execution.workers import default_count
from mcp_skew.model.variant import ALL_MODES, Role, Transport
from mcp_skew.search.plan import Plan
from mcp_skew.targets.python.install import site_packages_in

FOLDERS = ("server", "client", "shared")
# Command-line entry points, and the transport that joins a client to a server in one process.
WITHOUT_A_WIRE = ("__main__.py", "_memory.py", "memory.py", "direct_dispatcher.py")
# The specification leaves an authorization server to OAuth, so the SDK's own is not tested.
AUTHORIZATION_SERVER = ("auth/handlers/*", "auth/provider.py", "client_auth.py")
# `client/oauth` has replaced `client/auth`, and no revision has WebSocket.
DEPRECATED = ("client/auth/*", "client/auth/*/*", "websocket.py")


def protocol_files(package: Path) -> list[Path]:
    left_out = (*WITHOUT_A_WIRE, *AUTHORIZATION_SERVER, *DEPRECATED)
    files = (file for folder in FOLDERS for file in (package / folder).rglob("*.py"))
    return sorted(one for one in files if not any(map(one.match, left_out)))


def statements(source: str) -> dict[int, range]:
    """The simple statements in function bodies, each with the lines that it spans."""
    functions = (
        n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    return {
        node.lineno: range(node.lineno, (node.end_lineno or node.lineno) + 1)
        for function in functions
        for node in ast.walk(function)
        if isinstance(node, ast.stmt)
        and not hasattr(node, "body")
        and not isinstance(node, ast.Nonlocal | ast.Global | ast.Match)
        and not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        and not (isinstance(node, ast.AnnAssign) and node.value is None)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mcp==2.4.1")
    parser.add_argument("--role", type=Role, action="append")
    parser.add_argument("--transport", type=Transport, action="append")
    parser.add_argument("--mode", action="append")
    parser.add_argument(
        "--log", type=Path, help="add the lines that are run to this file, and count all that it has"
    )
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="print each statement that is not reached"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        log = (arguments.log or Path(scratch, "lines")).absolute()
        prepared, transports = (
            watched(arguments.target, SPY_LINES=log),
            tuple(arguments.transport or Transport),
        )
        for role in arguments.role or Role:
            plan = Plan((prepared,), role=role, transports=transports, skips_repeats=True)
            run(plan, default_count(), arguments.mode or [ALL_MODES])
        reached = set(log.read_text().split())
    assert prepared.sdk is not None
    package, total, missed = site_packages_in(prepared.sdk.path) / "mcp", 0, 0
    for file in protocol_files(package):
        name, source = file.relative_to(package), file.read_text(encoding="utf-8")
        found = statements(source)
        never = sorted(n for n, span in found.items() if reached.isdisjoint(f"mcp/{name}:{i}" for i in span))
        total, missed = total + len(found), missed + len(never)
        print(f"{len(found) - len(never):>4} of {len(found):<4} {name}\n" * bool(found), end="")
        for number in never if arguments.verbose else ():
            print(f"{number:>16}  {source.splitlines()[number - 1].strip()}")
    print(f"{total - missed:,} of {total:,} statements reached ({1 - missed / total:.1%})")


if __name__ == "__main__":
    main()
