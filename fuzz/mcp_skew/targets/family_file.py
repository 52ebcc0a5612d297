"""Read a `family.toml`, which a user may have written, and say what is wrong with it.

docs/reference/family-file.md describes it.
"""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

import jsonschema_rs

from mcp_skew.model.variant import Role, Transport
from mcp_skew.targets.errors import TargetError
from mcp_skew.textfiles import UnreadableFile, read_text

_MOST_BYTES = 2**20
# How packages are named where that is not ECOSYSTEM:NAME.
_NAMES = {"pypi": ("NAME", r"[\w.-]+"), "maven": ("maven:GROUP:ARTIFACT", r"maven:[\w.-]+:[\w.-]+")}
_TEXT = {"type": "string", "pattern": "^[^\\u0000]*$"}
_TEXTS = {"type": "array", "items": _TEXT}
_WORDS = _TEXTS | {"minItems": 1}
_MODE = {"type": "string", "pattern": "^[a-z][a-z0-9-]*$", "not": {"const": "all"}}


def _table(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _some(item: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": 1}


_ROLE = {"enum": [*map(str, Role)]}
_ADAPTER = _table(
    {
        "role": _ROLE,
        "transports": _some({"enum": [*map(str, Transport)]}),
        "script": _TEXT,
        "args": _TEXTS,
        "mode": _MODE,
        "modes": _some(_MODE),
        "preload": _TEXTS,
        "rerun": {"type": "boolean"},
    },
    "role",
    "transports",
    "script",
)
_COMMANDS = _table(
    {"versions": _WORDS, "build": _WORDS, "start": _TEXTS, "checkout_file": _TEXT, "pass_env": _TEXTS},
    "build",
)
# These may stand at the top of the file, or in one package's table.
_SHARED = {
    "ecosystem": {"enum": ["pypi", "npm", "go", "cargo", "maven", "custom"]},
    "minimum": _TEXT,
    "roles": _some(_ROLE),
    "in_process": _TEXT,
    "lint": {"type": "array", "items": _WORDS},
    "commands": _COMMANDS,
    "feature": {
        "type": "object",
        "additionalProperties": _table({"files": _TEXT, "pattern": _TEXT}, "files", "pattern"),
    },
    **dict.fromkeys(("companions", "build_scripts", "built_on", "preload", "instrument", "includes"), _TEXTS),
}
_PACKAGES = {"type": "object", "additionalProperties": _table(_SHARED), "minProperties": 1}
_FILE = _table(_SHARED | {"package": _PACKAGES, "adapter": _some(_ADAPTER)}, "package", "adapter")


def read_family(file: Path) -> dict[str, dict[str, Any]]:
    """For each package, the keys that hold for it. Raises TargetError."""
    try:
        family = tomllib.loads(read_text(file, limit=_MOST_BYTES))
        jsonschema_rs.validate(_FILE, family)
    except UnreadableFile as error:
        raise TargetError(str(error)) from None
    except jsonschema_rs.ValidationError as error:
        at = f", at {'.'.join(map(str, error.instance_path))}" if error.instance_path else ""
        raise TargetError(f"{file}{at}: {error.message[-300:]}") from None
    except (ValueError, RecursionError) as error:
        raise TargetError(f"{file} is not TOML of text, lists and tables: {error}") from None
    packages = {name: family | own for name, own in family["package"].items()}
    for name, fields in packages.items():
        if problem := _problem(name, fields, file.parent):
            raise TargetError(f"{file}: {problem}")
    return packages


def _problem(name: str, fields: dict[str, Any], folder: Path) -> str | None:
    needed = ("ecosystem", "minimum", *["commands"] * (fields.get("ecosystem") == "custom"))
    if missing := [key for key in needed if key not in fields]:
        return f"the package {name} needs the key {missing[0]}"
    ecosystem = fields["ecosystem"]
    form, pattern = _NAMES.get(ecosystem, (f"{ecosystem}:NAME", rf"{ecosystem}:@?[\w.:/-]+"))
    if not re.fullmatch(pattern, name, re.ASCII):
        return f"the package {name!r} must be named {form}, as a user types it"
    # The ecosystems that build an adapter order versions in their own ways, and check this themselves.
    if ecosystem in ("pypi", "npm") and not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9}){2}", fields["minimum"]):
        return f"the minimum of {name}, {fields['minimum']!r}, is not a version such as 1.0.0"
    if absent := [one for one in fields.get("includes", ()) if not os.path.isdir(folder / one)]:
        return f"includes names {absent[0]!r}, which is not a folder"
    for feature, table in fields.get("feature", {}).items():
        try:
            re.compile(table["pattern"].encode())
        except (re.error, OverflowError, RecursionError) as error:
            return f"the pattern of the feature {feature} is not a regular expression: {error}"
    return None
