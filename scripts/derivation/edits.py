"""A small vocabulary of edits to a schema's definitions.

An owner is a definition's name, then any members that lead to an inline object: "Tool.inputSchema".
An edit that finds nothing to change raises LookupError, so none can go stale unnoticed.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from typing import Any

Schema = dict[str, Any]
Defs = dict[str, Schema]
Edit = Callable[[Defs], None]

PREFIX = "#/$defs/"


def ref(name: str) -> Schema:
    return {"$ref": PREFIX + name}


def target(schema: Schema) -> str:
    """The name that a schema refers to, or "" if it is no reference."""
    return str(schema.get("$ref", "")).removeprefix(PREFIX)


def walk(schema: Schema) -> Iterator[Schema]:
    """Yield a schema's subschemas, then the schema, without following references."""
    children = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    children += [schema[keyword] for keyword in ("items", "additionalProperties") if keyword in schema]
    for child in children:
        yield from walk(child)
    yield schema


def nodes(defs: Defs) -> list[Schema]:
    return [node for schema in defs.values() for node in walk(schema)]


def overwrite(schema: Schema, replacement: Schema) -> None:
    replacement = deepcopy(replacement)
    schema.clear()
    schema.update(replacement)


def reachable(defs: Defs, roots: Iterable[str]) -> Defs:
    kept: Defs = {}
    pending = list(roots)
    while pending:
        name = pending.pop()
        if name not in kept:
            kept[name] = defs[name]
            pending += filter(None, map(target, walk(defs[name])))
    return kept


def _owner(defs: Defs, path: str, member: str) -> Schema:
    name, *steps = path.split(".")
    schema = defs.get(name, {})
    for step in steps:
        schema = schema.get("properties", {}).get(step, {})
    if member not in schema.get("properties", {}):
        raise LookupError(f"{path} has no member {member!r}")
    return schema


def without(member: str, owners: str) -> Edit:
    """None of the space-separated owners describes this member."""

    def edit(defs: Defs) -> None:
        for path in owners.split():
            owner = _owner(defs, path, member)
            del owner["properties"][member]
            owner["required"] = [name for name in owner.get("required", ()) if name != member]
            for keyword in ("properties", "required"):
                if not owner[keyword]:
                    del owner[keyword]

    return edit


def retype(member: str, owners: str, schema: Schema) -> Edit:
    """In each of the space-separated owners, this member has another schema."""

    def edit(defs: Defs) -> None:
        for path in owners.split():
            properties = _owner(defs, path, member)["properties"]
            if properties[member] == schema:
                raise LookupError(f"{path}.{member} already has that schema")
            properties[member] = deepcopy(schema)

    return edit


def require(member: str, path: str) -> Edit:
    def edit(defs: Defs) -> None:
        owner = _owner(defs, path, member)
        if member in owner.get("required", ()):
            raise LookupError(f"{path} already requires {member!r}")
        owner["required"] = sorted([*owner.get("required", ()), member])

    return edit


def define(name: str, schema: Schema) -> Edit:
    def edit(defs: Defs) -> None:
        if defs.get(name) == schema:
            raise LookupError(f"{name} already has that schema")
        defs[name] = deepcopy(schema)

    return edit


def remove(names: str) -> Edit:
    """The space-separated definitions do not exist, so no union has them as arms."""

    def edit(defs: Defs) -> None:
        gone = names.split()
        for name in gone:
            del defs[name]
        for node in nodes(defs):
            if "anyOf" in node:
                arms = [arm for arm in node["anyOf"] if target(arm) not in gone]
                if len(arms) == 1:
                    overwrite(node, arms[0])
                else:
                    node["anyOf"] = arms

    return edit


def rename(old: str, new: str) -> Edit:
    def edit(defs: Defs) -> None:
        defs[new] = defs.pop(old)
        for node in nodes(defs):
            if target(node) == old:
                overwrite(node, ref(new))

    return edit


def without_envelope(defs: Defs) -> None:
    """Requests and notifications describe only their method and params."""
    for name, schema in defs.items():
        members = schema.get("properties", {})
        if "method" in members:
            for member in members.keys() & {"id", "jsonrpc"}:
                without(member, name)(defs)
