"""A small dual-era client that speaks the reference client's protocol. FAULT names one thing to get wrong."""

import base64
import http.client
import json
import os
import select
import socket
import sys
import time
from urllib.parse import urlsplit

MODERN = "2026-07-28"
LEGACY = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
META = "io.modelcontextprotocol/"
INFO = {"name": "model", "version": "1"}
ROOTS = {"roots": [{"uri": "file:///a"}]}


class Failed(Exception):
    pass


def fault(name):
    return os.environ.get("FAULT") == name


def report(event, **members):
    print(json.dumps({"event": event, **members}), flush=True)


def header_text(text):
    plain = text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?")
    return text if plain else f"=?base64?{base64.b64encode(text.encode()).decode()}?="


class Client:
    def __init__(self, settings):
        self.settings, self.version, self.session = settings, MODERN, None
        self.id, self.tools, self.buffer = 0, {}, b""
        self.timeout = settings["timeout_ms"] and settings["timeout_ms"] / 1000
        if "socket" in settings:
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect(settings["socket"])

    def lines(self):
        while True:
            while b"\n" not in self.buffer:
                if not select.select([self.socket], [], [], self.timeout)[0]:
                    raise TimeoutError
                if not (chunk := self.socket.recv(2**16)):
                    return
                self.buffer += chunk
            line, _, self.buffer = self.buffer.partition(b"\n")
            yield line

    def headers(self, message):
        method, params = message.get("method"), message.get("params", {})
        headers = {"Accept": "application/json" + ("" if fault("json_only") else ", text/event-stream")}
        if self.session and not fault("forgets_session"):
            headers["Mcp-Session-Id"] = self.session
        if method != "initialize" and not fault("no_version_header"):
            headers["MCP-Protocol-Version"] = self.version
        if self.version == MODERN and method:
            headers["Mcp-Method"] = method
            if name := params.get("name") or params.get("uri"):
                headers["Mcp-Name"] = header_text(name)
            if "a" in params.get("arguments", {}) and not fault("mirrors_nothing"):
                headers["Mcp-Param-A"] = header_text(params["arguments"]["a"])
        return headers

    def exchange(self, method, message):
        connection = http.client.HTTPConnection(urlsplit(self.settings["url"]).netloc, timeout=self.timeout)
        connection.request(method, "/mcp", json.dumps(message) if message else None, self.headers(message))
        return connection.getresponse()

    def send(self, **members):
        message = {"jsonrpc": "2.0", **members}
        if "socket" in self.settings:
            self.socket.sendall(json.dumps(message).encode() + b"\n")
            return self.lines()
        try:
            response = self.exchange("POST", message)
        except ConnectionError:
            return []
        self.session = response.getheader("mcp-session-id", self.session)
        if response.status == 404 and not fault("ignores_404"):
            self.initialize()
        if response.getheader("content-type") == "text/event-stream":
            return (line[6:] for line in response if line.startswith(b"data: "))
        return [response.read()]

    def messages(self, lines):
        for line in lines:
            try:
                message = json.loads(line)
            except ValueError:
                if fault("dies_of_noise"):
                    sys.exit(1)
                continue
            batch = message if isinstance(message, list) and not fault("drops_batches") else [message]
            yield from (one for one in batch if isinstance(one, dict) and one.get("jsonrpc") == "2.0")

    def request(self, method, params, progress=False):
        self.id += not fault("reuses_ids")
        id, meta = self.id, {"progressToken": "p"} if progress else {}
        if self.version == MODERN:
            meta |= {META + "protocolVersion": MODERN, META + "clientCapabilities": {"roots": {}}}
            meta |= {} if fault("anonymous") else {META + "clientInfo": INFO}
        try:
            for message in self.messages(self.send(id=id, method=method, params=params | {"_meta": meta})):
                if "method" in message:
                    self.serve(message)
                elif message.get("id") == id or fault("takes_any_reply"):
                    if isinstance(message.get("result"), dict):
                        return message["result"]
                    raise Failed(message.get("error"))
        except TimeoutError:
            if not fault("never_cancels"):
                cancelled = "another" if fault("cancels_another") else id
                self.send(method="notifications/cancelled", params={"requestId": cancelled})
            raise Failed(None) from None
        if fault("waits_for_ever"):
            time.sleep(30)
        raise Failed(None)

    def serve(self, message):
        if message["method"] == "notifications/progress" and not fault("loses_progress"):
            report("progress", value=message.get("params"))
        if "id" not in message or (self.version == MODERN and not fault("always_responds")):
            return
        results = {"ping": {"pong": 1} if fault("says_pong") else {}, "roots/list": ROOTS}
        if message["method"] in results and not fault("refuses_ping"):
            self.send(id=message["id"], result=results[message["method"]])
        else:
            self.send(id=message["id"], error={"code": -32601, "message": "no"})

    def connect(self):
        try:
            self.request("server/discover", {})
        except Failed as failure:
            code = (failure.args[0] or {}).get("code")
            if (code == -32022 and not fault("always_falls_back")) or (code == -32602 and fault("one_code")):
                raise
            self.initialize()

    def initialize(self):
        self.version, self.session = LEGACY[-1], None
        params = {"protocolVersion": self.version, "capabilities": {"roots": {}}, "clientInfo": INFO}
        self.version = self.request("initialize", params).get("protocolVersion")
        if self.version not in LEGACY and not fault("takes_any_version"):
            raise Failed(None)
        if not fault("skips_initialized"):
            self.send(method="notifications/initialized")

    def call(self, op, params, progress=False):
        if "cursor" in params and fault("trims_cursors"):
            params["cursor"] = params["cursor"].strip()
        result = self.request(op, params, progress)
        while result.get("resultType") == "input_required":
            retry = {"inputResponses": dict.fromkeys(result.get("inputRequests", {}), ROOTS)}
            if "requestState" in result and not fault("drops_state"):
                retry["requestState"] = result["requestState"]
            result = self.request(op, params | retry)
        if result.get("resultType", "complete") != "complete" and not fault("takes_any_type"):
            raise Failed(None)
        return self.checked(op, params, result)

    def checked(self, op, params, result):
        if op == "tools/list" and isinstance(result.get("tools"), list):
            if not fault("lists_bad_tools"):
                result["tools"] = [t for t in result["tools"] if '"x-mcp-header": "a b"' not in json.dumps(t)]
            self.tools = {str(tool.get("name")): tool for tool in result["tools"] if isinstance(tool, dict)}
        bound = op == "tools/call" and "outputSchema" in self.tools.get(params["name"], {})
        if bound and isinstance(result["structuredContent"]["a"], str) and not fault("trusts_output"):
            raise Failed(None)
        if "isError" in result and fault("refuses_is_error"):
            raise Failed(None)
        if fault("drops_is_error"):
            result.pop("isError", None)
        return result


def main():
    report("ready", progress=True, http=True)
    client = Client(json.loads(sys.stdin.readline()))
    try:
        client.connect()
    except Failed as failure:
        report("error", error=str(failure))
        return
    report("connected", version=client.version)
    for call in map(json.loads, sys.stdin):
        if call["op"] == "close":
            if client.session and not fault("never_deletes"):
                client.exchange("DELETE", {})
            report("closed")
            return
        try:
            report("result", value=client.call(**call))
        except Failed as failure:
            report("error", error=str(failure))


if __name__ == "__main__":
    main()
