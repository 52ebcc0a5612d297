"""Which lines of the Python SDK's protocol code a default run, over both transports, never reaches."""

import argparse
import ast
import tempfile
from pathlib import Path

from spying import run, watched

from mcp_skew.execution.workers import default_count
from mcp_skew.model.variant import Transport
from mcp_skew.search.plan import Plan
from mcp_skew.targets.python.install import site_packages_in

# What reads, dispatches and answers a peer's messages in 2.x. The rest is API for a server's author.
FILES = """
server/_malformed.py server/_results.py server/_streamable_http_modern.py server/request_state.py server/runner.py
server/stdio.py server/streamable_http.py server/streamable_http_manager.py server/subscriptions.py
server/transport_security.py shared/inbound.py shared/jsonrpc_dispatcher.py
""".split()  # noqa: SIM905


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
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="print each statement that is not reached"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "lines")
        prepared = watched(arguments.target, SPY_LINES=log)
        run(Plan((prepared,), transports=tuple(Transport)), default_count())
        reached = set(log.read_text().split())
    assert prepared.sdk is not None
    total = missed = 0
    for name in FILES:
        source = (site_packages_in(prepared.sdk.path) / "mcp" / name).read_text()
        found = statements(source)
        never = sorted(n for n, span in found.items() if reached.isdisjoint(f"mcp/{name}:{i}" for i in span))
        total, missed = total + len(found), missed + len(never)
        print(f"{len(found) - len(never):>4} of {len(found):<4} {name}")
        for number in never if arguments.verbose else ():
            print(f"{number:>16}  {source.splitlines()[number - 1].strip()}")
    print(f"{total - missed} of {total} statements reached ({1 - missed / total:.0%})")


if __name__ == "__main__":
    main()
