"""An environment for Node.js: a folder with packages in `node_modules`, and a module that imports them."""

import os
from collections.abc import Mapping
from pathlib import Path

from mcp_skew.targets import cache


def _installed(path: Path) -> set[str]:
    modules = path / "node_modules"
    names = {*os.listdir(modules), *(str(one.relative_to(modules)) for one in modules.glob("@*/*"))}
    # A package may be a link, which outlives what it leads to.
    return {name for name in names if (modules / name).exists()}


PROJECTS = cache.Environments(_installed)


def start_project(path: Path) -> None:
    (path / "package.json").write_text('{"private": true}\n', encoding="utf-8")
    (path / "import.mjs").write_text("export default (name) => import(name);\n", encoding="utf-8")


def write_pins(path: Path, versions: Mapping[str, object]) -> None:
    pins = "".join(f"{package}@{version}\n" for package, version in sorted(versions.items()))
    cache.frozen_in(path).write_text(pins, encoding="utf-8")
