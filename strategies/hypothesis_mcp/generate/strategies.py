"""Hypothesis strategies for requests, results and whole cases."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any, TypeVar

from hypothesis import assume
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from hypothesis_mcp.case import Case
from hypothesis_mcp.case.invented import never_issued
from hypothesis_mcp.case.messages import envelope, harmless, single, stamped
from hypothesis_mcp.catalog import Catalog, own_defs
from hypothesis_mcp.generate import boundaries, damage, templates
from hypothesis_mcp.generate.compiler import ANY_JSON, TEXT, Compiler
from hypothesis_mcp.generate.completions import completions, real_values
from hypothesis_mcp.generate.conversations import conversations
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.generate.sweep import FREE_PLACE, home_revision
from hypothesis_mcp.jsontext import ABSENT, Json, encode, pointer, put, walk
from hypothesis_mcp.printing import Pasteable
from hypothesis_mcp.spec.methods import LISTS, METHODS, Sender, is_notification
from hypothesis_mcp.spec.revisions import VERSION_KEY, is_modern
from hypothesis_mcp.spec.schema import VENDORED, RevisionSchema, Spec, SpecError
from hypothesis_mcp.spec.shapes import Mutant, Schema

T = TypeVar("T")

# What one draw yields besides itself: lawful neighbours, broken constraints, and damage to the whole.
_NEIGHBOURS, _MUTANTS, _DAMAGED = 5, 6, 3
_EDITS = ("none", *["neighbour"] * _NEIGHBOURS, *["mutant"] * _MUTANTS, *["damage"] * _DAMAGED)
_NOT_A_METHOD = "not a client's method on this revision"
# The member that names something which the server gave out.
_ISSUED = {"tools/call": "name", "prompts/get": "name"} | dict.fromkeys((*LISTS, "tasks/list"), "cursor")
_IDS = st.sampled_from(boundaries.LEGAL_IDS) | st.integers(-(2**63), 2**63) | st.text(max_size=8)


@dataclass(frozen=True)
class Request(Pasteable):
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
class Result(Pasteable):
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
    return st.one_of([_cases(r, catalog or Catalog(), spec) for r in revisions])


class _Messages:
    """Draws a lawful message of any method. Where the revision lacks the method, it is lawful on one that has it."""

    def __init__(self, revision: str, catalog: Catalog, spec: Spec) -> None:
        self._schema = schema = spec[revision]
        # `initialize` costs a process each time, and handlers are where the code is.
        own = [name for name in schema.senders if schema.has(name, "client") and name != "initialize"]
        weighted = own * 3 + ["tools/call"] * 16 + ["prompts/get", "resources/read"] * 5 + list(METHODS)
        self._homes = {name: spec[home] for name in weighted if (home := home_revision(name, revision, spec))}
        self._params = {name: _params(name, home, catalog) for name, home in self._homes.items()}
        self._methods = st.sampled_from([name for name in weighted if name in self._homes])

    def draw(self, draw: st.DrawFn) -> Json:
        method = draw(self._methods)
        params = draw(self._params[method])
        if self._homes[method] is not self._schema:
            params.pop("_meta", None)
        params = stamped(self._schema.revision, method, params)
        return envelope(method, params, draw(_IDS) if draw(st.integers(0, 7)) == 7 else 1)


def _or_conversation(
    lone: st.SearchStrategy[T], schema: RevisionSchema, catalog: Catalog, wrap: Callable[[Case], T]
) -> st.SearchStrategy[T]:
    talk = conversations(Scenes(schema, catalog), compiler(schema)).map(wrap)
    return st.integers(0, 4).flatmap(lambda number: talk if number == 4 else lone)


def _cases(revision: str, catalog: Catalog, spec: Spec) -> st.SearchStrategy[Case]:
    """Hypothesis makes every choice, so a failing case shrinks: to a lawful message, or else to the least edit."""
    schema, messages = spec[revision], _Messages(revision, catalog, spec)

    @st.composite
    def lone(draw: st.DrawFn) -> Case:
        edit, message = draw(st.sampled_from(_EDITS)), messages.draw(draw)
        if not schema.has(message["method"], "client"):
            return single(revision, message, _NOT_A_METHOD)
        shape, params = schema.params(message["method"]), message["params"]
        random = draw(st.randoms(use_true_random=False))
        if edit == "neighbour" and not schema.flaws(shape, near := _neighbour(random, params)):
            return single(revision, message | {"params": near})
        if edit == "mutant" and (mutant := _mutant(random.choice, schema, shape, params)):
            return single(revision, message | {"params": mutant.value}, mutant.label)
        if edit == "damage":
            return single(revision, *_damaged(random, revision, message, draw(TEXT), draw(ANY_JSON)))
        return single(revision, message)

    return _or_conversation(lone(), schema, catalog, lambda case: case)


def families(revision: str, catalog: Catalog, spec: Spec) -> st.SearchStrategy[list[Case]]:
    """For a search, which has a reducer of its own: one draw with a dozen cases that are derived from it.

    Drawing costs ten times what deriving does.
    """
    schema, messages = spec[revision], _Messages(revision, catalog, spec)

    @st.composite
    def family(draw: st.DrawFn) -> list[Case]:
        message = messages.draw(draw)
        method, params = message["method"], message["params"]
        if not schema.has(method, "client"):
            return [single(revision, message, _NOT_A_METHOD)]
        random = Random(b"%d%b" % (draw(st.integers(0, 2**32)), encode(message)))
        drawn = [single(revision, message)]
        # An unusual id cannot be renumbered, so each further use of it would cost a new connection.
        message = message | {"id": 1} if "id" in message else message
        shape, text, value = schema.params(method), draw(TEXT), draw(ANY_JSON)
        # Each `initialize` that is let through costs a process.
        for _ in range(_NEIGHBOURS * (method != "initialize")):
            if not schema.flaws(shape, near := _neighbour(random, params)):
                drawn.append(single(revision, message | {"params": near}))
        for _ in range(_MUTANTS if method != "initialize" else 2):
            if mutant := _mutant(random.choice, schema, shape, params):
                drawn.append(single(revision, message | {"params": mutant.value}, mutant.label))
        for _ in range(_DAMAGED):
            drawn.append(single(revision, *_damaged(random, revision, message, text, value)))
        return list(dict.fromkeys(drawn))

    return _or_conversation(family(), schema, catalog, lambda case: [case])


def _neighbour(random: Random, params: Json) -> Json:
    """The params less a member, or with a boundary value in one place. They still name the same handler."""
    fixed = (("name",), ("_meta",), ("_meta", VERSION_KEY))
    places = [(path, value) for path, value in walk(params) if path and path not in fixed]
    if not places:
        return put(params, FREE_PLACE[1:], random.choice(boundaries.STRINGS))
    path, value = random.choice(places)
    edges = boundaries.BY_CLASS.get(type(value))
    return put(params, path, random.choice(edges) if edges and random.random() < 0.8 else ABSENT)


def _damaged(random: Random, revision: str, message: Json, text: str, value: Json) -> tuple[Json, str]:
    places = [path for path, _ in walk(message) if path]
    match random.randrange(9):
        case 0:
            return message | {"method": text}, "unknown method"
        case 1:
            return random.choice(list(damage.broken_envelopes(message)))
        case 2:
            literal = random.choice(boundaries.MALFORMED_LITERALS + boundaries.DOUBTFUL_LITERALS)
            return damage.with_literal(message, random.choice(places), literal), "a doubtful literal"
        case 3:
            data = encode(message)
            start = random.randrange(len(data))
            patch = random.randbytes(random.randint(0, 2)).replace(b"\n", b"")
            return data[:start] + patch + data[start + random.randint(1, 3) :], "edited bytes"
        case 4 if message["method"] != "initialize":
            return [message, harmless(revision, 2)], "a batch"
        case 5 if is_modern(revision):
            version = random.choice((*boundaries.VERSIONS, text))
            return put(message, ("params", "_meta", VERSION_KEY), version), "unknown version"
        case 6 if member := _ISSUED.get(message["method"]):
            return put(message, ("params", member), never_issued(text)), f"a {member} that was never issued"
    place = random.choice([path for path in places if len(path) > 1] or [FREE_PLACE])
    return put(message, place, value), f"any value at {pointer(place)}"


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
    known = ((name, schema) for schema in _schemas(revision, spec) for name in schema.senders)
    if pairs := [(name, one) for name, one in known if method in (None, name) and one.has(name, sender)]:
        return pairs
    raise InvalidArgument(f"sender {sender!r} has no {method or 'method'} on {revision or 'any revision'}")


def _params(method: str, schema: RevisionSchema, catalog: Catalog) -> st.SearchStrategy[Json]:
    free = compiler(schema).strategy(schema.params(method))
    aims = _aims(method, schema.revision, catalog)
    return st.builds(lambda params, aim: params | aim, free, st.one_of(aims)) if aims else free


def _aims(method: str, revision: str, catalog: Catalog) -> list[st.SearchStrategy[Json]]:
    """Strategies for the members that point a request at something the server lists."""
    aims: list[st.SearchStrategy[Json]] = []
    for name in catalog.handlers(method):
        arguments = catalog.arguments(method, name)
        if method == "prompts/get":
            prompt, named = catalog.prompt_named[name], arguments["properties"]
            examples = {key: one | {"examples": real_values(prompt, key)} for key, one in named.items()}
            arguments = arguments | {"properties": examples}
        anything = Compiler(own_defs(arguments)).strategy(arguments)
        # A schema may allow no object at all, and its handler is still worth a call.
        drawn = anything.map(lambda value: value if isinstance(value, dict) else {})
        aims.append(st.fixed_dictionaries({"name": st.just(name), "arguments": drawn}))
    if method in ("resources/read", "resources/subscribe", "resources/unsubscribe"):
        uris = [st.just(uri) for uri in catalog.uris]
        uris += map(templates.uris, catalog.templates)
        aims += [st.fixed_dictionaries({"uri": uri}) for uri in uris]
    elif method == "completion/complete":
        aims += completions(revision, catalog)
    elif method in LISTS:
        aims += [st.just({"cursor": cursor}) for owner, cursor in catalog.cursors if owner == method]
    return aims


def _labelled(
    lawful: st.SearchStrategy[Json], schema: RevisionSchema, shape: Schema, valid: bool
) -> st.SearchStrategy[tuple[Json, str | None]]:
    @st.composite
    def broken(draw: st.DrawFn) -> tuple[Json, str | None]:
        mutant = _mutant(lambda among: draw(st.sampled_from(among)), schema, shape, draw(lawful))
        assume(mutant)
        assert mutant
        return mutant.value, mutant.label

    # A copy, because parts of a value are shared with later draws and a test may edit what it gets.
    return (lawful.map(lambda value: (value, None)) if valid else broken()).map(deepcopy)


def _mutant(
    choose: Callable[[list[Any]], Any], schema: RevisionSchema, shape: Schema, value: Json
) -> Mutant | None:
    """One edit that the validator confirms is invalid, where the place drawn has any."""
    path, here, current = choose(list(schema.shapes.positions(shape, value)))
    if not (breaks := list(schema.shapes.breaks(here, current))):
        return None
    where, new, kind = choose(breaks)
    mutant = Mutant(put(value, path + where, new), pointer(path + where), kind)
    return mutant if schema.flaws(shape, mutant.value) else None
