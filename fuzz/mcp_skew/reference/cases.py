"""The cases that only the reference's data can tell: real values, each answer to each question, and changing lists."""

from collections.abc import Iterator
from typing import Final

from hypothesis_mcp.case import Case, HangUp, Pause, Send, Step
from hypothesis_mcp.generate.damage import with_literal
from hypothesis_mcp.generate.extension_tasks import WORK, TaskSteps
from hypothesis_mcp.generate.scenes import FILTERS, Scenes, questions
from hypothesis_mcp.generate.templates import plain_values
from hypothesis_mcp.jsontext import Json, Path, get, put, walk
from hypothesis_mcp.spec.revisions import LOG_LEVEL_KEY, V2025_06_18, V2025_11_25
from hypothesis_mcp.uri_template import expand
from mcp_skew.reference.declaration import Declaration

# Each text in an example takes these in turn. A lenient reader parses, trims or drops them.
_TEXTS = ("[1]", "null", '{"a":1}', "", " 7 ")
_META = {"example.invalid/trace": {"depth": 0, "next": None}, "note": "[1]", "camelCase": False}
# For a notification that travels apart from the reply.
_DELIVERY = Pause(60)

FILLED_FORM: Final[Json] = {"action": "accept", "content": {"name": "Grüße"}}
"""An answer to what the reference's task asks."""


def all_capabilities(s: Scenes) -> Json:
    """All that a client of the revision can declare, and that the reference uses."""
    modes: Json = {"sampling": {"tools": {}}, "elicitation": {"form": {}, "url": {}}}
    return s.capable | (modes if s.revision >= V2025_11_25 else {})


def calls_to_probe(declared: Declaration, s: Scenes) -> list[Json]:
    """The tools that are slow, ask or announce."""
    names = (
        name for name, tool in declared.tools.items() if name == "nap" or tool.keys() & {"asks", "announces"}
    )
    return [s.catalog.least_params("tools/call", name) for name in names if name in s.catalog.tool_named]


def sweep_reference(declared: Declaration, s: Scenes) -> Iterator[Case]:
    """`declared` is all the data. What a target omits, it is not judged on."""
    for part in (
        _arguments,
        _reads,
        _metadata,
        _notifications,
        _questions,
        _other_rounds,
        _tasks,
        _completions,
        _changes,
    ):
        yield from part(declared, s)
    yield from _own_methods(declared, s)
    yield s.case(s.harmless(), HangUp())


def _listed(declared: Declaration, s: Scenes, member: str) -> Iterator[tuple[str, Json]]:
    tools = declared.tools.items()
    return ((name, tool) for name, tool in tools if member in tool and name in s.catalog.tool_named)


def _places_of(kind: type, value: Json) -> list[Path]:
    return [path for path, one in walk(value) if type(one) is kind]


def _arguments(declared: Declaration, s: Scenes) -> Iterator[Case]:
    for name, tool in _listed(declared, s, "examples"):
        yield from (s.case(s.call({"name": name, "arguments": example})) for example in tool["examples"])
        example = tool["examples"][0]
        free = [path for path in _places_of(str, example) if _is_free_text(tool["inputSchema"], path)]
        for text in _TEXTS if free else ():
            arguments = example
            for path in free:
                arguments = put(arguments, path, text)
            yield s.case(s.call({"name": name, "arguments": arguments}))
        for path in _places_of(float, example):
            message = s.call({"name": name, "arguments": example}).message
            yield s.case(Send(with_literal(message, ("params", "arguments", *path), b"1e999")))
    for name, prompt in declared.prompts.items():
        for text in ("Grüße", *_TEXTS) if "arguments" in prompt else ():
            arguments = {one["name"]: text for one in prompt["arguments"]}
            yield s.case(s.send("prompts/get", {"name": name, "arguments": arguments}))


def _is_free_text(schema: Json, path: Path) -> bool:
    named = [
        member for _, one in walk(schema) if isinstance(member := get(one, "properties", path[-1]), dict)
    ]
    return not any(one.keys() & {"enum", "const", "format", "contentEncoding"} for one in named)


def _reads(declared: Declaration, s: Scenes) -> Iterator[Case]:
    """By the URIs as they were declared, which a release may list in another form or not at all."""
    uris = [one["uri"] for one in declared.resources.values() if "transient" not in one]
    for form in (one["uriTemplate"] for one in declared.templates.values()):
        uris += [expand(form, dict.fromkeys(plain_values(form), value)) for value in ("a", "é b")]
    yield from (s.case(s.send("resources/read", {"uri": uri})) for uri in uris)


def _metadata(declared: Declaration, s: Scenes) -> Iterator[Case]:
    for meta in (_META, _META | {"progressToken": 0}):
        yield s.case(s.call({"name": "about_request"}, meta=meta))


def _own_methods(declared: Declaration, s: Scenes) -> Iterator[Case]:
    for method, own in declared.server["methods"].items():
        yield s.case(*(s.send(method, params, id) for id, params in enumerate(own["examples"], 1)))


