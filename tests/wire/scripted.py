"""Small HTTP servers that do as a test tells them, on a socket or in memory, and ways to play cases on them."""

import json
import socketserver
import threading
from collections.abc import Callable
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

import anyio

from hypothesis_mcp.case import Case, Http, Send, messages
from hypothesis_mcp.jsontext import parse
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.model.profile import RevisionProfile
from mcp_skew.model.trace import Setup
from mcp_skew.protocol.access import Access
from mcp_skew.protocol.actions import ConnectFailed, StartRequest
from mcp_skew.protocol.address import Address
from mcp_skew.protocol.http_player import HttpPlayer
from mcp_skew.protocol.waiting import WaitPolicy
from mcp_skew.targets.launch import Url
from mcp_skew.transport.connect import UrlConnector
from mcp_skew.transport.connection import run_virtual
from model.http_target import URL, FrontLink
from model.virtual import Clock, VirtualConnector

SSE_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"


@dataclass
class Call:
    verb: str
    target: str
    headers: dict
    message: dict
    calls: list
    """All that the server has had."""
    write: Callable[[bytes], object]

    @property
    def method(self):
        return self.message.get("method")

    def respond(self, status, body=b"", **headers):
        lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
        self.write(f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n{lines}\r\n".encode() + body)

    def result(self, result):
        return json.dumps({"jsonrpc": "2.0", "id": self.message["id"], "result": result}).encode()

    def lawfully(self):
        if self.method == "initialize":
            version = self.message["params"]["protocolVersion"]
            session = f"s{sum(call.method == 'initialize' for call in self.calls)}"
            body = self.result({"protocolVersion": version})
            self.respond(200, body, Content_Type="application/json", Mcp_Session_Id=session)
        elif self.method and "id" in self.message:
            self.respond(200, self.result({}), Content_Type="application/json")
        else:
            self.respond(202 if self.verb == "POST" else 200)


def message_in(body):
    return message if isinstance(message := parse(body), dict) else {}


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
                while headers.get("transfer-encoding") == "chunked":
                    size = int(self.rfile.readline(), 16)
                    body += self.rfile.read(size + 2)[:-2]
                    if not size:
                        break
                call = Call(verb, target, headers, message_in(body), self.server.calls, self.wfile.write)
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


class Refusing(FrontLink):
    async def send(self, action):
        if isinstance(action, StartRequest) and self._front.is_down:
            self.inputs.append(ConnectFailed(action.key, "connection refused"))
        elif isinstance(action, StartRequest) or action.key in self._exchanges:
            await super().send(action)


class InMemory(VirtualConnector):
    """A server on a virtual clock. `behave` is as for `serving`; a response that is not closed stays open."""

    def __init__(self, behave, by_url=False):
        self.access = Access(by_url=by_url)
        super().__init__(
            lambda setup, known: (HttpPlayer(setup, Address(URL), known, self.access), Refusing(self))
        )
        self.is_down = False
        """While it is, no connection can be made."""
        self.behave, self.calls, self.clock = behave, [], Clock()

    def serve(self, http):
        def write(data):
            if not head:
                text, _, data = data.partition(b"\r\n\r\n")
                status, *lines = text.decode().split("\r\n")
                head.update(line.split(": ") for line in lines)
                http.head(int(status.split()[1]), head)
            http.write(data)
            if "Content-Length" in head:
                http.end()

        head, headers = {}, {name.lower(): value for name, value in http.headers.raw_items()}
        call = Call(http.method, "/mcp", headers, json.loads(http.body or "{}"), self.calls, write)
        self.calls.append(call)
        match self.behave(call):
            case "close" if http.open:
                http.end()
            case None:
                call.lawfully()


def reaching(url, headers=(), rate=None):
    return closing(UrlConnector(Url(url, headers), 5.0, rate))


def waits(timeout=5.0, careful=False, timeout_fraction=1.0, linger=0.0):
    return WaitPolicy(timeout, careful, lambda step: timeout_fraction, lambda step: False, linger)


def case(*steps, revision=V2025_11_25, **options):
    return Case(revision, steps, transport="http", **options)


def ask(method, params=None, id=1, revision=V2025_11_25, **options):
    return Send.json(messages.request(revision, method, params or {}, id), **options)


def bodiless(verb, *headers):
    return Send(b"", http=Http(verb, headers))


async def play_all(connector, cases, alone=True, **options):
    """The traces of cases that share one session."""
    connection = await connector.open(Setup.of(cases[0]), RevisionProfile(), cold=False, alone=alone)
    traces = []
    try:
        for one in cases:
            assert connection.player.accepts(one)
            traces.append(await connection.play(one, waits(**options)))
    except BaseException:
        await connection.close()
        raise
    await connection.close(politely=True)
    return traces


def run(connector, cases, **options):
    work = play_all(connector, cases, **options)
    return run_virtual(work) if isinstance(connector, InMemory) else anyio.run(lambda: work)


def play(connector, played, **options):
    return run(connector, [played], **options)[0]


def events(trace, kind):
    return [event for event in trace.events if isinstance(event, kind)]


def kinds(trace):
    return " ".join(type(event).__name__ for event in trace.events)
