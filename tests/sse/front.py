"""Serve the model over HTTP+SSE, with no I/O, and with one named fault or quirk."""

import json
from itertools import count
from urllib.parse import parse_qs, urlsplit

from mcp_skew.model.variant import Transport
from mcp_skew.protocol.address import Address
from mcp_skew.protocol.sse_player import SsePlayer
from mcp_skew.runner.probe import probe
from mcp_skew.transport.connection import run_virtual
from model.core import VARIANTS, Connection, read
from model.http_target import FrontLink
from model.virtual import Clock, virtual_runner

# Only what requests claim; nothing listens there.
URL = "http://127.0.0.1:8000/sse"


class SseFront:
    def __init__(self, fault=""):
        self.fault, self.clock, self.serial = fault, Clock(), count(1000)
        self.sessions, self.streams = {}, []

    def serve(self, http):
        is_checked = self.fault != f"trusts_any_{http.method.lower()}"
        if "Origin" in http.headers and is_checked:
            self.respond(http, 202 if (self.fault, http.method) == ("drops_foreign_posts", "POST") else 403)
        elif http.method == "GET":
            self.open(http)
        else:
            self.post(http) if http.method == "POST" else self.respond(http, 405)

    def open(self, http):
        others = [one for one in self.streams if one.open]
        if len(others) > 3 and self.fault == "limits_its_streams":
            return self.respond(http, 503)
        id = "only" if self.fault == "has_one_endpoint" else f"s{next(self.serial)}"
        self.streams = [*others, http]
        http.head(200, {"Content-Type": "text/event-stream"})
        if others and self.fault == "serves_one_client":
            return None
        if id not in self.sessions:
            own = Connection(lambda one: self.say(http, one), VARIANTS["legacy-only"], None, self.clock.later)
            self.sessions[id], http.on_drop = own, lambda: self.sessions.pop(id)
        http.write(b"event: ping\ndata: {}\n\n: a comment\n\n" * (self.fault == "pings"))
        origin = "http://127.0.0.1:8000" * (self.fault == "names_its_origin")
        return http.write(f"event: endpoint\ndata: {origin}/messages?session={id}\n\n".encode())

    def say(self, http, message):
        kind = {"names_no_type": "", "calls_errors_errors": "event: error\n" * ("error" in message)}
        event = f"{kind.get(self.fault, 'event: message' + chr(10))}data: {json.dumps(message)}\n\n"
        for stream in (one for one in (self.streams if self.fault == "broadcasts" else [http]) if one.open):
            stream.write(event.encode() + b"data: ping\n\n" * (self.fault == "pings_in_messages"))
            if self.fault == "broadcasts_changes":
                for other in (one for one in self.streams if one.open and one is not http):
                    other.write(b'data: {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}\n\n')

    def post(self, http):
        id = parse_qs(urlsplit(http.target).query).get("session", [None])[0]
        if id not in self.sessions or self.fault == "names_a_dead_endpoint":
            return self.respond(http, 500 if self.fault == "trips_on_unknown_sessions" else 404)
        if self.fault == "limits_its_bodies" and len(http.body) > 2**15:
            return self.respond(http, 413)
        message = read(http.body)
        is_strict = self.fault == "refuses_text_ids" and isinstance(message, dict)
        if is_strict and "method" in message and isinstance(message.get("id"), str):
            return self.respond(http, 400)
        if isinstance(message, bytes):
            return self.respond(http, 500 if self.fault == "trips_on_bad_json" else 400)
        self.respond(http, 200 if self.fault == "says_ok" else 202)
        return self.sessions[id].receive(message)

    def respond(self, http, status):
        http.head(status, {"Content-Length": 0})
        http.end()


def runner_of(fault=""):
    """A runner whose `target` has been probed."""
    front = SseFront(fault)
    runner = virtual_runner(
        lambda setup, known: (SsePlayer(setup, Address(URL), known), FrontLink(front)),
        transport=Transport.SSE,
    )
    run_virtual(probe(runner, generating=False))
    return runner
