"""The model's HTTP front as a target of the harness, in memory and on a virtual clock."""

from http.client import HTTPMessage

from mcp_skew.model.variant import Transport
from mcp_skew.protocol.actions import ResponseData, ResponseEnd, ResponseHead, StartRequest
from mcp_skew.protocol.address import Address
from mcp_skew.protocol.http_player import HttpPlayer
from mcp_skew.runner.probe import probe
from mcp_skew.transport.connection import run_virtual
from model.virtual import VirtualLink, virtual_runner

# Only what requests claim; nothing listens there.
URL = "http://127.0.0.1:8000/mcp"


class Exchange:
    """One request as its server sees it, and the means to respond."""

    def __init__(self, link, key, request):
        self._link, self._key = link, key
        self.method, self.body, self.headers = request.method, request.body, HTTPMessage()
        self.target = request.target
        """None for the server's own URL."""
        for name, value in request.headers:
            self.headers.set_raw(name, value.lstrip(" \t"))
        self.open = True
        self.new_session = None
        self.on_drop = lambda: None

    def head(self, status, headers):
        pairs = tuple((name.lower(), str(value)) for name, value in headers.items())
        self._link.inputs.append(ResponseHead(self._key, status, pairs))

    def write(self, data):
        self._link.inputs.append(ResponseData(self._key, data))

    def end(self):
        self.open = False
        self._link.inputs.append(ResponseEnd(self._key, complete=True))

    def drop(self):
        if self.open:
            self.open = False
            self.on_drop()


class FrontLink(VirtualLink):
    """To anything that has a `clock` and can `serve` an Exchange."""

    def __init__(self, front):
        super().__init__(front.clock)
        self._front, self._exchanges = front, {}

    async def send(self, action):
        if isinstance(action, StartRequest):
            self._exchanges[action.key] = Exchange(self, action.key, action.request)
            self._front.serve(self._exchanges[action.key])
        else:
            self._exchanges.pop(action.key).drop()

    def processor_seconds(self):
        return 0.0

    async def close(self):
        for exchange in self._exchanges.values():
            exchange.drop()


def runner_on(front, *, generating=True):
    """A runner whose `target` has been probed. It holds nothing that needs closing."""
    runner = virtual_runner(
        lambda setup, known: (HttpPlayer(setup, Address(URL), known), FrontLink(front)),
        transport=Transport.HTTP,
    )
    run_virtual(probe(runner, generating=generating))
    return runner