def _notifications(declared: Declaration, s: Scenes) -> Iterator[Case]:
    """With capabilities, a client on HTTP also opens the stream of a GET, where a server may put its logs."""
    for name in (*dict(_listed(declared, s, "notifies")), "count"):
        for level, token in (("debug", 0), ("error", "")):
            meta = {"progressToken": token} | ({LOG_LEVEL_KEY: level} if s.modern else {})
            before = [] if s.modern else [s.send("logging/setLevel", {"level": level}, 2)]
            call = s.call({"name": name, "arguments": {}}, meta=meta)
            yield s.case(*before, call, Pause(5), declaring=all_capabilities(s))
    for name, tool in _listed(declared, s, "announces"):
        uris = [uri for one in tool["announces"] if isinstance(uri := get(one, "params", "uri"), str)]
        subscribe = [s.send("resources/subscribe", {"uri": uri}, 2) for uri in uris]
        watch = [s.listen(FILTERS, 2)] if s.modern else subscribe
        yield s.case(*watch, s.call({"name": name}), _DELIVERY, declaring=all_capabilities(s))


def _questions(declared: Declaration, s: Scenes) -> Iterator[Case]:
    for params, asked in s.catalog.asking:
        tool = declared.tools.get(params["name"], {})
        # An SDK may give the questions keys of its own.
        own_keys = {one["method"]: key for key, one in tool.get("asks", {}).items()}
        for answers in tool.get("answers", ()) if set(questions(asked).values()) == own_keys.keys() else ():
            given = {key: {"result": answers[own_keys[method]]} for key, method in questions(asked).items()}
            yield s.case(*s.answered(params, asked, given, 1), declaring=all_capabilities(s))
            if s.modern and len(given) > 1:
                yield s.case(*_one_at_a_time(s, params, given), declaring=all_capabilities(s))
    for name, tool in _listed(declared, s, "requires"):
        if "asks" not in tool:
            yield s.case(s.call({"name": name}), declaring=all_capabilities(s))


def _other_rounds(declared: Declaration, s: Scenes) -> Iterator[Case]:
    """A prompt and a template can ask as a tool does."""
    take = (("/params/requestState", "/result/requestState"),)
    for method, params in (
        ("prompts/get", {"name": "consult"}),
        ("resources/read", {"uri": "memo://consult/a"}),
    ):
        retry = s.send(method, params | {"inputResponses": {"roots": {"roots": []}}}, 2, take=take)
        yield from [s.case(s.send(method, params), retry, declaring=s.capable)] * s.modern


def _tasks(declared: Declaration, s: Scenes) -> Iterator[Case]:
    for params in (one for one in s.catalog.tasking if "asks" in declared.tools.get(one["name"], {})):
        t = TaskSteps(s)
        yield s.case(
            t.call(params), WORK, t.get(), t.answer({"elicitation/create": FILLED_FORM}), WORK, t.get()
        )


def _one_at_a_time(s: Scenes, params: Json, given: dict[str, Json]) -> Iterator[Step]:
    """Each retry has one more of the answers."""
    yield s.call(params, 1)
    for count in range(1, len(given) + 1):
        responses = {key: one["result"] for key, one in list(given.items())[:count]}
        take = (("/params/requestState", "/result/requestState"),)
        yield s.call(params | {"inputResponses": responses}, count + 1, take=take)


def _completions(declared: Declaration, s: Scenes) -> Iterator[Case]:
    ref = {"type": "ref/prompt", "name": "review"}
    for text in ("é", *_TEXTS):
        context = {"context": {"arguments": {"line": text}}} if s.revision >= V2025_06_18 else {}
        argument = {"name": "style", "value": text}
        yield s.case(s.send("completion/complete", {"ref": ref, "argument": argument} | context))
    for typed in ("", "1"):
        yield s.case(
            s.send("completion/complete", {"ref": ref, "argument": {"name": "line", "value": typed}})
        )


def _changes(declared: Declaration, s: Scenes) -> Iterator[Case]:
    """The items come, are listed and used, and go again, so that the server is left as it was."""
    tools = {name: tool for name, tool in declared.tools.items() if "transient" in tool}
    calls = (
        {"name": name, "arguments": one} for name, tool in tools.items() for one in tool.get("examples", [{}])
    )
    looks: list[tuple[str, Json]] = [("tools/call", params) for params in calls]
    looks += [("prompts/list", {}), ("prompts/get", {"name": "extra"})]
    looks += [("resources/list", {}), ("resources/read", {"uri": "memo://extra"})]
    # Last, as a schema that an SDK cannot write may take the whole list or the server with it.
    looks += [("tools/list", {})]
    steps: list[Step] = []
    for present in (True, False):
        steps.append(s.call({"name": "shelve", "arguments": {"present": present}}, len(steps) + 1))
        for method, params in looks:
            steps.append(s.send(method, params, len(steps) + 1))
            # The new item may need one more page.
            pages = sum(owner == method for owner, _ in s.catalog.cursors)
            steps += [s.page(method, len(steps) + 1 + n) for n in range(pages and pages + 1)]
    yield s.case(*[s.listen(FILTERS, len(steps) + 1)] * s.modern, *steps, declaring=all_capabilities(s))
