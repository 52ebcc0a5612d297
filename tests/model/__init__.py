"""A correct MCP server for every revision, and faults that bend it. It shares no code with the oracle."""
