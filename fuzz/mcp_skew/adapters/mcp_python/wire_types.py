"""The protocol's types as `mcp` has them, which `fastmcp` uses too."""

import importlib.util
from typing import TYPE_CHECKING, Any

from declared import takes
from mcp.shared import exceptions

# For a time the types were only in a package of their own.
if TYPE_CHECKING or importlib.util.find_spec("mcp.types"):
    from mcp import types as types
else:
    import mcp_types as types

URL_REQUIRED = -32042


def typed(options: dict[str, Any], of_tool: bool = False) -> dict[str, Any]:
    """Options with their icons and annotations as the SDK's own types."""
    known = vars(types)
    if "icons" in options:
        options = options | {"icons": [known["Icon"].model_validate(icon) for icon in options["icons"]]}
    if "annotations" in options:
        kind = known["ToolAnnotations" if of_tool else "Annotations"]
        options = options | {"annotations": kind.model_validate(options["annotations"])}
    return options


def protocol_error(code: int, message: str, data: Any = None) -> Exception:
    """What a handler raises to answer with a JSON-RPC error."""
    if code == URL_REQUIRED:
        pages = map(vars(types)["ElicitRequestURLParams"].model_validate, data["elicitations"])
        required: Exception = vars(exceptions)["UrlElicitationRequiredError"](list(pages), message)
        return required
    kind = vars(exceptions).get("MCPError") or vars(exceptions)["McpError"]
    members: dict[str, Any] = {"code": code, "message": message, "data": data}
    error: Exception = kind(**members) if takes(kind.__init__, "code") else kind(types.ErrorData(**members))
    return error
