"""The moves that conversations are made of, for one revision and one server."""

from collections.abc import Iterator
from typing import Any

from hypothesis_mcp.case import Case, Pause, Send, Step, messages
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, put
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, V2025_06_18, V2025_11_25, is_modern
from hypothesis_mcp.spec.schema import RevisionSchema

FILTERS = ("toolsListChanged", "promptsListChanged", "resourcesListChanged", "resourceSubscriptions")
# Long enough for a request to have reached its handler, and well short of a slow call's end.
UNDER_WAY = Pause(25)
TASK_ID = (("/params/taskId", "/result/task/taskId"),)
# A target usually has one slow call, but the targets of a run need not agree on it.
MOST_SLOW = 4
# A case that calls each tool twice still has ids below 100, which a shared connection can renumber.
_MOST_CALLS = 48


class Scenes:
    def __init__(self, schema: RevisionSchema, catalog: Catalog) -> None:
        self.schema = schema
        self.revision = schema.revision
        self.modern = is_modern(schema.revision)
        self.catalog = catalog
        tools = catalog.handlers("tools/call")[:_MOST_CALLS]
        self.calls = [catalog.least_params("tools/call", name) for name in tools]
        elicitation: Json = {"elicitation": {}} if self.revision >= V2025_06_18 else {}
        self.capable: Json = {"sampling": {}, "roots": {}} | elicitation
        if self.revision >= V2025_11_25:
            self.capable |= {"sampling": {"tools": {}}, "elicitation": {"form": {}, "url": {}}}

    def case(self, *steps: Step, handshake: bool = True, declaring: Json = None) -> Case:
        """A case whose client declares these capabilities, wherever the revision has it do so."""
        if declaring and self.modern:
            place = ("params", "_meta", CAPABILITIES_KEY)
            steps = tuple(
                step.saying(put(step.message, place, declaring))
                if isinstance(step, Send) and get(step.message, *place) == {}
                else step
                for step in steps
            )
        capabilities = encode(declaring if declaring and not self.modern else {})
        return Case(self.revision, steps, handshake, capabilities=capabilities)

    def send(self, method: str, params: Json = ABSENT, id: Json = 1, **options: Any) -> Send:
        return Send.json(messages.request(self.revision, method, params, id), **options)

    def harmless(self, id: Json = 1, **options: Any) -> Send:
        return Send.json(messages.harmless(self.revision, id), **options)

    def call(self, params: Json, id: Json = 1, meta: Json = None, **options: Any) -> Send:
        return self.send("tools/call", params | ({"_meta": meta} if meta else {}), id, **options)

    def cancel(self, id: Json, **more: Json) -> Send:
        return self.send("notifications/cancelled", {"requestId": id, **more})

    def listen(self, wanted: tuple[str, ...], id: Json = 1) -> Send:
        uris = list(self.catalog.uris)[:8]
        wishes = {name: uris if name == "resourceSubscriptions" else True for name in wanted}
        return self.send("subscriptions/listen", {"notifications": wishes}, id)

    def page(self, method: str, id: Json) -> Send:
        return self.send(method, {"cursor": ""}, id, take=(("/params/cursor", "/result/nextCursor"),))

    def task(self, method: str, id: Json) -> Send:
        return self.send(method, {"taskId": ""}, id, take=TASK_ID)

    def answered(self, params: Json, asked: Json, answers: dict[str, Json], id: int) -> list[Send]:
        """A call with an answer for each thing that it asks, in the manner of the era."""
        if not self.modern:
            return [self.call(params, id, answers=tuple(map(encode, answers.values())))]
        given = {key: one["result"] for key, one in answers.items() if get(one, "result") is not ABSENT}
        take = (("/params/requestState", "/result/requestState"),) if "requestState" in asked else ()
        return [self.call(params, id), self.call(params | {"inputResponses": given}, id + 1, take=take)]

    def odd_answers(self, method: str) -> Iterator[Json]:
        """Every lawful kind of answer to a request, then unlawful ones, then none."""
        shape, shapes = self.schema.result(method), self.schema.shapes
        seen: set[object] = set()
        for result in shapes.variants(shape):
            for path, here, value in shapes.positions(shape, result):
                look = (path, id(shapes.arm_for(here, value)), value if path[-1:] == ("action",) else None)
                if len(path) <= 2 and look not in seen:
                    seen.add(look)
                    yield {"result": result}
                    break
        if not self.modern:
            yield from ({"error": {"code": code, "message": "a"}} for code in (-1, -32601, -32603))
        least = shapes.minimal(shape)
        for mutant in shapes.mutants(shape, least):
            if mutant.kind in ("missing member", "wrong type (null)"):
                yield {"result": mutant.value}
        if not self.modern:
            yield from ({"error": "a"}, {"result": least, "error": {"code": 1, "message": "a"}}, {}, None)


def questions(asked: Json) -> dict[str, str]:
    """The method of each request in an `input_required` result."""
    return {key: str(get(request, "method")) for key, request in asked["inputRequests"].items()}
