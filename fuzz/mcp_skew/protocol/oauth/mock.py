"""A protected MCP server and two authorization servers, as a function from a request to its response."""

from collections import Counter
from dataclasses import replace
from typing import Final
from urllib.parse import urlsplit

from hypothesis_mcp.case import calls
from hypothesis_mcp.case.auth_habits import Habit
from hypothesis_mcp.case.auth_steps import Event, Scene
from hypothesis_mcp.case.headers import SESSION, SSE
from hypothesis_mcp.case.messages import REFUSAL
from hypothesis_mcp.jsontext import Json, get
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model.web import MCP_ORIGIN, OTHER_ORIGIN, Purpose, WebExchange, WebRequest, WebResponse
from mcp_skew.protocol.oauth.issuer import Issuer
from mcp_skew.protocol.oauth.layout import EXTRA_SCOPE, IssuerLayout, ResourceLayout
from mcp_skew.protocol.oauth.responses import FAILURE, PAGE, as_json

STREAM: Final = WebResponse(200, (("content-type", SSE),))
"""It stays open."""
SSE_ENDPOINT: Final = "/messages"

_MOVED_METADATA = f"{MCP_ORIGIN}/moved/resource.json"
_NOT_FOUND = WebResponse(404, (("content-type", "text/plain"),), b"Not found")
_MISSING: dict[Habit | None, WebResponse] = {
    Habit.MISSING_IS_401: WebResponse(401),
    Habit.MISSING_IS_403: WebResponse(403),
    Habit.MISSING_IS_405: WebResponse(405),
    Habit.MISSING_IS_500: FAILURE,
    Habit.MISSING_IS_PAGE: PAGE,
}


class Mock:
    def __init__(self, scene: Scene, revision: str, *, over_sse: bool = False) -> None:
        """With `over_sse`, it is for the caller to move each reply from its response to the stream."""
        self.scene, self._revision, self._over_sse = scene, revision, over_sse
        self._names: Counter[str] = Counter()
        self._first, self._second = (Issuer(self._new_name, knows_preset=own) for own in (True, False))
        self._has_moved = False

    @property
    def url(self) -> str:
        return ResourceLayout(self.scene).url

    def _new_name(self, kind: str) -> str:
        # The last letter keeps one name from being a part of another.
        self._names[kind] += 1
        return f"{kind}-{self._names[kind]}-x"

    def _issuers(self) -> list[tuple[Issuer, IssuerLayout]]:
        first = IssuerLayout(self.scene, ResourceLayout(self.scene).issuer)
        return [(self._first, first), (self._second, IssuerLayout(self.scene, OTHER_ORIGIN))]

    def _trusted(self) -> list[tuple[Issuer, IssuerLayout]]:
        """Those that the resource metadata names."""
        both = self._issuers()
        return both[1:] if self._has_moved else both if Habit.TWO_SERVERS in self.scene else both[:1]

    def undergo(self, event: Event) -> None:
        if event is Event.MOVE:
            self._has_moved = Habit.NO_RESOURCE_METADATA not in self.scene
            return
        for issuer in (self._first, self._second):
            issuer.access_tokens.clear()
            if event is not Event.EXPIRY:
                issuer.refresh_tokens.clear()
            if event is Event.DELETION:
                issuer.clients.registered.clear()

    def respond(self, request: WebRequest) -> WebExchange:
        layout, address = ResourceLayout(self.scene), request.address
        own = urlsplit(layout.url).path or "/"
        if address == MCP_ORIGIN + own or (self._over_sse and address == MCP_ORIGIN + SSE_ENDPOINT):
            return WebExchange(Purpose.MCP, request, self._refusal(request, layout) or self._serve(request))
        # RFC 9728 can be read either way on the last slash of a path.
        place = layout.metadata_url and layout.metadata_url.partition("?")[0]
        if place and address in (place, place.removesuffix("/"), _MOVED_METADATA):
            is_redirected = Habit.METADATA_REDIRECTED in self.scene and address != _MOVED_METADATA
            document = as_json(layout.metadata([one.issuer for _, one in self._trusted()]))
            response = WebResponse(307, (("location", _MOVED_METADATA),)) if is_redirected else document
            return WebExchange(Purpose.RESOURCE_METADATA, request, response)
        for issuer, at in self._issuers():
            if address == at.metadata_url:
                return WebExchange(Purpose.SERVER_METADATA, request, as_json(at.metadata()), at.issuer)
            if purpose := at.purpose_at(address):
                return WebExchange(
                    _closer(purpose, request), request, issuer.respond(purpose, request, at), at.issuer
                )
        return WebExchange(
            _meant_for(request), request, _MISSING.get(self.scene.habit("missing"), _NOT_FOUND)
        )

    def _refusal(self, request: WebRequest, layout: ResourceLayout) -> WebResponse | None:
        scene, token = self.scene, request.credentials("bearer")
        is_tool = get(request.json, "method") == "tools/call"
        if Habit.UNGUARDED in scene or (Habit.LATE_GUARD in scene and not is_tool):
            return None

        def challenge(status: int, error: str, scope: str) -> WebResponse:
            return WebResponse(
                status, tuple(("www-authenticate", one) for one in layout.challenges(error, scope))
            )

        grants = (one.access_tokens[token] for one, _ in self._trusted() if token in one.access_tokens)
        if (grant := next(grants, None)) is None or Habit.ENDLESS_401 in scene:
            return challenge(401, "invalid_token" * bool(token), layout.challenged_scope)
        if not is_tool or (habit := scene.habit("refusal")) is None:
            return None
        if habit is Habit.FORBIDDEN_TOOL:
            return WebResponse(403)
        if EXTRA_SCOPE in grant.scopes and habit is not Habit.ENDLESS_STEP_UP:
            return None
        earlier = layout.challenged_scope.split() if habit is Habit.FULL_STEP_UP else []
        return challenge(403, "insufficient_scope", " ".join([*earlier, EXTRA_SCOPE]))

    def _serve(self, request: WebRequest) -> WebResponse:
        message, revision = request.json, self._revision
        if request.method == "GET":
            return STREAM if self._over_sse or Habit.OPEN_STREAM in self.scene else WebResponse(405)
        if not calls.is_request(message):
            return WebResponse(202 if request.method == "POST" else 200)
        if message["method"] not in (*calls.BASIC, calls.LISTEN, calls.wire_method(calls.CONNECT, revision)):
            return as_json({"jsonrpc": "2.0", "id": message["id"]} | REFUSAL, 400)
        reply: Json = calls.plain_reply(message, revision)
        if Habit.PRIVATE_LISTS in self.scene and is_modern(revision) and message["method"] == "tools/list":
            reply["result"] = reply["result"] | {"ttlMs": 60_000, "cacheScope": "private"}
        response = as_json(reply)
        if message["method"] == "initialize" and Habit.NO_SESSION not in self.scene:
            return replace(
                response, headers=(*response.headers, (SESSION.lower(), self._new_name("session")))
            )
        return response


def _closer(purpose: Purpose, request: WebRequest) -> Purpose:
    return Purpose.REFRESH if request.params.get("grant_type") == "refresh_token" else purpose


def _meant_for(request: WebRequest) -> Purpose:
    """For a request to an address that has nothing."""
    if "oauth-protected-resource" in request.address:
        return Purpose.RESOURCE_METADATA
    return Purpose.SERVER_METADATA if "/.well-known/" in request.address else Purpose.UNKNOWN
