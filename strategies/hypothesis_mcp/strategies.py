"""Hypothesis strategies for requests, results and whole cases."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from typing import Any

from hypothesis import assume
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from hypothesis_mcp import boundaries, damage
from hypothesis_mcp.case import Case
from hypothesis_mcp.catalog import Catalog, expand, own_defs
from hypothesis_mcp.conversations import conversations
from hypothesis_mcp.generate import ANY_JSON, TEXT, Compiler
from hypothesis_mcp.jsontext import Json, encode, pointer, put, walk
from hypothesis_mcp.messages import envelope, harmless, single, stamped
from hypothesis_mcp.methods import LISTS, METHODS, Sender, is_notification
from hypothesis_mcp.revisions import VERSION_KEY, is_modern
from hypothesis_mcp.scenes import Scenes
from hypothesis_mcp.spec import VENDORED, RevisionSchema, Spec, SpecError
from hypothesis_mcp.systematic import FREE_PLACE, home_revision
from hypothesis_mcp.values import Mutant, Schema

_MUTANTS_PER_DRAW = 3
_IDS = st.sampled_from(boundaries.LEGAL_IDS) | st.integers(-(2**63), 2**63) | st.text(max_size=8)


@dataclass(frozen=True)
class Request:
    """A request or notification. It unpacks as (method, revision, params)."""

    method: str
    revision: str
    params: Json
    broken: str | None = None
    """What makes it invalid, such as `missing member at /name`; None when it is valid."""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.method, self.revision, self.params))

    def message(self, id: str | int = 1) -> Json:
        """The JSON-RPC message. A notification has no id."""
        return envelope(self.method, self.params, id)

    def case(self) -> Case:
        return single(self.revision, self.message(), self.broken or "")


@dataclass(frozen=True)
class Result:
    """The result of a request. It unpacks as (method, revision, result)."""

    method: str
    revision: str
    result: Json
    broken: str | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter((self.method, self.revision, self.result))


def requests(
    method: str | None = None,
    revision: str | None = None,
    *,
    valid: bool = True,
    sender: Sender = "client",
    catalog: Catalog | None = None,
    spec: Spec | None = None,
) -> st.SearchStrategy[Request]:
    """Requests and notifications that `sender` may send, whose params fit the schema or break it."""

    def one(name: str, schema: RevisionSchema) -> st.SearchStrategy[Request]:
        lawful = _params(name, schema, catalog or Catalog())
        if sender == "client":
            lawful = lawful.map(lambda params: stamped(schema.revision, name, params))
        drawn = _labelled(lawful, schema, schema.params(name), valid)
        return drawn.map(lambda pair: Request(name, schema.revision, *pair))

    return st.one_of([one(*pair) for pair in _pairs(method, revision, sender, spec or VENDORED)])


def results(
    method: str | None = None,
    revision: str | None = None,
    *,
    valid: bool = True,
    sender: Sender = "client",
    spec: Spec | None = None,
) -> st.SearchStrategy[Result]:
    """Final results of the requests that `sender` may send, fitting the schema or breaking it."""

    def one(name: str, schema: RevisionSchema) -> st.SearchStrategy[Result]:
        lawful = compiler(schema).strategy(schema.result(name))
        if is_modern(schema.revision) and sender == "client":
            lawful = lawful.map(lambda result: result | {"resultType": "complete"})
        drawn = _labelled(lawful, schema, schema.result(name), valid)
        return drawn.map(lambda pair: Result(name, schema.revision, *pair))

    if method is not None and is_notification(method):
        raise InvalidArgument(f"{method} is a notification, so it has no result")
    pairs = _pairs(method, revision, sender, spec or VENDORED)
    return st.one_of([one(name, schema) for name, schema in pairs if not is_notification(name)])


def cases(
    revision: str | None = None, *, catalog: Catalog | None = None, spec: Spec | None = None
) -> st.SearchStrategy[Case]:
    """Anything to say to a server: lawful or broken, on any method, whether the revision has it or not."""
    spec = spec or VENDORED
    revisions = [schema.revision for schema in _schemas(revision, spec)]
    return st.one_of([families(r, catalog or Catalog(), spec) for r in revisions]).flatmap(st.sampled_from)


def families(revision: str, catalog: Catalog, spec: Spec) -> st.SearchStrategy[list[Case]]:
    """One valid draw with several broken cases derived from it, as drawing is the costly part."""
    schema = spec[revision]
    # `initialize` costs a process each time, and handlers are where the code is.
    own = [name for name in schema.senders if schema.has(name, "client")]
    weighted = [
        *[name for name in own if name != "initialize"] * 3,
        *["tools/call"] * 16,
        *["prompts/get", "resources/read"] * 5,
        *METHODS,
    ]
    homes = {name: spec[home] for name in weighted if (home := home_revision(name, revision, spec))}
    lawful = {name: _params(name, home, catalog) for name, home in homes.items()}

    @st.composite
    def family(draw: st.DrawFn) -> list[Case]:
        method = draw(st.sampled_from([name for name in weighted if name in homes]))
        params = draw(lawful[method])
        if homes[method] is not schema:
            params.pop("_meta", None)
        params = stamped(revision, method, params)
        message = envelope(method, params, draw(_IDS) if draw(st.integers(0, 7)) == 7 else 1)
        if not schema.has(method, "client"):
            return [single(revision, message, "not a client's method on this revision")]
        drawn = [single(revision, message)]
        # An unusual id cannot be renumbered, so each further use of it would cost a new connection.
        message = message | {"id": 1} if "id" in message else message
        for _ in range(_MUTANTS_PER_DRAW):
            if mutant := _mutant(draw, schema, schema.params(method), params):
                drawn.append(single(revision, message | {"params": mutant.value}, mutant.label))
        return [*drawn, single(revision, *_damaged(draw, revision, message))]

    talk = conversations(Scenes(schema, catalog), compiler(schema)).map(lambda case: [case])
    return st.integers(0, 4).flatmap(lambda number: talk if number == 4 else family())


def _damaged(draw: st.DrawFn, revision: str, message: Json) -> tuple[Json, str]:
    places = [path for path, _ in walk(message) if path]
    match draw(st.integers(0, 7)):
        case 0:
            return message | {"method": draw(TEXT)}, "unknown method"
        case 1:
            return draw(st.sampled_from(list(damage.broken_envelopes(message))))
        case 2:
            literal = draw(st.sampled_from(boundaries.MALFORMED_LITERALS + boundaries.DOUBTFUL_LITERALS))
            return damage.with_literal(message, draw(st.sampled_from(places)), literal), "a doubtful literal"
        case 3:
            data = encode(message)
            start = draw(st.integers(0, len(data) - 1))
            patch = draw(st.binary(max_size=2)).replace(b"\n", b"")
            return data[:start] + patch + data[start + draw(st.integers(1, 3)) :], "edited bytes"
        case 4 if message["method"] != "initialize":
            return [message, harmless(revision, 2)], "a batch"
        case 5 if is_modern(revision):
            version = draw(st.sampled_from(boundaries.VERSIONS) | TEXT)
            return put(message, ("params", "_meta", VERSION_KEY), version), "unknown version"
    place = draw(st.sampled_from([path for path in places if len(path) > 1] or [FREE_PLACE]))
    return put(message, place, draw(ANY_JSON)), f"any value at {pointer(place)}"


@cache
def compiler(schema: RevisionSchema) -> Compiler:
    return Compiler(schema.defs)


def _schemas(revision: str | None, spec: Spec) -> list[RevisionSchema]:
    try:
        return [spec[name] for name in (spec.revisions if revision is None else (revision,))]
    except SpecError as error:
        raise InvalidArgument(str(error)) from None


def _pairs(
    method: str | None, revision: str | None, sender: Sender, spec: Spec
) -> list[tuple[str, RevisionSchema]]:
    pairs = [
        (name, schema)
        for schema in _schemas(revision, spec)
        for name in schema.senders
        if method in (None, name) and schema.has(name, sender)
    ]
    if not pairs:
        raise InvalidArgument(
            f"sender {sender!r} has no {method or 'method'} on {revision or 'any revision'}"
        )
    return pairs


def _params(method: str, schema: RevisionSchema, catalog: Catalog) -> st.SearchStrategy[Json]:
    free = compiler(schema).strategy(schema.params(method))
    aims = _aims(method, catalog)
    if not aims:
        return free
    return st.builds(lambda params, aim: params | aim, free, st.one_of(aims))


def _aims(method: str, catalog: Catalog) -> list[st.SearchStrategy[Json]]:
    """Strategies for the members that point a request at something the server lists."""
    aims: list[st.SearchStrategy[Json]] = []
    for name in catalog.handlers(method):
        arguments = catalog.arguments(method, name)
        anything = Compiler(own_defs(arguments)).strategy(arguments)
        # A schema may allow no object at all, and its handler is still worth a call.
        drawn = anything.map(lambda value: value if isinstance(value, dict) else {})
        aims.append(st.fixed_dictionaries({"name": st.just(name), "arguments": drawn}))
    if method in ("resources/read", "resources/subscribe", "resources/unsubscribe"):
        uris = [st.just(uri) for uri in catalog.uris]
        uris += [st.builds(expand, st.just(template), TEXT) for template in catalog.templates]
        aims += [st.fixed_dictionaries({"uri": uri}) for uri in uris]
    elif method == "completion/complete":
        place = st.just(("argument", "value"))
        aims += [st.builds(put, st.just(asked), place, TEXT) for asked in catalog.completions()]
    elif method in LISTS:
        aims += [st.just({"cursor": cursor}) for owner, cursor in catalog.cursors if owner == method]
    return aims


def _labelled(
    lawful: st.SearchStrategy[Json], schema: RevisionSchema, shape: Schema, valid: bool
) -> st.SearchStrategy[tuple[Json, str | None]]:
    @st.composite
    def broken(draw: st.DrawFn) -> tuple[Json, str | None]:
        mutant = _mutant(draw, schema, shape, draw(lawful))
        assume(mutant)
        assert mutant
        return mutant.value, mutant.label

    # A copy, because parts of a value are shared with later draws and a test may edit what it gets.
    return (lawful.map(lambda value: (value, None)) if valid else broken()).map(deepcopy)


def _mutant(draw: st.DrawFn, schema: RevisionSchema, shape: Schema, value: Json) -> Mutant | None:
    """One edit that the validator confirms is invalid, where the place drawn has any."""
    path, here, current = draw(st.sampled_from(list(schema.shapes.positions(shape, value))))
    if not (breaks := list(schema.shapes.breaks(here, current))):
        return None
    where, new, kind = draw(st.sampled_from(breaks))
    mutant = Mutant(put(value, path + where, new), pointer(path + where), kind)
    return mutant if schema.flaws(shape, mutant.value) else None
