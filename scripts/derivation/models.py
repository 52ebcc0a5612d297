"""Read one package of mcp-types wire models as definitions: structure only, in one spelling."""

from copy import deepcopy
from string import digits
from types import ModuleType
from typing import Any

from pydantic import BaseModel, TypeAdapter

from .edits import Defs, Schema, nodes, overwrite, ref, target

# Classes that exist only because Python has to name an inline object; digits tell namesakes apart.
_INLINE = """
    AnyOfItem Argument Completion Context Data Elicitation InputSchema Items Meta OneOfItem OutputSchema
    Params Prompts RequestedSchema Requests Resources Roots Sampling Tasks Tools
"""

# Type aliases, which pydantic writes out wherever they are used. These get their name back, inner first.
_NAMED_ALIASES = """
    Role LoggingLevel TaskStatus JSONObject ContentBlock SamplingMessageContentBlock ElicitRequestParams
    InputRequest InputRequests InputResponse InputResponses
"""
_OTHER_ALIASES = """
    ClientRequest ClientNotification ClientResult ServerRequest ServerNotification ServerResult
    EmptyResult PrimitiveSchemaDefinition ProgressToken RequestId
"""

_ANNOTATIONS = {"title", "description", "default"}
_NULL = {"type": "null"}


def definitions(package: ModuleType) -> Defs:
    aliases = [*_NAMED_ALIASES.split(), *_OTHER_ALIASES.split()]
    types = {
        name: value for name, value in vars(package).items() if name in aliases or _is_model(value, package)
    }
    adapters = [(name, TypeAdapter(value)) for name, value in types.items()]
    tops, shared = TypeAdapter.json_schemas([(name, "validation", adapter) for name, adapter in adapters])
    raw = {name: schema for (name, _), schema in tops.items()} | shared["$defs"]
    defs = {name: _structure(schema) for name, schema in raw.items()}
    _inline_helpers(defs)
    _name_aliases(defs)
    return defs


def _is_model(value: Any, package: ModuleType) -> bool:
    return isinstance(value, type) and issubclass(value, BaseModel) and value.__module__ == package.__name__


def _structure(schema: Schema, *, optional: bool = False) -> Schema:
    if "anyOf" in schema:
        # Python spells "may be absent" as "may be None"; on the wire the two differ.
        return _union([_structure(arm) for arm in schema["anyOf"] if not (optional and arm == _NULL)])
    kept: Schema = {}
    for keyword, value in schema.items():
        match keyword:
            case "properties":
                required = schema.get("required", ())
                value = {name: _structure(sub, optional=name not in required) for name, sub in value.items()}
            case "items" | "additionalProperties":
                # True and false only mirror whether the model keeps extra members; none refuses them.
                value = _structure(value) if isinstance(value, dict) else {}
            case "required" | "enum":
                value = sorted(value)
            case "minimum" | "maximum":
                value = int(value) if value == int(value) else value
            case "$ref" | "type" | "const" | "maxItems":
                pass
            case _ if keyword in _ANNOTATIONS:
                continue
            case _:
                raise ValueError(f"the models use the keyword {keyword!r}, which generation does not support")
        if value != {}:
            kept[keyword] = value
    return kept


def _union(arms: list[Schema]) -> Schema:
    """Gather the arms that are bare types into one list of types."""
    if {} in arms:
        return {}
    types = {arm["type"] for arm in arms if arm.keys() == {"type"}}
    if "number" in types:
        types.discard("integer")
    merged = [{"type": sorted(types) if len(types) > 1 else types.pop()}] if types else []
    merged += [arm for arm in arms if arm.keys() != {"type"}]
    return merged[0] if len(merged) == 1 else {"anyOf": merged}


def _is_helper(name: str) -> bool:
    return name.rstrip(digits) in _INLINE.split() or name != name.rstrip(digits)


def _inline_helpers(defs: Defs) -> None:
    while uses := [node for node in nodes(defs) if _is_helper(target(node))]:
        for node in uses:
            overwrite(node, defs[target(node)])
    for name in list(filter(_is_helper, defs)):
        del defs[name]


def _name_aliases(defs: Defs) -> None:
    for name in _NAMED_ALIASES.split():
        if name in defs:
            spelled_out = deepcopy(defs[name])
            for node in nodes(defs):
                if node == spelled_out and node is not defs[name]:
                    overwrite(node, ref(name))
