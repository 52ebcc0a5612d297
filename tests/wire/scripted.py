"""Small HTTP servers that do as a test tells them, and ways to play cases on them."""

import json
import socketserver
import threading
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace

from hypothesis_mcp.case import Case, Http, Send, messages
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.model.profile import RevisionProfile
from mcp_skew.protocol.waiting import WaitPolicy
from mcp_skew.targets import command
from mcp_skew.transport.connect import connector

SSE_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"


@dataclass
class Call:
    verb: str
    target: str
    headers: dict
    message: dict
    peer: "Peer"

    @property
    def method(self):
        return self.message.get("method")

    def write(self, data):
        self.peer.wfile.write(data)

    def respond(self, status, body=b"", **headers):
        lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
        self.write(f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n{lines}\r\n".encode() + body)

    def result(self, result):
        return json.dumps({"jsonrpc": "2.0", "id": self.message["id"], "result": result}).encode()

    def hang(self):
        """Until the client goes."""
        self.peer.rfile.read()

    def lawfully(self):
        if self.method == "initialize":
            version = self.message["params"]["protocolVersion"]
            session = f"s{sum(call.method == 'initialize' for call in self.peer.server.calls)}"
            body = self.result({"protocolVersion": version})
            self.respond(200, body, Content_Type="application/json", Mcp_Session_Id=session)
        elif self.method and "id" in self.message:
            self.respond(200, self.result({}), Content_Type="application/json")
        else:
            self.respond(202 if self.verb == "POST" else 200)


class Peer(socketserver.StreamRequestHandler):
    timeout = 10

    def handle(self):
        self.server.connections += 1
        with suppress(OSError):
            while line := self.rfile.readline():
                verb, target, _ = line.decode().split()
                headers = {}
                while line := self.rfile.readline().rstrip(b"\r\n"):
                    name, _, value = line.decode("latin-1").partition(": ")
                    headers[name.lower()] = value
                body = self.rfile.read(int(headers.get("content-length", 0)))
                call = Call(verb, target, headers, json.loads(body or "{}"), self)
                self.server.calls.append(call)
                match self.server.behave(call):
                    case "close":
                        return
                    case None:
                        call.lawfully()


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128


@contextmanager
def serving(behave=lambda call: None, tls=None):
    """`behave` returns None for the lawful response, "close" to end the connection, or else "done"."""
    with Server(("127.0.0.1", 0), Peer) as server:
        server.behave, server.calls, server.connections = behave, [], 0
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_address[1]}/mcp"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def reaching(url, **options):
    return closing(connector(replace(command("url", ["unused"]), argv=(), url=url, **options), "http"))


def waits(timeout=5.0, careful=False, timeout_fraction=1.0, linger=0.0):
    return WaitPolicy(timeout, careful, lambda step: timeout_fraction, lambda step: False, linger)


def case(*steps, revision=V2025_11_25, **options):
    return Case(revision, steps, transport="http", **options)


def ask(method, params=None, id=1, revision=V2025_11_25, **options):
    return Send.json(messages.request(revision, method, params or {}, id), **options)


def bodiless(verb, *headers):
    return Send(b"", http=Http(verb, headers))


def play(link, played, alone=True, **options):
    with closing(link.open(played, RevisionProfile(), cold=False, alone=alone)) as session:
        return session.play(played, waits(**options))


def events(trace, kind):
    return [event for event in trace.events if isinstance(event, kind)]


def kinds(trace):
    return " ".join(type(event).__name__ for event in trace.events)
