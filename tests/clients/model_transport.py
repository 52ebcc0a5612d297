"""The model client's two transports. Each hands what it reads to its client."""

import base64
import json
import re

MODERN = "2026-07-28"
RECONNECTING = ("forgets_its_listens", "listens_again")
_ATTEMPTS = 2


def header_text(value):
    text = value if isinstance(value, str) else json.dumps(value)
    plain = text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?")
    return text if plain else f"=?base64?{base64.b64encode(text.encode()).decode()}?="


def marks(schema, path=()):
    """Each `x-mcp-header` that is reached through `properties` alone, with its path and its schema."""
    members = schema.get("properties") if isinstance(schema, dict) else None
    for name, member in members.items() if isinstance(members, dict) else ():
        if isinstance(member, dict) and "x-mcp-header" in member:
            yield member["x-mcp-header"], (*path, name), member
        yield from marks(member, (*path, name))


class Stdio:
    def __init__(self, client):
        self.client, self.socket = client, client.host.connect()
        client.host.spawn(self.read())

    async def read(self):
        while line := await self.socket.readline():
            self.client.receive(line)
        for request in list(self.client.pending.values()):
            self.client.lose(request)

    async def reconnect(self):
        self.socket = self.client.host.connect()
        self.client.host.spawn(self.read())
        listens = [
            one for one in self.client.pending.values() if one.order.get("op") == "subscriptions/listen"
        ]
        for one in listens if self.client.fault == "listens_again" else ():
            params = self.client.stamped(one.order["params"], None)
            await self.client.send(id=one.id, method=one.order["op"], params=params)

    async def send(self, message, request=None):
        self.socket.write(json.dumps(message).encode() + b"\n")

    def listen(self):
        pass

    async def close(self):
        self.socket.write(b"")
        await self.client.host.until(
            lambda: self.socket.closed, None if self.client.fault == "never_kills" else 2
        )


