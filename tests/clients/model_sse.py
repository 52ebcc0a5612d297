"""The model client's transport for HTTP+SSE."""

from urllib.parse import unquote, urljoin, urlsplit

from clients.model_transport import Http, Stream
from hypothesis_mcp.case.client_delivery import SSE_PATH

ORIGIN = "http://127.0.0.1"


class Events(Stream):
    endpoint = None

    def take(self, kind, data):
        if self.endpoint is None and (kind == b"endpoint" or self.fault == "takes_any_event_for_endpoint"):
            self.endpoint = data.decode()
        else:
            super().take(kind, data)


class Sse(Http):
    path = SSE_PATH
    has_ended = False

    def headers(self, verb, message):
        own = {"Accept": "text/event-stream"} if verb == "GET" else {"Content-Type": "application/json"}
        given = (
            {}
            if (self.fault, verb) == ("opens_without_headers", "GET")
            else self.client.options.get("headers", {})
        )
        return own | ({name.upper(): one for name, one in given.items()} if self.fault == "shouts" else given)

    async def exchange(self, verb, message, path="", request=None, **more):
        self.path = path if verb == "GET" else self.path
        return await super().exchange(verb, message, path, request, **more)

    async def open(self):
        """False if there is no stream, or no endpoint that may be used."""
        if self.client.options.get("fallback"):
            status, _, _ = await self.exchange(
                "POST", {"jsonrpc": "2.0", "id": 0, "method": "initialize"}, SSE_PATH
            )
            if status != 405 and self.fault == "falls_back_only_after_405":
                return False
        status, headers, socket = await self.exchange("GET", {}, SSE_PATH)
        self.stream = Events(self)
        kind = headers.get("content-type", "")
        kind = kind if self.fault == "wants_exact_types" else kind.partition(";")[0]
        if status == 200 and kind == "text/event-stream":
            self.host.spawn(self.read(headers, socket))
        else:
            self.has_ended = self.fault != "awaits_an_endpoint"
        await self.host.until(lambda: self.stream.endpoint or self.has_ended)
        self.endpoint = self.resolved(self.stream.endpoint or "")
        return bool(self.stream.endpoint) and self.endpoint.startswith("/")

    def resolved(self, named):
        url = urljoin(ORIGIN + ("/" if self.fault == "resolves_against_the_root" else self.path), named)
        url = url.removeprefix(ORIGIN)
        if self.fault == "drops_the_query":
            return urlsplit(url).path
        return unquote(url).replace(" ", "%20") if self.fault == "decodes_the_endpoint" else url

    async def read(self, headers, socket):
        await self.stream.read(headers, socket)
        self.has_ended = True
        for request in list(self.client.pending.values()):
            self.client.lose(request)

    async def send(self, message, request=None):
        status, _, _ = await self.exchange("POST", message, self.endpoint)
        is_taken = status == 202 if self.fault == "wants_202" else (status or 0) // 100 == 2
        if request and not is_taken and self.fault != "ignores_refusals":
            if self.fault == "fails_late":
                await self.host.sleep(1)
            self.client.lose(request)

    def listen(self):
        pass

    async def close(self):
        pass
