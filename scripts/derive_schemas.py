"""Derive the vendored JSON Schema of each protocol revision from the wire models of mcp-types.

The official schemas are never read here, so the tests can hold the result against them.
"""

import argparse
import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from derivation import corrections
from derivation.edits import Defs, reachable
from derivation.models import definitions
from mcp_types import _v2025_11_25, _v2026_07_28

SOURCE_VERSION = "2.4.1"
VENDORED = Path(__file__).resolve().parent.parent / "strategies" / "hypothesis_mcp" / "spec" / "schemas"
CREDIT = (
    f"Derived by scripts/derive_schemas.py from the wire models of mcp-types {SOURCE_VERSION} "
    "(MIT License, Copyright (c) 2024 Anthropic, PBC), with corrections. Do not edit."
)
WIDTH = 110

# Newest first: a revision without models of its own goes on from the one above it.
STEPS = (
    ("2026-07-28", _v2026_07_28, corrections.TO_2026_07_28),
    ("2025-11-25", _v2025_11_25, corrections.TO_2025_11_25),
    ("2025-06-18", None, corrections.BACK_TO_2025_06_18),
    ("2025-03-26", None, corrections.BACK_TO_2025_03_26),
    ("2024-11-05", None, corrections.BACK_TO_2024_11_05),
)


def is_root(name: str) -> bool:
    """Whether a definition is kept even if nothing refers to it."""
    if name in {"CacheableResult", "PaginatedResult"}:  # Bases that no message is an instance of.
        return False
    return (
        name.startswith(("Client", "Server"))
        or name.endswith(("Result", "Error"))
        or name in {"ProgressToken", "RelatedTaskMetadata", "RequestId"}
    )


def derive() -> dict[str, str]:
    """Return the text of each revision's schema."""
    texts = {}
    defs: Defs = {}
    for revision, package, edits in STEPS:
        if package:
            defs = definitions(package)
        for edit in edits:
            edit(defs)
        defs = reachable(defs, filter(is_root, defs))
        document = {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "$comment": CREDIT,
            "$defs": defs,
        }
        texts[revision] = render(document) + "\n"
    return texts


def render(value: Any, indent: str = "", label: str = "") -> str:
    """Write JSON with sorted keys, each value on one line if it fits."""
    line = indent + label + json.dumps(value, sort_keys=True)
    if len(line) < WIDTH or not isinstance(value, dict | list):
        return line
    if isinstance(value, dict):
        brackets, entries = "{}", [(f"{json.dumps(key)}: ", value[key]) for key in sorted(value)]
    else:
        brackets, entries = "[]", [("", item) for item in value]
    body = ",\n".join(render(item, indent + "  ", key) for key, item in entries)
    return f"{indent}{label}{brackets[0]}\n{body}\n{indent}{brackets[1]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if a file is stale")
    parser.add_argument("--out", type=Path, default=VENDORED, metavar="DIR", help="default: the package's")
    args = parser.parse_args()
    if (installed := version("mcp-types")) != SOURCE_VERSION:
        parser.error(
            f"the corrections are written for mcp-types {SOURCE_VERSION}, but {installed} is installed"
        )

    files = {args.out / f"{revision}.json": text for revision, text in derive().items()}
    stale = [path for path, text in files.items() if not path.is_file() or path.read_bytes() != text.encode()]
    for path in stale:
        if args.check:
            print(f"{path} is stale; run scripts/derive_schemas.py", file=sys.stderr)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files[path].encode())
            print(f"wrote {path}")
    return 1 if args.check and stale else 0


if __name__ == "__main__":
    sys.exit(main())
