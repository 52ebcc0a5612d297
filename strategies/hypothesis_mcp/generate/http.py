"""What can be said over Streamable HTTP: other cases carried over, a sweep of its own, and odd headers.

No value holds CR or LF, and no step understates its length: one step is always one request. Host is left
alone, as another value could take a request past a proxy to someone else's server.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from hypothesis import strategies as st

from hypothesis_mcp.case import Case, HangUp, Http, Pause, Send, Step, headers
from hypothesis_mcp.case.headers import JSON, LAST_EVENT, METHOD, NAME, PARAM, SESSION, VERSION
from hypothesis_mcp.case.messages import harmless, initialize, request
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.generate.conversations import many_listens
from hypothesis_mcp.generate.header_forms import OWN_SESSION, equivalent_headers
from hypothesis_mcp.generate.header_values import (
    ARGUMENTS,
    NEVER_ISSUED,
    ORIGINS,
    RAW,
    VALUES,
    Header,
    mirror_spellings,
)
from hypothesis_mcp.generate.interruptions import swept_interruptions
from hypothesis_mcp.generate.repetition import repetitive_headers
from hypothesis_mcp.generate.scenes import MOST_SLOW, Scenes
from hypothesis_mcp.jsontext import ABSENT, Json, get, put, same
from hypothesis_mcp.spec.methods import SUBJECTS
from hypothesis_mcp.spec.revisions import VERSION_KEY, is_modern
from hypothesis_mcp.spec.schema import VENDORED, Spec

# Servers limit the size of a request's head, commonly to 8 KiB, and may refuse a longer one unread.
_LONGEST_VALUE = 4096
# Bodies are commonly limited to 4 MiB.
_BEYOND_BODY_LIMITS = 5 * 2**20
# Each holds a connection, and the server may be one that others use.
_MANY_STREAMS = 12
# Long enough for a request to be under way, and then for a slow call to have finished.
_UNDER_WAY, _FINISHED = Pause(30), Pause(200)

_OTHER_VERBS = ("PUT", "PATCH", "OPTIONS", "HEAD", "post", "ABSENT")


def to_http(case: Case) -> Case | None:
    """A case that was made for stdio, as one for HTTP; None if it has no meaning there."""
    if case.transport == "http":
        return case
    # A legacy server may put its own requests on the stream of a GET, and then wait for their answers.
    listens = case.handshake and case.capabilities != b"{}" and not is_modern(case.revision)
    steps: list[Step] = [_bare("GET")] if listens else []
    running: list[Send] = []
    for step in case.steps:
        if isinstance(step, HangUp) or (isinstance(step, Send) and not _fits(step, case.revision)):
            return None
        if isinstance(step, Send) and is_modern(case.revision):
            cancelled = [one for one in running if _cancels(step.message, one.message)]
            if cancelled:
                # Only the latest connection can be dropped.
                if cancelled[-1] is not running.pop():
                    return None
                steps.append(HangUp())
                continue
            if _lacks_name(step.message):
                # Its header is then missing too, and the server may complain of either.
                step = replace(step, http=Http(headers=((NAME, None),)))
            if _stays_open(step):
                running.append(step)
        steps.append(step)
    return replace(case, steps=tuple(steps), transport="http")


def is_sendable(case: Case) -> bool:
    """Whether a correct client has headers for each message, so that a refusal is not about those."""
    nameless = is_modern(case.revision) and any(_lacks_name(s.message) for s in case.sends if not s.http)
    return not nameless and all(_fits(step, case.revision) for step in case.sends)


def _fits(step: Send, revision: str) -> bool:
    """Whether a step is one whole line, for which a correct client has headers to send."""
    if not step.newline or (step.message is ABSENT and b"\n" in step.data.strip()):
        return False
    sent = headers.standard_headers(revision, step.message, Catalog())
    plain = all(value and not headers.is_wrapped(value) for name, value in sent if name in (METHOD, VERSION))
    return plain and all(len(value) <= _LONGEST_VALUE for _, value in sent)


def _lacks_name(message: Json) -> bool:
    member = SUBJECTS.get(str(get(message, "method")))
    return member is not None and not isinstance(get(message, "params", member), str)


def _stays_open(step: Send) -> bool:
    listens = get(step.message, "method") == "subscriptions/listen"
    return get(step.message, "id") is not ABSENT and (listens or not step.wait)


def _cancels(message: Json, asked: Json) -> bool:
    named = get(message, "params", "requestId")
    return get(message, "method") == "notifications/cancelled" and same(named, get(asked, "id"))


def sweep_http(revision: str, catalog: Catalog, spec: Spec = VENDORED) -> Iterator[Case]:
    """Each verb, header and use of streams, in a fixed order. Nothing before 2025-03-26."""
    sweep = _Sweep(revision, catalog)
    own = (sweep.mirrors, sweep.errors) if is_modern(revision) else (sweep.sessions, sweep.resumption)
    parts = (sweep.verbs, sweep.odd_headers, sweep.bodies, *own, sweep.streams)
    scenes = Scenes(spec[revision], catalog)
    groups = [*(part() for part in parts), equivalent_headers(scenes), repetitive_headers(scenes)]
    groups += [swept_interruptions(scenes, "http"), _many_streams(scenes)]
    yield from dict.fromkeys(chain.from_iterable(groups))


def _many_streams(s: Scenes) -> Iterator[Case]:
    streams = many_listens(s, _MANY_STREAMS) if s.modern else [_bare("GET")] * _MANY_STREAMS
    change = (s.call(params, 98) for params in s.catalog.announcing[:1])
    yield Case(s.revision, (*streams, *change, s.harmless(99)), label="many streams", transport="http")


def _post(message: Json, *changed: Header, wait: bool = True) -> Send:
    return Send.json(message, wait=wait, http=Http(headers=changed) if changed else None)


def _bare(verb: str, *changed: Header) -> Send:
    return Send(b"", http=Http(verb, changed))


class _Sweep:
    def __init__(self, revision: str, catalog: Catalog) -> None:
        self.revision = revision
        self.catalog = catalog
        self.plain = harmless(revision)

    def case(self, label: str, *steps: Step, handshake: bool = True) -> Case:
        return Case(self.revision, steps, handshake, label, transport="http")

    def call(self, params: Json, id: Json = 1) -> Json:
        """A tool call that asks for progress, so that its stream has more on it than the response."""
        return request(self.revision, "tools/call", put(params, ("_meta", "progressToken"), f"t{id!r}"), id)

    def least(self, method: str, name: str) -> Json:
        return request(self.revision, method, self.catalog.least_params(method, name))

    def verbs(self) -> Iterator[Case]:
        yield self.case("", _post(self.plain))
        yield self.case("", _post(request(self.revision, "notifications/cancelled", {"requestId": 987654})))
        for name in self.catalog.handlers("prompts/get")[:1]:
            yield self.case("", _post(self.least("prompts/get", name)))
        yield self.case("an empty body", Send(b""))
        yield self.case("GET", _bare("GET"), _post(self.plain))
        yield self.case("GET", _bare("GET", ("Accept", JSON)))
        yield self.case("DELETE", _bare("DELETE"))
        for verb in ("GET", "DELETE"):
            yield self.case("a foreign origin", _bare(verb, ("Origin", ORIGINS[0])))
        for verb in _OTHER_VERBS:
            yield self.case("another verb", _bare(verb))
        yield self.case("another verb", Send.json(self.plain, http=Http("PUT")))

    def odd_headers(self) -> Iterator[Case]:
        for name, values in VALUES.items():
            for value in (*values, *RAW):
                yield self.case(f"an odd {name}", _post(self.plain, (name, value)))
            twice = [(name, value) for value in values if value][:2]
            yield self.case(f"{name} twice", _post(self.plain, *twice))
        for name in ("X-\xe9", "X Y"):
            yield self.case("a header's name that is no token", _post(self.plain, (name, "a")))
        if not is_modern(self.revision):
            opening = initialize(self.revision)
            yield self.case("", _post(opening), handshake=False)
            for header in (("Origin", ORIGINS[0]), (SESSION, NEVER_ISSUED), (VERSION, "latest")):
                yield self.case(f"an odd {header[0]}", _post(opening, header), handshake=False)

    def bodies(self) -> Iterator[Case]:
        second = _post(harmless(self.revision, 2))
        cut = _post(self.plain, ("Content-Length", str(len(second.data) + 10)), wait=False)
        yield self.case("a body that is cut short", cut, _UNDER_WAY, HangUp(), second)
        large = put(self.plain, ("params", "_meta", "extra"), "a" * _BEYOND_BODY_LIMITS)
        yield self.case("a body too large", _post(large), second)

    def sessions(self) -> Iterator[Case]:
        misnamed = _post(self.plain, (SESSION, None), ("X-Session-ID", "$SESSION"))
        yield self.case("a session id under another name", misnamed, _post(harmless(self.revision, 2)))
        yield self.case("", _post(self.plain, (SESSION.upper(), "$SESSION")))
        for verb in ("GET", "DELETE"):
            for value in (None, NEVER_ISSUED):
                yield self.case("no session, or an unknown one", _bare(verb, (SESSION, value)))
            for header in (("Origin", ORIGINS[0]), (VERSION, "latest")):
                yield self.case("a session after a refusal", _bare(verb, header), _post(self.plain))
        for after in (_post(self.plain, OWN_SESSION), *(_bare(v, OWN_SESSION) for v in ("GET", "DELETE"))):
            yield self.case("an ended session", _bare("DELETE"), after)

    def resumption(self) -> Iterator[Case]:
        resume = _bare("GET", (LAST_EVENT, "$LAST_EVENT"))
        second = _post(harmless(self.revision, 2))
        yield self.case("resuming a finished stream", _post(self.plain), second, resume, _UNDER_WAY)
        yield self.case("resuming an unknown stream", _bare("GET", (LAST_EVENT, "absent")))
        for params in self.catalog.slow[:MOST_SLOW]:
            begun = (_post(self.call(params, 3), wait=False), _UNDER_WAY, HangUp())
            yield self.case("resuming a dropped stream", second, *begun, resume, _FINISHED)
            beside = (*begun[:2], second, HangUp(), _FINISHED)
            yield self.case("resuming beside a dropped stream", *beside, resume, _UNDER_WAY)

    def mirrors(self) -> Iterator[Case]:
        """The headers that repeat parts of a modern request's body."""
        yield from self._respelled(self.plain, METHOD, VERSION)
        for method in ("tools/call", "prompts/get"):
            for name in self.catalog.handlers(method)[:1]:
                yield from self._respelled(self.least(method, name), NAME)
        for uri in list(self.catalog.uris)[:1]:
            yield from self._respelled(request(self.revision, "resources/read", {"uri": uri}), NAME)
        notice = request(self.revision, "notifications/cancelled", {"requestId": 987654})
        for value in (None, "other"):
            yield self.case(f"an odd {METHOD}", _post(notice, (METHOD, value)))
        listen = request(self.revision, "subscriptions/listen", {"notifications": {}})
        yield self.case("a stream that is not accepted", _post(listen, ("Accept", JSON)))
        for header in ((NAME, "a"), (f"{PARAM}Absent", "a")):
            yield self.case("a header that mirrors nothing", _post(self.plain, header))
        for name, tool in self.catalog.tool_named.items():
            schema = tool.get("inputSchema")
            for header_name, path in headers.mirrored(schema):
                kind = get(schema, *(part for key in path for part in ("properties", key)), "type")
                for index, value in enumerate((*ARGUMENTS.get(str(kind), ("a",)), None, ABSENT)):
                    message = put(self.least("tools/call", name), ("params", "arguments", *path), value)
                    yield self.case("", _post(message))
                    if index < 2:
                        yield from self._respelled(message, header_name)

    def _respelled(self, message: Json, *names: str) -> Iterator[Case]:
        for name, value in headers.standard_headers(self.revision, message, self.catalog):
            if name in names:
                for spelling in mirror_spellings(name, value):
                    yield self.case(f"an odd {name}", _post(message, *spelling))

    def errors(self) -> Iterator[Case]:
        """The errors that have a status of their own."""
        yield self.case("unknown method", _post(request(self.revision, "absent/absent")))
        unsupported = put(self.plain, ("params", "_meta", VERSION_KEY), "9999-12-31")
        yield self.case("an unsupported version", _post(unsupported))
        bare = put(self.plain, ("params", "_meta"), {VERSION_KEY: self.revision})
        yield self.case("no client capabilities", _post(bare))
        for params, _ in self.catalog.asking:
            yield self.case("a capability not declared", _post(request(self.revision, "tools/call", params)))

    def streams(self) -> Iterator[Case]:
        listening = () if is_modern(self.revision) else (_bare("GET"),)
        for params in (*self.catalog.slow[:MOST_SLOW], *self.catalog.announcing[:1]):
            yield self.case("several streams", *listening, *listening, _post(self.call(params)), _UNDER_WAY)
        for name in self.catalog.handlers("tools/call"):
            yield self.case("", *listening, _post(self.call(self.catalog.least_params("tools/call", name))))


