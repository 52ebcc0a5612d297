"""Read a schema of any draft into a graph of nodes in the spelling of 2020-12.

Nothing is lost on the way: a keyword that cannot be applied is kept as it was written.
"""

import hashlib
import json
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from hypothesis_mcp.jsontext import ABSENT, Json, deeper_than, encode, get, json_type
from mcp_skew.oracle.listings.limits import (
    MAX_BYTES,
    MAX_NESTING,
    MAX_REFERENCES_IN_A_ROW,
    Budget,
    TooComplex,
)
from mcp_skew.oracle.patterns import respelled
from mcp_skew.oracle.subschemas import References, subschemas

TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")

_DRAFT = re.compile(r"https?://json-schema\.org/(?:draft-0([467])|draft/20(19)-09|draft/20(20)-12)/schema#?")
_ONE_SCHEMA = {
    *("items", "contains", "unevaluatedItems", "not", "if", "then", "else"),
    *("additionalProperties", "propertyNames", "unevaluatedProperties"),
}
_LIST_OF_SCHEMAS = {"allOf", "anyOf", "oneOf", "prefixItems"}
_SCHEMAS_BY_NAME = {"properties", "patternProperties", "dependentSchemas"}
# These only give references something to point at.
_ADDRESSES = {"$defs", "definitions", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor"}
# The first draft that applies a keyword. To earlier ones it is unknown.
_SINCE = {
    **dict.fromkeys(("const", "contains", "propertyNames"), 6),
    **dict.fromkeys(("if", "then", "else"), 7),
    **dict.fromkeys(("dependentRequired", "dependentSchemas", "minContains", "maxContains"), 19),
    **dict.fromkeys(("unevaluatedItems", "unevaluatedProperties"), 19),
    "prefixItems": 20,
}
_SAYS_NOTHING: dict[str, Json] = {
    **dict.fromkeys(("minLength", "minItems", "minProperties"), 0),
    "required": [],
    "properties": {},
    "patternProperties": {},
    "uniqueItems": False,
    "pattern": "",
}


@dataclass(eq=False)
class Node:
    rules: dict[str, Any] = field(default_factory=dict)
    """The keywords that constrain a value, with a Node for each subschema and for the target of `$ref`."""
    notes: dict[str, Json] = field(default_factory=dict)
    """Annotations and unknown keywords."""
    unread: dict[str, Json] = field(default_factory=dict)
    """Constraints that are malformed or cannot be applied."""

    @property
    def target(self) -> "Node":
        """The node that has this one's constraints: itself, unless it is only a reference."""
        node = self
        for _ in range(MAX_REFERENCES_IN_A_ROW):
            if node.unread or node.rules.keys() != {"$ref"}:
                break
            node = node.rules["$ref"]
        return node


Place = tuple[Node, ...]
"""All the nodes that apply to one value. With none, any value will do."""


def canonical(value: Json) -> str:
    """Text that is equal for values that JSON takes for equal."""
    return json.dumps(json.loads(encode(value), parse_float=_whole_if_possible), sort_keys=True)


def _whole_if_possible(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number


def _is_number(value: Json) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _is_count(value: Json) -> bool:
    return json_type(value) == "integer" and 0 <= value < 2**63


def _is_names(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _is_pattern(value: Json) -> bool:
    return isinstance(value, str) and respelled(value) is not None


_WELL_FORMED: dict[str, Callable[[Json], bool]] = {
    **dict.fromkeys(_ONE_SCHEMA, lambda value: isinstance(value, dict | bool)),
    **dict.fromkeys(_LIST_OF_SCHEMAS, lambda value: isinstance(value, list) and bool(value)),
    **dict.fromkeys(("properties", "dependentSchemas"), lambda value: isinstance(value, dict)),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _is_number),
    **{
        end + what: _is_count
        for end in ("min", "max")
        for what in ("Length", "Items", "Properties", "Contains")
    },
    "patternProperties": lambda value: isinstance(value, dict) and all(map(_is_pattern, value)),
    "dependentRequired": lambda value: isinstance(value, dict) and all(map(_is_names, value.values())),
    "type": lambda value: _is_names(value) and bool(value) and set(value) <= set(TYPES),
    "enum": lambda value: isinstance(value, list),
    "const": lambda value: True,
    "multipleOf": lambda value: _is_number(value) and value > 0,
    "pattern": _is_pattern,
    "format": lambda value: isinstance(value, str),
    "uniqueItems": lambda value: isinstance(value, bool),
    "required": _is_names,
}


def read(schema: Json) -> Node:
    text = encode(schema)
    if len(text) > MAX_BYTES:
        raise TooComplex(f"is larger than {MAX_BYTES:,} bytes")
    if deeper_than(text, MAX_NESTING):
        raise TooComplex(f"is nested deeper than {MAX_NESTING} levels")
    # The validator cannot hold a lone surrogate, so it is read as the text of its escape.
    return _Reader(
        json.loads(re.sub(r"[\ud800-\udfff]", _escaped, json.dumps(schema, ensure_ascii=False)))
    ).root


def _escaped(surrogate: re.Match[str]) -> str:
    return rf"\\u{ord(surrogate[0]):x}"


class _Reader:
    def __init__(self, schema: Json) -> None:
        document = schema if isinstance(schema, dict) else {}
        known = _DRAFT.fullmatch(str(document.get("$schema")))
        self._draft = int(next(filter(None, known.groups()))) if known else 20
        self._references = References(document)
        ids = (one.get("id" if self._draft == 4 else "$id") for path, one in subschemas(document) if path)
        self._has_one_base = not any(isinstance(one, str) and not one.startswith("#") for one in ids)
        self._digest = hashlib.sha256(canonical(schema).encode()).hexdigest()[:8]
        self._nodes: dict[int, Node] = {}
        self._pending: list[tuple[dict[str, Json], Node]] = []
        self.root = self._node(schema)
        while self._pending:
            self._fill(*self._pending.pop())

    def _node(self, schema: Json) -> Node:
        if isinstance(schema, bool):
            return Node({} if schema else {"enum": []})
        if not isinstance(schema, dict):
            return Node(unread={"schema": schema})
        if id(schema) not in self._nodes:
            self._nodes[id(schema)] = Node()
            self._pending.append((schema, self._nodes[id(schema)]))
        return self._nodes[id(schema)]

    def _fill(self, schema: dict[str, Json], node: Node) -> None:
        node.notes = {key: value for key, value in schema.items() if _SINCE.get(key, 0) > self._draft}
        for keyword, value in _modern({key: schema[key] for key in schema if key not in node.notes}).items():
            if keyword in ("$ref", "$dynamicRef", "$recursiveRef"):
                self._follow(keyword, value, node)
            elif keyword not in _WELL_FORMED:
                if keyword not in _ADDRESSES and not (keyword == "$schema" and _DRAFT.fullmatch(str(value))):
                    node.notes[keyword] = value
            elif self._draft <= 7 and "$ref" in schema:
                continue  # These drafts ignore the constraints beside a reference.
            elif not _WELL_FORMED[keyword](value):
                node.unread[keyword] = value
            elif value != _SAYS_NOTHING.get(keyword, ABSENT):
                node.rules[keyword] = self._held(keyword, value)
        if "const" in node.rules:
            only = node.rules.pop("const")
            listed = node.rules.get("enum", [only])
            node.rules["enum"] = [only] if canonical(only) in map(canonical, listed) else []
        if "not" in node.rules and schema["not"] in (True, {}):
            node.rules = {"enum": []}

    def _held(self, keyword: str, value: Json) -> Any:
        if keyword in _ONE_SCHEMA:
            return self._node(value)
        if keyword in _LIST_OF_SCHEMAS:
            return list(map(self._node, value))
        if keyword in _SCHEMAS_BY_NAME:
            return {name: self._node(one) for name, one in value.items()}
        if keyword == "dependentRequired":
            return {name: sorted(set(names)) for name, names in value.items()}
        return sorted(set(value)) if keyword in ("type", "required") else value

    def _follow(self, keyword: str, reference: Json, node: Node) -> None:
        references = self._references
        if not isinstance(reference, str) or references.is_dangling(reference):
            node.unread[keyword] = reference
        elif keyword == "$ref" and reference.startswith("#") and self._has_one_base:
            node.rules[keyword] = self._node(references.target(reference))
        elif references.is_external(reference):
            node.unread[keyword] = reference
        else:
            # It may lead anywhere in the document, so any edit of the document may change it.
            node.unread[keyword] = f"{reference} in schema {self._digest}"


def _modern(schema: dict[str, Json]) -> dict[str, Json]:
    """Replace the spellings of older drafts."""
    if isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"]]
    rest = schema.pop("additionalItems", True)
    if isinstance(schema.get("items"), list) and "prefixItems" not in schema:
        schema |= {"prefixItems": schema["items"], "items": rest} if schema["items"] else {"items": rest}
    for inclusive, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and inclusive in schema:
            schema[exclusive] = schema.pop(inclusive)
    if isinstance(schema.get("dependencies"), dict):
        for name, one in schema.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(one, list) else "dependentSchemas"
            if isinstance(others := schema.get(keyword, {}), dict):
                schema[keyword] = {name: one} | others
    if schema.get("propertyNames") in (True, {}, {"type": "string"}):
        del schema["propertyNames"]
    if isinstance(get(schema, "discriminator", "propertyName"), str):
        # Its mapping only repeats the names of definitions.
        schema["discriminator"] = schema["discriminator"]["propertyName"]
    return schema


def inside(value: Any) -> Iterator[Node]:
    """The nodes that a rule's value holds directly."""
    held = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    return (one for one in held if isinstance(one, Node))


def reachable(start: Place, budget: Budget) -> list[Node]:
    found, seen = list(start), set(start)
    for node in found:
        budget.spend(1 + len(node.rules.get("enum", ())) // 10)
        fresh = dict.fromkeys(
            one for value in node.rules.values() for one in inside(value) if one not in seen
        )
        found += fresh
        seen.update(fresh)
    return found


def written(value: Any, write: Callable[[Node], Json]) -> Json:
    """A rule's value as JSON, given how to write each node that it holds."""
    if isinstance(value, Node):
        return write(value)
    if isinstance(value, dict):
        return {name: write(one) if isinstance(one, Node) else one for name, one in value.items()}
    if isinstance(value, list):
        return [write(one) if isinstance(one, Node) else one for one in value]
    return value
