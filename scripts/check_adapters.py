"""Type-check the Python adapter against the SDK releases that it runs on.

The main mypy run leaves adapters out, because they import an SDK and the harness has none.
Exit status: 0 clean; 1 type errors; 2 wrong usage, an SDK that did not install, or a mypy that stopped early.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp_skew.targets import TargetError, parse_target, prepare

ADAPTER = Path(__file__).resolve().parents[1] / "fuzz" / "mcp_skew" / "adapters" / "mcp_python"
# The newest release of each major line, with the branch that sdk_compat.py takes on it.
SDKS = {"mcp==1.30.0": "--always-false=HAS_MCPSERVER", "mcp==2.4.1": "--always-true=HAS_MCPSERVER"}


def check(adapter: Path, sdk: str) -> int:
    """Run strict mypy on the adapter's modules as the top-level modules that they are; give its status."""
    try:
        python = prepare(parse_target(sdk)).python
    except TargetError as error:
        print(f"cannot install {sdk}: {error}", file=sys.stderr)
        return 2
    print(f"{adapter.name} against {sdk}", flush=True)
    with tempfile.TemporaryDirectory() as cache:
        options = ["--config-file=", "--strict", "--explicit-package-bases", f"--cache-dir={cache}"]
        command = [sys.executable, "-m", "mypy", *options, f"--python-executable={python}", SDKS[sdk], "."]
        status = subprocess.run(command, cwd=adapter, check=False).returncode
    return status if status in (0, 1) else 2


def main() -> int:
    parser = argparse.ArgumentParser(description="Type-check the Python adapter against its SDKs.")
    parser.add_argument("adapter", nargs="?", type=Path, default=ADAPTER, help="the adapter's directory")
    adapter = parser.parse_args().adapter
    if not adapter.is_dir():
        parser.error(f"not a directory: {str(adapter)!r}")
    return max(check(adapter, sdk) for sdk in SDKS)


if __name__ == "__main__":
    sys.exit(main())