_NOISE = st.text(st.characters(max_codepoint=255, exclude_characters="\r\n$"), max_size=12)


@st.composite
def _departure(draw: st.DrawFn, revision: str, message: Json) -> tuple[Header, ...]:
    standard = dict(headers.standard_headers(revision, message, Catalog()))
    name = draw(st.sampled_from(list(VALUES | standard)))
    odd = st.sampled_from((*VALUES.get(name, ()), *RAW))
    options: list[st.SearchStrategy[tuple[Header, ...]]] = [st.tuples(st.tuples(st.just(name), odd))]
    if name in standard:
        options.append(st.sampled_from(list(mirror_spellings(name, standard[name]))))
    # Noise in an origin could spell a real host.
    if name != "Origin":
        noisy = st.builds(str.__add__, st.sampled_from(("", standard.get(name, ""))), _NOISE)
        options.append(st.tuples(st.tuples(st.just(name), noisy)))
    return draw(st.one_of(options))


@st.composite
def _mutated(draw: st.DrawFn, case: Case, index: int, step: Send) -> Case:
    departures = draw(st.lists(_departure(case.revision, step.message), min_size=1, max_size=2))
    usual = step.http or Http()
    http = replace(usual, headers=usual.headers + tuple(header for one in departures for header in one))
    return replace(case.with_step(index, replace(step, http=http)), label="odd headers", transport="http")


def header_mutations(case: Case) -> st.SearchStrategy[Case]:
    """The case with one or two headers of one request changed; as it is, if it makes no request."""
    sends = [_mutated(case, index, step) for index, step in enumerate(case.steps) if isinstance(step, Send)]
    return st.one_of(sends) if sends else st.just(case)
