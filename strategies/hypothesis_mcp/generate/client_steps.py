"""The pieces from which cases for a client are written."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Final

from hypothesis_mcp.case import Case, Send, Step
from hypothesis_mcp.case.calls import CONNECT, ID, PARAMS, TOKEN, plain_result
from hypothesis_mcp.case.client_delivery import Delivery
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate.spaces import all_pairs
from hypothesis_mcp.jsontext import ABSENT, Json, put
from hypothesis_mcp.spec.revisions import is_modern
from hypothesis_mcp.spec.schema import RevisionSchema, Spec

ODD_TEXTS: Final = ("", " a b ", "é\u2028", "=?base64?YQ==?=", '{"a":1}')
EVERY_TYPE: Final[Json] = {"b": None, "c": False, "d": 0, "e": 1.5, "f": "", "g": [None], "h": {"a": None}}

# A revision that is not swept thoroughly plays one in this many of the scenes that it shares with the others.
_SHARE = 5


def case(revision: str, label: str, *steps: Json, handshake: bool = True) -> Case:
    played = tuple(step if isinstance(step, Step) else _send(step) for step in steps)
    return Case(revision, played, handshake, label, role="client")


def _send(body: Json) -> Send:
    return body if isinstance(body, Send) else Send(body) if isinstance(body, bytes) else Send.json(body)


def call(method: str, *, progress: bool = False, **params: Json) -> Json:
    return {"op": method, "params": PARAMS[method] | params} | ({"progress": True} if progress else {})


def connect(**options: Json) -> Json:
    return {"op": CONNECT} | ({"options": options} if options else {})


def reply(result: Json, id: Json = ID) -> Json:
    return {"jsonrpc": "2.0", "id": id, "result": result}


def error(code: Json, data: Json = ABSENT, id: Json = ID, message: str = "a") -> Json:
    response = {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}
    return put(response, ("error", "data"), data)


def log(data: Json, **more: Json) -> Json:
    return envelope("notifications/message", {"level": "error", "data": data} | more)


def progress(amount: float, token: Json = TOKEN, **more: Json) -> Json:
    return envelope("notifications/progress", {"progressToken": token, "progress": amount} | more)


def input_required(**requests: Json) -> Json:
    return {"resultType": "input_required", "inputRequests": requests}


def pairwise_rows(*dimensions: Sequence[Any]) -> list[tuple[Any, ...]]:
    return all_pairs(lambda *row: row, dimensions, lambda row: True)


def joined(message: Json) -> Send:
    """It goes out in one write with the next step."""
    return replace(_send(message), wait=False)


def delivered(body: Json, **how: Any) -> Send:
    """`how` are the fields of a `Delivery`."""
    return replace(_send(body), http=Delivery(**how).as_http())


@dataclass(frozen=True)
class Stage:
    """The revision that scenes are written for, and how many of them it is to play."""

    spec: Spec
    revision: str
    thorough: bool

    @property
    def schema(self) -> RevisionSchema:
        return self.spec[self.revision]

    @property
    def modern(self) -> bool:
        return is_modern(self.revision)

    def has(self, method: str) -> bool:
        return self.schema.has(method, "client")

    def case(self, label: str, *steps: Json, handshake: bool = True) -> Case:
        return case(self.revision, label, *steps, handshake=handshake)

    def share(self, cases: Iterable[Case], since: str | None = None) -> Iterator[Case]:
        """All of them where the sweep is thorough, or on the revision that first has them, and else a share.

        Each revision of an era takes another share.
        """
        if since and self.revision < since:
            return iter(())
        if self.thorough or self.revision == since:
            return iter(cases)
        return islice(cases, self.spec.revisions.index(self.revision) % _SHARE, None, _SHARE)

    def plain(self, method: str) -> Json:
        return plain_result(method, self.revision)

    def text(self, text: str) -> Json:
        """The result of a tool."""
        return self.marked("tools/call", text)

    def marked(self, method: str, mark: str) -> Json:
        """A result that can be told from any other by the mark."""
        content = {"type": "text", "text": mark}
        members: dict[str, Json] = {
            "tools/call": {"content": [content]},
            "prompts/get": {"messages": [{"role": "user", "content": content}]},
            "resources/read": {"contents": [{"uri": "file:///a", "text": mark}]},
            "completion/complete": {"completion": {"values": [mark]}},
            "tools/list": {"tools": [{"name": mark, "inputSchema": {"type": "object"}}]},
            "prompts/list": {"prompts": [{"name": mark}]},
            "resources/list": {"resources": [{"name": mark, "uri": "file:///a"}]},
            "resources/templates/list": {
                "resourceTemplates": [{"name": mark, "uriTemplate": "https://a.invalid/{a}"}]
            },
        }
        return self.plain(method) | members.get(method, {})

    def listing(self, **tool: Json) -> tuple[Json, Json]:
        """A call that lists the tool, with these members added, and its reply."""
        listed = self.plain("tools/list")
        return call("tools/list"), reply(put(listed, ("tools", 0), listed["tools"][0] | tool))
