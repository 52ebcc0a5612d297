"""The members of a result that one revision leaves free, and a later one gives a meaning."""

from collections.abc import Iterator

from hypothesis_mcp.jsontext import Json, Path
from hypothesis_mcp.spec.schema import RevisionSchema, Spec
from hypothesis_mcp.spec.shapes import properties


def later_members(spec: Spec, revision: str, method: str, result: Json) -> list[Path]:
    """Where in the result's objects such a member is, or could be put."""
    own = set(_named(spec[revision], method, result))
    later = (spec[one] for one in spec.revisions if one > revision and spec[one].has(method, "client"))
    named = (path for schema in later for path in _named(schema, method, result))
    # What is inside such a member is as free as the member itself.
    found = [path for path in dict.fromkeys(named) if path not in own]
    return [path for path in found if not any(path[: len(one)] == one != path for one in found)]


def _named(schema: RevisionSchema, method: str, result: Json) -> Iterator[Path]:
    for path, shape, value in schema.shapes.positions(schema.result(method), result):
        if isinstance(value, dict):
            yield from ((*path, name) for name in properties(schema.shapes.arm_for(shape, value)))
