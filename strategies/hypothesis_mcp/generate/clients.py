"""Cases for a client: what a server may say to it, and what it may not.

A label names a kind of input, so that a client which one kind always brings down is spared most of it.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from hypothesis import strategies as st

from hypothesis_mcp.case import Case
from hypothesis_mcp.case.calls import BASIC, TOKEN
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate.client_operations import operations
from hypothesis_mcp.generate.client_requests import asking, server_requests
from hypothesis_mcp.generate.client_restraint import on_http, restraint
from hypothesis_mcp.generate.client_scenes import mirrored_arguments, network_ref, scenes
from hypothesis_mcp.generate.client_settings import settings
from hypothesis_mcp.generate.client_steps import Stage, call, case, reply
from hypothesis_mcp.generate.client_streams import streams
from hypothesis_mcp.generate.client_tasks import tasks
from hypothesis_mcp.generate.strategies import requests, results
from hypothesis_mcp.jsontext import Json, put
from hypothesis_mcp.spec.revisions import is_modern
from hypothesis_mcp.spec.schema import RevisionSchema, Spec

# The sweep plays one in this many broken values, by `thorough`. The random search reaches the others.
_THINNING = {True: 5, False: 25}


def sweep_clients(revision: str, spec: Spec, *, thorough: bool = True, http: bool = False) -> Iterator[Case]:
    """Every variant of every result and server message, a share of their mutants, and the scenes."""
    stage = Stage(spec, revision, thorough)
    swept = _from_schemas(stage)
    if (
        not thorough
        and (first := next(r for r in spec.revisions if is_modern(r) == stage.modern)) != revision
    ):
        # What the era's first revision has too is played on another, thorough one.
        shared = {one.steps for one in _from_schemas(replace(stage, revision=first))}
        both = list(swept)
        swept = chain(
            (one for one in both if one.steps not in shared),
            stage.share(one for one in both if one.steps in shared),
        )
    yield from swept
    for written in (scenes, operations, server_requests, settings, tasks, restraint):
        yield from written(stage)
    if http:
        only_modern = (*mirrored_arguments(stage), network_ref(stage)) if stage.modern else ()
        yield from (
            replace(one, transport="http") for one in (*streams(stage), *only_modern, *on_http(stage))
        )


def _from_schemas(stage: Stage) -> Iterator[Case]:
    schema, revision, thorough = stage.schema, stage.revision, stage.thorough
    for method in _calls(schema):
        for value, lawful in _values(schema, schema.result(method), thorough):
            yield _answering(revision, method, value, lawful)
    for method in (name for name in schema.senders if schema.has(name, "server") and "tasks/" not in name):
        for value, lawful in _values(schema, schema.params(method), thorough):
            yield _telling(revision, method, value, lawful)
    for method in (name for name in schema.senders if schema.has(name, "embedded")):
        for value, lawful in _values(schema, schema.params(method), thorough=False):
            yield asking(stage, f"{'' if lawful else 'broken '}input requests", method, value)


def client_cases(revision: str, spec: Spec) -> st.SearchStrategy[Case]:
    """A drawn result or server message, lawful twice as often as not."""
    schema = spec[revision]

    def of(lawful: bool) -> st.SearchStrategy[Case]:
        replies = st.one_of([results(name, revision, valid=lawful, spec=spec) for name in _calls(schema)])
        said = requests(None, revision, valid=lawful, sender="server", spec=spec)
        return st.one_of(
            replies.map(lambda one: _answering(revision, one.method, one.result, lawful)),
            said.map(lambda one: _telling(revision, one.method, one.params, lawful)),
        )

    return st.sampled_from([of(True), of(True), of(False)]).flatmap(lambda strategy: strategy)


def is_from_schema(case: Case) -> bool:
    """False for a scene, which is written out."""
    return "/" in case.label or case.label.endswith(("input requests", "results of ping"))


def _calls(schema: RevisionSchema) -> list[str]:
    return [method for method in BASIC if schema.has(method, "client")]


def _values(schema: RevisionSchema, shape: Json, thorough: bool) -> Iterator[tuple[Json, bool]]:
    seen: set[tuple[str, str]] = set()
    for value in schema.shapes.variants(shape):
        yield value, True
        for mutant in schema.shapes.mutants(shape, value):
            # One wrong type at each place is enough: a client's parser is generated from the same schema.
            if (place := (mutant.pointer, mutant.kind.partition(" (")[0])) not in seen:
                seen.add(place)
                if len(seen) % _THINNING[thorough] == 1 and schema.flaws(shape, mutant.value):
                    yield mutant.value, False


def _answering(revision: str, method: str, result: Json, lawful: bool) -> Case:
    if is_modern(revision) and isinstance(result, dict):
        if isinstance(result.get("resultType"), str):
            result = result | {"resultType": "complete"}
        # A client that cached this would keep the next case off the wire.
        if type(result.get("ttlMs")) is int and result["ttlMs"] > 0:
            result = result | {"ttlMs": 0}
    return case(revision, f"{'' if lawful else 'broken '}results of {method}", call(method), reply(result))


def _telling(revision: str, method: str, params: Json, lawful: bool) -> Case:
    label = f"{'' if lawful else 'broken '}{method}"
    if method == "notifications/progress" and lawful:
        params = put(params, ("progressToken",), TOKEN)
        return case(revision, label, call("tools/call", progress=True), envelope(method, params))
    if method == "notifications/cancelled" and lawful and "requestId" in params:
        # Any other might be the id of the client's own request.
        params = put(params, ("requestId",), "nobody's")
    return case(revision, label, call("tools/call"), envelope(method, params))
