"""A small server in several versions, on stdio or on HTTP. Usage: versions.py VERSION [http]."""

import json
import os
import random
import sys
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

VERSION = sys.argv[1]
STARTED = time.time()


def tool(name, inputs, required=(), outputs=None, read_only=True):
    listed = {"name": name, "description": f"Does {name}.", "annotations": {"readOnlyHint": read_only}}
    listed["inputSchema"] = {"type": "object", "properties": inputs, "required": list(required)}
    return listed | ({"outputSchema": {"type": "object", "properties": outputs}} if outputs else {})


def tools():
    is_narrow, text = VERSION == "narrow", {"type": "string"}
    colours = ["red", "green"] + ["blue"] * (not is_narrow)
    found = [
        tool("paint", {"colour": {"type": "string", "enum": colours}}, ["colour"]),
        tool("page", {"size": {"type": "integer", "maximum": 50 if is_narrow else 100}}),
        tool("store", {"key": text, "owner": text}, ["key", "owner"][: 1 + is_narrow], read_only=False),
        tool("status", {}, outputs={"state": text} | ({} if is_narrow else {"load": {"type": "number"}})),
    ]
    if VERSION == "respelled":
        found[0]["inputSchema"]["properties"]["colour"] = {"anyOf": [{"const": one} for one in colours[::-1]]}
    return found + [tool("more", {})] * (VERSION == "grown")


def call(name, arguments):
    schema = next((one["inputSchema"] for one in tools() if one["name"] == name), None)
    if schema is None or not isinstance(arguments, dict):
        return None
    if name == "store":
        os._exit(9)
    size, colours = arguments.get("size", 1), ["red", "green"] + ["blue"] * (VERSION != "narrow")
    is_bad_size = name == "page" and (type(size) is not int or size > schema["properties"]["size"]["maximum"])
    if is_bad_size or (name == "paint" and arguments.get("colour") not in colours):
        return {"content": [{"type": "text", "text": "Not allowed"}], "isError": True}
    if name != "status":
        return {"content": [{"type": "text", "text": f"Done at {time.ctime()} by {os.getpid()}"}]}
    data = {"state": f"up since {STARTED}, run {uuid.uuid4()}"}
    data |= {} if VERSION == "narrow" else {"load": random.random()}
    return {"content": [{"type": "text", "text": json.dumps(data)}], "structuredContent": data}


def answer(data):
    try:
        message = json.loads(data.decode())
    except (ValueError, RecursionError):
        return {"id": None, "error": {"code": -32700, "message": "Not JSON"}}
    if isinstance(message, dict) and ("id" not in message or "result" in message or "error" in message):
        return None
    id = message.get("id") if isinstance(message, dict) else None
    if type(id) not in (int, str) or message.get("jsonrpc") != "2.0":
        return {"id": id if type(id) in (int, str) else None, "error": {"code": -32600, "message": "Invalid"}}
    method, params = message.get("method"), message.get("params", {})
    if method not in ("initialize", "ping", "tools/list", "tools/call"):
        return {"id": id, "error": {"code": -32601, "message": "No such method"}}
    result = None
    if isinstance(params, dict) and "cursor" not in params:
        hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        hello["serverInfo"] = {"name": "versions", "version": "1"}
        result = {"initialize": hello, "ping": {}, "tools/list": {"tools": tools()}}.get(method)
        result = call(params.get("name"), params.get("arguments", {})) if result is None else result
    return (
        {"id": id, "error": {"code": -32602, "message": "Invalid params"}}
        if result is None
        else {"id": id, "result": result}
    )


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        reply = answer(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        if VERSION == "moved" and self.path == "/mcp":
            self.respond(307, b"", Location="/mcp/")
            return
        body = json.dumps({"jsonrpc": "2.0", **reply}).encode() if reply else b""
        self.respond(
            200 if reply else 202, body, **{"Content-Type": "application/json", "X-Trace": uuid.uuid4()}
        )

    def respond(self, status, body, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


if len(sys.argv) > 2:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}/mcp", flush=True)
    server.serve_forever()
for line in sys.stdin.buffer:
    if reply := answer(line):
        print(json.dumps({"jsonrpc": "2.0", **reply}), flush=True)