class Http:
    def __init__(self, client):
        self.client, self.host, self.fault = client, client.host, client.fault
        self.session = self.socket = None
        self.has_left = False

    def headers(self, verb, message):
        method, params, fault = message.get("method"), message.get("params", {}), self.fault
        kinds = {"POST": "application/json, text/event-stream", "GET": "text/event-stream"}
        headers = {"Accept": kinds.get(verb, "*/*")}
        if (fault, verb) in (("json_only", "POST"), ("gets_json", "GET")):
            headers["Accept"] = "application/json"
        if "accept" in self.client.options and fault != "keeps_own_accept":
            headers["Accept"] += ", application/x-caller"
        if self.session and fault != "forgets_session" and (fault, verb) != ("deletes_no_session", "DELETE"):
            headers["Mcp-Session-Id"] = self.session
        forgets = fault == "no_version_header" or (fault, verb) == ("deletes_with_no_version", "DELETE")
        if method != "initialize" and not forgets:
            is_stale = fault == "names_its_own_version" and self.client.version != MODERN
            headers["MCP-Protocol-Version"] = "2025-03-26" if is_stale else self.client.version
        if (fault, verb) != ("deletes_without_headers", "DELETE"):
            headers |= self.client.options.get("headers", {})
        if self.client.version == MODERN and method:
            headers["Mcp-Method"] = method
            if (
                name := params.get("name")
                or params.get("uri")
                or (fault != "names_no_task" and params.get("taskId"))
            ):
                headers["Mcp-Name"] = header_text(name)
            headers |= self.mirrored(params) if method == "tools/call" and fault != "mirrors_nothing" else {}
        return headers

    def mirrored(self, params):
        found = {}
        for name, path, _ in marks(self.client.tools.get(params["name"], {}).get("inputSchema")):
            value = params.get("arguments", {})
            for key in path:
                value = value.get(key) if isinstance(value, dict) else None
            if type(value) is int and abs(value) >= 2**53 and self.fault != "mirrors_any_integer":
                continue
            if value is not None or self.fault == "mirrors_null":
                found[f"Mcp-Param-{name}"] = header_text(value)
        return found

    async def exchange(self, verb, message, path="/mcp", request=None, **more):
        """The response's status and headers, and the socket that its body comes on."""
        body, socket = json.dumps(message) if message else "", self.host.connect()
        if request:
            request.socket = socket
        headers = self.headers(verb, message) | {"Host": "127.0.0.1", "Content-Length": len(body)} | more
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        socket.write(f"{verb} {path} HTTP/1.1\r\n{head}\r\n{body}".encode())
        line, received = await socket.readline(), {}
        while header := (await socket.readline()).strip():
            name, _, value = header.decode().partition(": ")
            received[name if self.fault == "wants_small_letters" else name.lower()] = value
        status = line and int(line.split()[1])
        if status in (307, 308) and self.fault != "follows_no_redirect":
            return await self.exchange(verb, message, received["location"], request, **more)
        return status, received, socket

    async def send(self, message, request=None):
        if request is None:
            await self.exchange("POST", message)
        elif self.has_left:
            self.client.lose(request)
        else:
            self.host.spawn(self.post(message, request))

    async def post(self, message, request):
        status, headers, socket = await self.exchange("POST", message, request=request)
        is_astray = self.session and headers.get("mcp-session-id", self.session) != self.session
        if is_astray and self.fault in ("ends_astray_session", "drops_astray_session"):
            await self.close() if self.fault == "ends_astray_session" else None
            self.session, self.has_left = None, True
            self.client.lose(request)
            return
        if message["method"] == "initialize" or self.fault == "takes_any_session":
            self.session = headers.get("mcp-session-id", self.session)
        kind = headers.get("content-type", "")
        if status == 404 and self.fault != "ignores_404" and self.client.version != MODERN:
            await self.client.initialize()
        if self.fault != "wants_exact_types":
            kind = kind.partition(";")[0].lower()
        if kind == "text/event-stream":
            await self.follow(Stream(self), headers, socket, request)
        elif kind == "text/html" and self.fault != "reads_every_body":
            socket.close() if self.fault != "abandons_bodies" else None
        elif body := await socket.read():
            self.client.receive(body) if kind == "application/json" else None
        if not request.is_over and self.fault in ("sends_again", "sends_again_unchanged"):
            id, self.fault = "again" if self.fault == "sends_again" else message["id"], ""
            self.client.pending[id] = request
            await self.post(message | {"id": id}, request)
        elif not (status == 202 and self.fault == "waits_after_202"):
            self.client.lose(request)

    async def follow(self, stream, headers, socket, request=None):
        """Read a stream, and come back for it for as long as that is of use."""
        await stream.read(headers, socket)
        failures = 0
        while failures < _ATTEMPTS and stream.last_id and not (request and request.is_over):
            if self.fault == "never_reconnects":
                return
            await self.host.sleep(0.001 if self.fault == "ignores_retry" else stream.retry)
            failures = 0 if await self.get(stream, request) else failures + 1

    async def get(self, stream, request=None):
        status, headers, socket = await self.exchange("GET", {}, **{"Last-Event-ID": stream.last_id})
        if status == 200:
            await stream.read(headers, socket)
        return status == 200

    async def resume(self, last_id, request):
        stream = Stream(self, last_id)
        await self.get(stream, request)
        self.client.lose(request)

    def listen(self):
        async def standalone():
            status, headers, socket = await self.exchange("GET", {})
            if status == 200:
                await self.follow(Stream(self), headers, socket)

        if self.fault != "opens_no_stream":
            self.host.spawn(standalone())

    async def close(self):
        if self.session and self.fault != "never_deletes":
            status, _, _ = await self.exchange("DELETE", {})
            if status != 200 and self.fault == "insists_on_delete":
                raise RuntimeError(status)


class Stream:
    """Server-sent events, over any number of connections."""

    def __init__(self, transport, last_id=None):
        self.client, self.fault = transport.client, transport.fault
        self.last_id, self.retry = last_id, 1

    async def read(self, headers, socket):
        text, fields, is_first = b"", {}, True
        while chunk := await self.chunk(headers, socket):
            text += chunk
            if is_first and len(text) > 3:
                text, is_first = text.removeprefix("\ufeff".encode()), False
            # A CR at the end may be half of CRLF.
            endings = rb"\r?\n" if self.fault == "knows_no_cr" else rb"\r\n|\n|\r(?=.)"
            *lines, text = re.split(endings, text, flags=re.DOTALL)
            for line in lines:
                name, _, value = line.partition(b":")
                fields.setdefault(name, []).append(value.removeprefix(b" "))
                if not line:
                    self.dispatch(fields)
                    fields = {}

    async def chunk(self, headers, socket):
        if "transfer-encoding" not in headers:
            return await socket.read_some()
        size = int(await socket.readline() or "0", 16)
        return size and (await socket.read_exactly(size + 2))[:-2]

    def dispatch(self, fields):
        if b"id" in fields and not (self.last_id and self.fault == "resumes_from_first"):
            self.last_id = fields[b"id"][-1].decode()
        if b"retry" in fields:
            self.retry = int(fields[b"retry"][-1]) / 1000
        if data := b"\n".join(fields.get(b"data", [])):
            self.take(fields.get(b"event", [b"message"])[-1], data)

    def take(self, kind, data):
        if kind == b"message":
            self.client.receive(data)
