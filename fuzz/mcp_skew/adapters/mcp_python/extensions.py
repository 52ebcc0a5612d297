"""The part of the reference that `mcp` declares through its extensions. Only a release that has them imports this."""

import importlib
from typing import Any

from declared import RESOURCES, SERVER, TOOLS
from wire_types import types

# By name, as the adapters are also type-checked against a release without them.
_apps = importlib.import_module("mcp.server.apps")
_Provider: Any = importlib.import_module("mcp.server.extension").ResourceProvider

((_IDENTIFIER, _SETTINGS),) = SERVER.value["capabilities"]["extensions"].items()
_PROVIDED = RESOURCES.value["provided"]


class Plain(_Provider):  # type: ignore[misc]
    identifier = _IDENTIFIER

    def settings(self) -> Any:
        return _SETTINGS

    async def list_resources(self, ctx: object) -> list[types.Resource]:
        return [types.Resource.model_validate(_PROVIDED | {"name": "provided"})]

    async def read_resource(self, ctx: object, params: Any) -> types.ReadResourceResult | None:
        if params.uri != _PROVIDED["uri"]:
            return None
        contents = {name: _PROVIDED[name] for name in ("uri", "mimeType", "text")}
        return types.ReadResourceResult.model_validate({"contents": [contents]} | SERVER.value["caching"])


def _viewer() -> object:
    apps, tool, page = _apps.Apps(), TOOLS.value["viewer"], RESOURCES.value["view"]
    ui = page["_meta"]["ui"]
    apps.add_html_resource(
        page["uri"],
        page["text"],
        name="view",
        description=page["description"],
        csp=_apps.ResourceCsp.model_validate(ui["csp"]),
        permissions=_apps.ResourcePermissions.model_validate(ui["permissions"]),
        domain=ui["domain"],
        prefers_border=ui["prefersBorder"],
    )
    apps.tool(
        resource_uri=tool["_meta"]["ui"]["resourceUri"],
        visibility=tool["_meta"]["ui"]["visibility"],
        name="viewer",
        description=tool["description"],
        annotations=types.ToolAnnotations.model_validate(tool["annotations"]),
    )(lambda: tool["result"]["content"][0]["text"])
    return apps


def declared() -> list[object]:
    return [Plain(), _viewer()]
