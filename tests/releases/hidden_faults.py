"""A user's server with faults that no schema hints at. Only the words in its own code lead to them."""

import asyncio

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("hidden faults")
read_only = server.tool(annotations=ToolAnnotations(readOnlyHint=True))


@read_only
def lookup(query: str) -> str:
    # This needs a thread of its own.
    asyncio.run(asyncio.sleep(0))
    if query.startswith("tag:") and query.endswith("legacy-index"):
        return {}["missing"]
    return "found"


@read_only
async def count(what: str) -> str:
    while what == "spin-for-ever":
        pass
    return "counted"


if __name__ == "__main__":
    server.run()
