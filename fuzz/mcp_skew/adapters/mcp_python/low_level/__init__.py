"""The reference on the low-level `Server` of `mcp`. ../low_level_server.py starts it.

The handlers take and return the protocol's own JSON, and `decorators` or `constructor` hands them to the SDK.
On this level the author checks arguments, cursors, log levels and the client's answers, and chooses error codes.
"""
