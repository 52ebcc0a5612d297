"""Places where an official schema.json rejects what its schema.ts allows.

The TypeScript is the authority. The JSON is generated from it, and the generator reads every
unannotated `number` as an integer. Judging by the JSON alone would condemn correct messages.
"""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from hypothesis_mcp.jsontext import get


@dataclass(frozen=True)
class Erratum:
    """From revision `since` on, the integer at `path` under `$defs` stands for all of `types`."""

    name: str
    since: str
    path: tuple[str, ...]
    types: tuple[str, ...]


_ELICITED_VALUE = ("ElicitResult", "properties", "content", "additionalProperties")
ERRATA = (
    Erratum("fraction-in-elicited-content", "2025-06-18", _ELICITED_VALUE, ("number",)),
    Erratum("fraction-or-null-in-json-value", "2026-07-28", ("JSONValue",), ("number", "null")),
)


def correct(revision: str, defs: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of an official schema's definitions with the errata applied.

    Revisions sort by date and "draft" sorts last, so an unknown one gets every erratum whose place
    it still has. A place that is gone, or already right, is left alone.
    """
    corrected = deepcopy(defs)
    for erratum in ERRATA:
        if revision >= erratum.since:
            _widen(get(corrected, *erratum.path), erratum.types)
    return corrected


def _widen(schema: Any, types: tuple[str, ...]) -> None:
    if not isinstance(schema, dict):
        return
    for arm in schema.get("anyOf", ()):
        _widen(arm, types)
    declared = schema.get("type", [])
    names = [declared] if isinstance(declared, str) else declared
    if "integer" in names:
        schema["type"] = sorted({*names, *types} - {"integer"})
