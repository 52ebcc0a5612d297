"""Places where an official schema.json rejects what its schema.ts allows.

The TypeScript is the authority. The JSON is generated from it, and the generator reads every
unannotated `number` as an integer. Judging by the JSON alone would condemn correct messages.
"""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Erratum:
    """From revision `since` on, the integer at `path` under `$defs` stands for all of `types`."""

    name: str
    since: str
    path: tuple[str, ...]
    types: tuple[str, ...]


ERRATA = (
    Erratum(
        "fraction-in-elicited-content",
        since="2025-06-18",
        path=("ElicitResult", "properties", "content", "additionalProperties"),
        types=("number",),
    ),
    Erratum(
        "fraction-or-null-in-json-value", since="2026-07-28", path=("JSONValue",), types=("number", "null")
    ),
)


def correct(revision: str, defs: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of an official schema's definitions with the errata applied.

    Revisions sort by date and "draft" sorts last, so an unknown one gets every erratum whose place
    it still has. A place that is gone, or already right, is left alone.
    """
    corrected = deepcopy(defs)
    for erratum in ERRATA:
        if revision >= erratum.since:
            node: Any = corrected
            for key in erratum.path:
                node = node.get(key) if isinstance(node, dict) else None
            _widen(node, erratum.types)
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
