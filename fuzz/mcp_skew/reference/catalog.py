"""A reference server's catalog, with what the data knows of its arguments."""

from dataclasses import replace

from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import Json
from mcp_skew.reference.declaration import Declaration, Items


def with_declared_arguments(listed: Catalog, declared: Declaration) -> Catalog:
    """For drawing values: an SDK's listing may lack a schema's encodings, and has no examples or completions."""
    return replace(
        listed,
        tools=[tool | _schema(declared.tools.get(name, {})) for name, tool in listed.tool_named.items()],
        prompts=[prompt | _completes(declared.prompts, name) for name, prompt in listed.prompt_named.items()],
        resource_templates=[
            one | _completes(declared.templates, str(one.get("name"))) for one in listed.templates.values()
        ],
    )


def _schema(tool: Json) -> Json:
    if "inputSchema" not in tool:
        return {}
    return {"inputSchema": tool["inputSchema"] | {"examples": tool.get("examples", [])}}


def _completes(items: Items, name: str) -> Json:
    return {"completes": items.get(name, {}).get("completes", {})}
