"""Type-check the Python adapters against the SDK releases that they run on.

The main mypy run leaves adapters out, because they import an SDK and the harness has none.
Exit status: 0 clean; 1 type errors; 2 wrong usage, an SDK that did not install, or a mypy that stopped early.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp_skew.targets import TargetError, parse_target, prepare
from mcp_skew.targets.python.install import python_in

ADAPTERS = Path(__file__).resolve().parents[1] / "fuzz" / "mcp_skew" / "adapters"
# For each adapter, the releases to check it on, with the branch that its sdk_compat.py takes there.
SDKS: dict[str, dict[str, list[str]]] = {
    "mcp_python": {
        "mcp==1.30.0": ["--always-false=HAS_MCPSERVER"],
        "mcp==2.4.1": ["--always-true=HAS_MCPSERVER"],
    },
    "fastmcp_python": {"fastmcp==4.2.10": []},
}


def check(adapter: Path, sdk: str, branch: list[str]) -> int:
    """Run strict mypy on the adapter's modules as the top-level modules that they are; give its status."""
    try:
        installed = prepare(parse_target(sdk)).sdk
        assert installed is not None
        python = python_in(installed.path)
    except TargetError as error:
        print(f"cannot install {sdk}: {error}", file=sys.stderr)
        return 2
    print(f"{adapter.name} against {sdk}", flush=True)
    with tempfile.TemporaryDirectory() as cache:
        options = ["--config-file=", "--strict", "--explicit-package-bases", f"--cache-dir={cache}"]
        command = [sys.executable, "-m", "mypy", *options, f"--python-executable={python}", *branch, "."]
        status = subprocess.run(command, cwd=adapter, check=False).returncode
    return status if status in (0, 1) else 2


def main() -> int:
    parser = argparse.ArgumentParser(description="Type-check the Python adapters against their SDKs.")
    parser.add_argument("adapter", nargs="?", type=Path, help="one adapter's directory; the default is all")
    chosen = parser.parse_args().adapter
    if chosen and not chosen.is_dir():
        parser.error(f"not a directory: {str(chosen)!r}")
    if chosen and chosen.resolve().name not in SDKS:
        parser.error(f"no SDK is listed for {str(chosen)!r}; the folder must be named {' or '.join(SDKS)}")
    adapters = [chosen.resolve()] if chosen else [ADAPTERS / name for name in SDKS]
    return max(check(one, sdk, branch) for one in adapters for sdk, branch in SDKS[one.name].items())


if __name__ == "__main__":
    sys.exit(main())
