"""Find the content blocks and resources in a result."""

from collections.abc import Iterator

from hypothesis_mcp.jsontext import Json, Path, get, items
from hypothesis_mcp.spec.methods import LISTS


def blocks(result: Json) -> Iterator[tuple[Path, Json]]:
    """The content blocks of a tool's or a prompt's result."""
    for index, block in enumerate(items(result, "content")):
        yield ("content", index), block
    for index, message in enumerate(items(result, "messages")):
        yield ("messages", index, "content"), get(message, "content")


def described_objects(method: str, result: Json) -> Iterator[tuple[Path, Json]]:
    """Each object of a result that the protocol gives members such as `uri`, `mimeType` or `icons`."""
    if member := LISTS.get(method) or (method == "resources/read" and "contents"):
        yield from (((member, index), item) for index, item in enumerate(items(result, member)))
        return
    for path, block in blocks(result):
        yield path, block
        if get(block, "type") == "resource":
            yield (*path, "resource"), get(block, "resource")
