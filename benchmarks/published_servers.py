"""Install published servers, run mcp-skew on each, and count the findings by owner."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

import uv

SERVERS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
FILES = {
    "a.txt": "hello\n",
    "sub/b.txt": "more\n",
    "go.mod": "module example.invalid/m\n\ngo 1.26\n",
    "main.go": 'package main\n\nfunc Hello() string { return "a" }\n\nfunc main() { Hello() }\n',
}


def installed(server: dict[str, Any], folder: Path) -> Path:
    """The server's program. One that is there already is kept."""
    programs = folder / ("node_modules/.bin" if server["with"] == "npm" else "bin")
    program: Path = programs / server["command"].split()[0]
    packages = server["install"]
    steps = {
        "uv": [
            [uv.find_uv_bin(), "venv", "--clear", folder],
            [uv.find_uv_bin(), "pip", "install", "--compile-bytecode", "-p", folder, *packages],
        ],
        "npm": [["npm", "install", "--prefix", folder, *packages]],
        "go": [["go", "install", *packages]],
        # A debug build checks for overflow, and is quicker to make. Newer dependencies may need a newer Rust.
        "cargo": [["cargo", "install", "--debug", "--locked", "--root", folder, *packages]],
    }
    for step in () if program.exists() else steps[server["with"]]:
        subprocess.run(step, check=True, env=os.environ | {"GOBIN": str(programs)}, stdout=sys.stderr)
    return program


def make_repository(data: Path) -> None:
    shutil.rmtree(data, ignore_errors=True)
    for name, text in FILES.items():
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        (data / name).write_text(text, encoding="utf-8")
    git = ["git", "-C", str(data), "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]):
        subprocess.run([*git, *words], check=True)


def measure(name: str, folder: Path, flags: list[str]) -> None:
    server, data, file = SERVERS[name], folder / "data" / name, folder / f"{name}.json"
    program = installed(server, folder / name)
    make_repository(data)
    command = shlex.join([str(program), *(one.format(data=data) for one in server["command"].split()[1:])])
    flags = [*(one.format(data=data) for one in server.get("flags", ())), *flags]
    file.unlink(missing_ok=True)
    began = time.monotonic()
    with (folder / f"{name}.txt").open("wb") as output:
        run = [sys.executable, "-m", "mcp_skew", "run", "--cmd", command, "--report", str(file), *flags]
        status = subprocess.run(run, cwd=data, stdout=output, stderr=output, check=False).returncode
    report = json.loads(file.read_text(encoding="utf-8"))
    handlers = report["targets"][0]["handlers"]
    faults = [one for one in report["findings"] if one["verdict"] != "intended" and one["confirmed"]]
    called, succeeded = (sum(bool(one[key]) for one in handlers) for key in ("calls", "succeeded"))
    owners = Counter(one["owner"] for one in faults)
    print(
        f"{name}: status {status} in {time.monotonic() - began:.0f} s; of {len(handlers)} handlers,",
        f"{called} called and {succeeded} succeeded;",
        ", ".join(f"{owner} {owners[owner]}" for owner in ("server", "sdk", "unknown")),
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Any other flag goes to `mcp-skew run`.")
    parser.add_argument("folder", type=Path, help="where to keep the servers and the reports")
    parser.add_argument("--only", action="append", choices=SERVERS)
    arguments, flags = parser.parse_known_args()
    for name in arguments.only or SERVERS:
        measure(name, arguments.folder.absolute(), flags)


if __name__ == "__main__":
    main()
