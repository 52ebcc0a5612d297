"""What tools, resources and prompts share: the decorator that declares one, and what we know how to write."""

from collections.abc import Iterable

from hypothesis_mcp.jsontext import Json
from mcp_skew.report.minimal.code import CannotWrite, accepted, call, parameters
from mcp_skew.report.minimal.definitions import quotes

LISTING = ("title", "description", "icons", "annotations", "_meta", "size")
"""The members that only a list shows."""
# Every release takes these.
_ALWAYS = ("description", "mimeType")


def decorator(kind: str, item: Json, members: Iterable[str], /, *arguments: Json, **options: Json) -> str:
    """It declares those of the members that the item has."""
    function, members = f"server.{kind}", list(members)
    always = parameters(item, (name for name in members if name in _ALWAYS))
    later = parameters(item, (name for name in members if name not in _ALWAYS))
    return "@" + call(function, *arguments, *accepted(function, later), **options, **always)


def check_not_in_extension(kind: str, name: str) -> None:
    if quotes("sdk_compat", "IN_EXTENSIONS", f"/{kind}/{name}"):
        raise CannotWrite(f"an extension declares {name}")


def check_members(name: str, item: Json, *known: str) -> None:
    """A member that is not known here may change what the item does."""
    if unknown := item.keys() - {*LISTING, *known}:
        raise CannotWrite(f"{name} has the member {min(unknown)}")
