"""Read a schema, vendored or official, without the package's own loader, and pick out what is on the wire."""

import json
from importlib.resources import files

import jsonschema_rs

REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28")
UNIONS = ("ClientRequest", "ClientNotification", "ServerRequest", "ServerNotification", "InputRequest")
# The envelope, and bases that no message is an instance of.
NOT_PAYLOADS = {"JSONRPCError", "Error", "CacheableResult", "PaginatedResult", "ClientResult", "ServerResult"}


def vendored(revision):
    return json.loads((files("hypothesis_mcp.spec") / "schemas" / f"{revision}.json").read_bytes())["$defs"]


def official(spec_dir, revision):
    text = (spec_dir / "schema" / revision / "schema.json").read_text(encoding="utf-8")
    document = json.loads(text.replace("#/definitions/", "#/$defs/"))
    return document.get("$defs") or document["definitions"]


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def target(schema):
    return schema["$ref"].removeprefix("#/$defs/")


def validator(defs, schema):
    return jsonschema_rs.Draft202012Validator({"$defs": defs, **schema}, validate_formats=False)


def methods(defs, union):
    """Map each method of a union to whether it requires params. A union of one may be written out."""
    arms = [defs[target(arm)] for arm in defs[union]["anyOf"]] if "anyOf" in defs[union] else [defs[union]]
    return {arm["properties"]["method"]["const"]: "params" in arm["required"] for arm in arms}


def payloads(defs):
    """Map a definition's name to the schema of its params, or to itself if it is a result or an error."""
    found = {}
    for name, schema in defs.items():
        members = schema.get("properties", {})
        if "const" in members.get("method", {}) and name not in UNIONS:
            found[name] = members["params"]
        elif name.endswith(("Result", "Error")) and name not in NOT_PAYLOADS:
            found[name] = ref(name)
    return found


def outline(defs, schema, within=()):
    """Spell a schema so that names, order, prose and the choice of allOf or anyOf make no difference."""
    if isinstance(schema, bool):
        return {} if schema else {"not": {}}
    if "$ref" in schema:
        name = target(schema)
        # JSONValue is the one recursive definition, and both sides reach it first under this name.
        if name == "JSONValue" and name in within:
            return {"recurse": name}
        return outline(defs, defs[name], (*within, name))
    if "allOf" in schema:
        parts = [outline(defs, part, within) for part in schema["allOf"]]
        merged = {keyword: value for part in parts for keyword, value in part.items()}
        merged["properties"] = {key: sub for part in parts for key, sub in part["properties"].items()}
        merged["required"] = sorted({key for part in parts for key in part.get("required", ())})
        return merged
    if "anyOf" in schema or isinstance(schema.get("type"), list):
        written = schema.get("anyOf") or [{"type": name} for name in schema["type"]]
        arms = [outline(defs, arm, within) for arm in written]
        flat = [inner for arm in arms for inner in arm.get("anyOf", [arm])]
        return {"anyOf": sorted(flat, key=lambda arm: json.dumps(arm, sort_keys=True))}
    spelled = {}
    for keyword, value in schema.items():
        if keyword == "properties":
            value = {key: outline(defs, sub, within) for key, sub in value.items()}
        elif keyword in ("items", "additionalProperties"):
            value = outline(defs, value, within)
        elif keyword in ("required", "enum"):
            value = sorted(value)
        if keyword != "description" and value not in ({}, []):
            spelled[keyword] = value
    return spelled
