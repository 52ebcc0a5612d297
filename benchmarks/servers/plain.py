"""A plain `mcp` 2.x server with one tool, one resource and one prompt, as an author would start with."""

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("plain")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.resource("notes://welcome")
def welcome() -> str:
    """A short note."""
    return "Hello."


@server.prompt()
def greet(name: str) -> str:
    """Greet someone."""
    return f"Say hello to {name}."


if __name__ == "__main__":
    server.run()
