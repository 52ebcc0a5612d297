"""A correct HTTP+SSE client's requests: the streams that it opens, and the POSTs that carry its messages."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import urlsplit

from hypothesis_mcp.case import Http, edits
from hypothesis_mcp.case.headers import CHUNKED, JSON, SSE, media_type_of
from hypothesis_mcp.case.steps import Destination
from mcp_skew.model.trace import Headers, HttpResponse, HttpResponseEnd
from mcp_skew.protocol.actions import (
    Action,
    DropRequest,
    HttpInput,
    RawRequest,
    ResponseData,
    ResponseEnd,
    ResponseHead,
    StartRequest,
)
from mcp_skew.protocol.address import Address, header
from mcp_skew.protocol.codings import Corrupt, Decoder
from mcp_skew.protocol.sse import Block, Blocks

_BODY_KEPT = 1024
_LAST_WORD = re.compile(r"[0-9A-Za-z-]+$")


@dataclass(eq=False)
class Request:
    raw: RawRequest
    shown: Headers
    """Its headers, less the user's."""
    number: int = 0
    """Its stream in the trace. Zero for one that has no events of its own."""
    is_own: bool = False
    """True if it is no step of the case."""
    may_be_overtaken: bool = False
    """True if the next POST need not wait long for its response, which a server may hold until it has replied."""
    key: int = 0
    sent_at: float = 0.0
    head: ResponseHead | None = None
    open: bool = True
    is_complete: bool = False
    endpoint: str | None = None
    """What the stream's first `endpoint` event names."""
    refusals: int = 0
    waited: float = 0.0
    body: bytes = b""
    blocks: Blocks = field(default_factory=Blocks)
    decoder: Decoder = field(default_factory=lambda: Decoder(()))

    @property
    def status(self) -> int | None:
        return self.head.status if self.head else None

    @property
    def is_stream(self) -> bool:
        kind = header(self.head.headers, "content-type") if self.head else None
        return self.status == 200 and media_type_of(kind) == SSE

    @property
    def is_answered(self) -> bool:
        """True if there is nothing more to wait for."""
        return not self.open or self.endpoint is not None

    def response(self) -> HttpResponse:
        assert self.head is not None
        return HttpResponse(self.number, self.head.status, self.head.headers, None, self.head.redirects)

    def end(self) -> HttpResponseEnd:
        return HttpResponseEnd(self.number, "ended" if self.is_complete else "broken", self.body)


class SseClient:
    """POSTs on separate connections can overtake each other, so each waits in `queue` for its turn."""

    def __init__(self, address: Address, actions: list[Action]) -> None:
        self._address, self._actions, self._keys = address, actions, count(1)
        self.live: dict[int, Request] = {}
        self.queue: deque[Request] = deque()
        self.last_post: Request | None = None

    def compose(self, body: bytes, how: Http, target: str | None) -> Request:
        usual = [("Host", self._address.authority), ("User-Agent", "mcp-skew")]
        usual.append(("Accept-Encoding", "identity"))
        if body or how.method == "POST":
            usual.append(("Content-Type", JSON))
            usual += [("Content-Length", str(len(body)))] * (CHUNKED not in how.headers)
        else:
            usual.append(("Accept", SSE))
        sent, shown = self._address.with_secrets(usual, how.headers)
        return Request(RawRequest(how.method, sent, body, plain=False, target=target), shown)

    def target_of(self, stream: Request) -> str | None:
        """Where a stream's messages are posted. None if it has named no endpoint on the server's own origin."""
        if stream.endpoint is None:
            return None
        return self._address.within_origin(self._address.target, stream.endpoint, None)

    def start(self, request: Request, now: float) -> None:
        request.key, request.sent_at, request.head, request.open = next(self._keys), now, None, True
        self.live[request.key] = request
        self._actions.append(StartRequest(request.key, request.raw))

    def next_turn(self, patience: Callable[[Request], float]) -> float:
        """When the first POST of the queue may go."""
        last = self.last_post
        return last.sent_at + patience(last) if last and last.open and last.head is None else 0.0

    def start_next(self, now: float) -> None:
        self.last_post = self.queue.popleft()
        self.start(self.last_post, now)

    def drop(self, request: Request) -> None:
        request.open = False
        if self.live.pop(request.key, None):
            self._actions.append(DropRequest(request.key))

    def receive(self, request: Request, input: HttpInput) -> list[Block | None]:
        """The events that the input completes. None stands for one that is over the limit."""
        if isinstance(input, ResponseHead):
            request.head, request.decoder = input, Decoder(input.headers)
            return []
        if isinstance(input, ResponseData):
            try:
                data = b"" if request.decoder.unreadable else b"".join(request.decoder.feed(input.data))
            except Corrupt:
                self.drop(request)
                return []
            if request.is_stream:
                return request.blocks.feed(data)
            request.body = (request.body + data)[:_BODY_KEPT]
            return []
        request.open, request.is_complete = False, isinstance(input, ResponseEnd) and input.complete
        del self.live[request.key]
        return []


def misdirected(target: str, to: Destination) -> str | None:
    """A session's target, changed so that it names no session. None if it has no such part to change."""
    if not urlsplit(target).query:
        return None
    if to is Destination.NO_SESSION:
        return target.partition("?")[0]
    changed = _LAST_WORD.sub(lambda word: edits.change(word[0], 1), target)
    return changed if to is Destination.UNKNOWN_SESSION and changed != target else None
