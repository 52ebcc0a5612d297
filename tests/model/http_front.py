"""Serve the model over Streamable HTTP, with no I/O. Each decision is a method, for a fault to override."""

import base64
import itertools
import json
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from model import protocol as p
from model.core import VARIANTS, Connection, read
from model.extension_tasks import METHODS as TASK_METHODS
from model.protocol import failure, is_id
from model.virtual import Clock

MISMATCH = -32020
STATUSES = {p.NOT_FOUND: 404, p.UNSUPPORTED_VERSION: 400, p.MISSING_CAPABILITY: 400}
NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


class Refused(Exception):
    def __init__(self, status, body=None):
        self.status, self.body = status, body


def member(value, *path):
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def is_reply(message):
    return isinstance(message, list) or (isinstance(message, dict) and "method" not in message)


@dataclass(eq=False)
class Channel:
    """What is due on one request's stream. It outlives its connection, so that it can be resumed."""

    asked: object
    due: deque = field(default_factory=deque)
    written: list = field(default_factory=list)
    wake: Callable = lambda: None
    """Resumes the response that is waiting for more."""

    def put(self, message):
        self.due.append(message)
        self.wake()


class Session:
    def __init__(self, front):
        self.id = None
        self.channels = []
        self.front = front
        self.connection = Connection(None, front.options, self._route, front.clock.later)
        if self.connection.extension:
            self.connection.extension.known = front.tasks

    def _route(self, asked, answers):
        for answer in answers:
            for tool in member(answer, "result", "tools") or ():
                if tool["name"] == "echo":
                    tool["inputSchema"]["properties"]["text"]["x-mcp-header"] = "Text"
            own = next((channel for channel in self.channels if channel.asked is asked), None)
            if own:
                self.front.deliver(self, own, answer)
        return []


class Front:
    def __init__(self, variant="dual-era", *, sse=True, stateful=True):
        self.options, self.sse, self.stateful = VARIANTS[variant], sse, stateful
        self.sessions = {}
        self.tasks = {}
        """Those of the extension, which belong to no session."""
        self.clock = Clock()
        self.serial = itertools.count()

    def serve(self, http):
        if not (length := http.headers.get("Content-Length", "0")).isdecimal():
            return self.respond(http, 400)
        if int(length) > len(http.body):
            # The rest of the body never comes.
            return None
        try:
            self.check_origin(http)
            if http.method == "POST":
                self.post(http, read(http.body))
            elif http.method in ("GET", "DELETE") and self.options.legacy and self.stateful:
                getattr(self, http.method.lower())(http, self.session(http))
            else:
                raise Refused(405)
        except Refused as refusal:
            self.respond(http, refusal.status, refusal.body)

    def check_origin(self, http):
        if "Origin" in http.headers:
            raise Refused(403)

    def session(self, http):
        if (id := http.headers.get("Mcp-Session-Id")) is None:
            raise Refused(400)
        if id not in self.sessions:
            raise Refused(404)
        return self.sessions[id]

    def new_session_id(self):
        return f"session{next(self.serial)}"

    def delete(self, http, session):
        self.sessions.pop(session.id, None)
        self.respond(http, 204)

    def get(self, http, session):
        if (last := http.headers.get("Last-Event-ID")) is None:
            session.channels.append(channel := Channel(None))
            return self.stream(http, session, channel)
        for channel in session.channels:
            if last in (ids := [id for id, _ in channel.written]):
                missed = self.missed(session, channel, ids.index(last))
                return self.stream(http, session, channel, missed)
        raise Refused(400)

    def missed(self, session, channel, index):
        return channel.written[index + 1 :]

    def post(self, http, message):
        version = member(message, "params", "_meta", p.META + "protocolVersion")
        modern = self.options.modern and (version is not None or not self.options.legacy)
        if modern:
            if isinstance(member(message, "method"), str) and is_id(message.get("id")):
                self.check_mirrors(http, message, version)
            session = Session(self)
        else:
            session = self.legacy_session(http, message)
        channel = Channel(message)
        session.channels.append(channel)
        session.connection.receive(message)
        parts = message if isinstance(message, list) else [message]
        if not channel.due and not any(member(part, "method") and "id" in part for part in parts):
            return self.accept(http)
        if not modern and self.stateful and not session.id and session.connection.revision:
            session.id = http.new_session = self.new_session_id()
            self.sessions[session.id] = session
        return self.answer(http, session, channel, modern)

    def legacy_session(self, http, message):
        if member(message, "method") == "initialize" and "Mcp-Session-Id" not in http.headers:
            return Session(self)
        revision = self.version(http)
        if self.stateful:
            return self.session(http)
        session = Session(self)
        session.connection.revision = None if member(message, "method") == "initialize" else revision
        return session

    def version(self, http):
        if (version := http.headers.get("MCP-Protocol-Version", p.B).strip()) not in p.LEGACY:
            raise Refused(400)
        return version

    def check_mirrors(self, http, message, version):
        method, params = message["method"], message.get("params")
        wanted = {"MCP-Protocol-Version": version, "Mcp-Method": method}
        wanted["Mcp-Name"] = member(params, NAMED_BY.get(method))
        if self.options.tasks_extension and method in TASK_METHODS:
            wanted["Mcp-Name"] = member(params, "taskId")
        if (method, wanted["Mcp-Name"]) == ("tools/call", "echo"):
            wanted["Mcp-Param-Text"] = member(params, "arguments", "text")
        for name, value in wanted.items():
            if isinstance(value, str) and self.header(http, name) != value:
                raise Refused(400, failure(message["id"], MISMATCH))

    def header(self, http, name):
        if name not in http.headers:
            return None
        value = http.headers[name].strip(" \t")
        wrapping = re.fullmatch(r"=\?base64\?(.*)\?=", value)
        if not (wrapping and name.startswith(("Mcp-Name", "Mcp-Param"))):
            return value
        with suppress(ValueError):
            return base64.b64decode(wrapping[1], validate=True).decode(errors="surrogatepass")

    def accept(self, http):
        self.respond(http, 202)

    def deliver(self, session, channel, message):
        channel.put(message)

    def status(self, asked, reply):
        code = member(reply, "error", "code")
        needed = (p.META + "protocolVersion", p.META + "clientCapabilities")
        if code not in (None, p.NOT_FOUND) and any(
            member(asked, "params", "_meta", key) is None for key in needed
        ):
            return 400
        return STATUSES.get(code, 200)

    def answer(self, http, session, channel, modern):
        if not self.sse and not channel.due:
            return self.wait(http, channel, lambda: self.answer(http, session, channel, modern))
        first = [channel.due.popleft()] if channel.due else []
        status = self.status(channel.asked, first[0]) if modern and first else 200
        if first and is_reply(first[0]) and (status != 200 or not self.sse):
            return self.respond(http, status, first[0])
        opening = [] if modern else self.priming(session)
        events = [self.number(session, channel, message, modern) for message in (*opening, *first)]
        return self.stream(http, session, channel, events, modern)

    def priming(self, session):
        return [b""] if session.connection.revision == p.D else []

    def number(self, session, channel, message, modern=False):
        channel.written.append((None if modern else f"event{next(self.serial)}", message))
        return channel.written[-1]

    def wait(self, http, channel, resume):
        """Call `resume` whenever a message falls due, until the response ends or the client leaves."""
        channel.wake = lambda: http.open and resume()
        http.on_drop = lambda: self.dropped(channel)

    def dropped(self, channel):
        """A modern request has a session of its own, so all that is due for it goes nowhere."""

    def stream_headers(self):
        return {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}

    def stream(self, http, session, channel, events=(), modern=False):
        def write(id, message):
            data = message if isinstance(message, bytes) else json.dumps(message).encode()
            http.write((f"id: {id}\n".encode() if id else b"") + b"data: " + data + b"\n\n")
            if self.is_last(channel, message):
                http.end()

        def drain():
            while http.open and (backlog or channel.due):
                write(
                    *backlog.popleft()
                    if backlog
                    else self.number(session, channel, channel.due.popleft(), modern)
                )

        backlog = deque(events)
        self.head(http, 200, self.stream_headers())
        http.write(b": comments are lawful\n\n")
        self.wait(http, channel, drain)
        drain()

    def is_last(self, channel, message):
        return is_reply(message)

    def respond(self, http, status, message=None, kind="application/json"):
        body = b"" if message is None else json.dumps(message).encode()
        self.head(http, status, {"Content-Length": len(body)} | ({"Content-Type": kind} if body else {}))
        http.write(body)
        http.end()

    def head(self, http, status, headers):
        http.head(status, headers | ({"Mcp-Session-Id": http.new_session} if http.new_session else {}))
