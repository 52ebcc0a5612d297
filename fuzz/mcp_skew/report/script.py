"""Write a case as a short script that needs only Python's standard library.

The script prints what it sends and receives, and judges nothing. It is short because its template
leaves out each part that the case does not use; the steps then take a line each.
"""

import ast
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined

from hypothesis_mcp.case import Case, HangUp, Http, Pause, Send, Step, edits, headers, messages
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, parse, path_of, put
from hypothesis_mcp.spec.methods import METHODS, QUESTIONS, declares
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model.report import Origin

_OWN_ID = 2_000_000_000
# By the name that the templates use each under.
_MODULES = {"http": "http.client", "urllib": "urllib.parse"} | {
    name: name
    for name in (
        "atexit",
        "base64",
        "contextlib",
        "functools",
        "json",
        "os",
        "re",
        "socket",
        "subprocess",
        "sys",
        "threading",
        "time",
    )
}
# What a header's value may stand for, and where the script keeps that.
_HELD = {
    "$SESSION": f'(usual["{headers.SESSION}"] or "")',
    "$LAST_EVENT": "event_ids[-1]",
    "$EVENT_": '"".join(event_ids[{0}:][:1])',
    # Not a part of the format of cases: `_with_handshakes` puts it in place of a session's name.
    "$OPENED_": "opened[{0}]",
}
_MARK = re.compile(r"(\$SESSION|\$LAST_EVENT|\$EVENT_[0-9]+|\$OPENED_[0-9]+)")
# http.client adds these to a request that lacks them.
_FRAMING = ("Host", "Content-Length")
_DROP = "for thread in [one for one in sockets if one.is_alive()][-1:]: sockets[thread].shutdown(socket.SHUT_RDWR)"

_Header = tuple[str, str | None]


@dataclass(frozen=True)
class _Conversation:
    lawful: dict[str, Json]
    """The answers to a server's requests, by method. Empty if the case gives a server no reason to ask."""
    refusal: Json
    scripted: bool
    takes: bool
    edit_functions: list[str]
    """The source of each function that alters a taken value."""
    quotes_id: bool
    """An answer gives back the id of the server's request as a string."""


@dataclass(frozen=True)
class _HttpParts:
    remote: bool
    usual: str
    secret: str
    """Both are source text for a dictionary of headers. The second is empty if there are none."""
    has_session: bool
    raw: bool
    """A header is repeated, or one of _FRAMING is removed, which a dictionary cannot say."""
    resumes: bool
    hangs_up: bool
    numbers_events: bool
    has_other_sessions: bool


def header_variable(name: str) -> str:
    """A header's value is taken from a variable, so that the script holds no secret."""
    return re.sub(r"[^A-Z0-9]", "_", name.upper())


def script(case: Case, origin: Origin | None = None) -> str:
    case = _with_handshakes(case)
    http = _http_parts(case, origin) if case.transport == "http" else None
    template = _environment().get_template(f"{case.transport}.txt")
    body = template.render(script=_conversation(case), http=http, steps="\n".join(_steps(case, http)))
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    return f"import {', '.join(sorted(_MODULES[name] for name in used & _MODULES.keys()))}\n\n{body}"


def _with_handshakes(case: Case) -> Case:
    """The case with each named session spelled out: its handshake, and its id in a header of each of its steps."""
    if case.transport != "http" or is_modern(case.revision):
        return case
    steps, numbers = list[Step](), dict[str, int]()
    for step in case.steps:
        if isinstance(step, Send) and step.session:
            is_new, http = step.session not in numbers, step.http or Http()
            mark = f"$OPENED_{numbers.setdefault(step.session, len(numbers) + case.handshake)}"
            if is_new:
                steps.append(Send.json(messages.initialize(case.revision, parse(case.capabilities), _OWN_ID)))
                done = messages.envelope("notifications/initialized")
                steps.append(Send.json(done, http=Http(headers=((headers.SESSION, mark),))))
            own = [(name, value and value.replace("$SESSION", mark)) for name, value in http.headers]
            is_given = any(name.lower() == headers.SESSION.lower() for name, _ in own)
            step = replace(step, http=Http(http.method, (*own, *[(headers.SESSION, mark)] * (not is_given))))
        steps.append(step)
    return replace(case, steps=tuple(steps))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mcp_skew.report"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["ascii"] = ascii
    return environment


def _conversation(case: Case) -> _Conversation:
    declared = [parse(case.capabilities), *(get(s.message, "params", "capabilities") for s in case.sends)]
    lawful = {
        method: messages.plain_answer(method)
        for method in QUESTIONS
        if any(isinstance(one, dict) and declares(one, METHODS[method].capability) for one in declared)
    }
    scripted = any(step.answers for step in case.sends)
    if lawful or scripted:
        lawful["ping"] = {"result": {}}
    used = sorted({edit.name for step in case.sends for _, edit in step.edit})
    sources = [inspect.getsource(edits.FUNCTIONS[name]) for name in used]
    takes, ids = (
        any(step.take for step in case.sends),
        [get(parse(a), "id") for s in case.sends for a in s.answers],
    )
    return _Conversation(lawful, messages.REFUSAL, scripted, takes, sources, messages.OWN_ID_AS_TEXT in ids)


def _http_parts(case: Case, origin: Origin | None) -> _HttpParts:
    given = [step.http.headers for step in case.sends if step.http]
    values = " ".join(value or "" for own in given for _, value in own)
    opens = any(get(step.message, "method") == "initialize" for step in case.sends)
    has_session = not is_modern(case.revision) or opens or "$SESSION" in values
    secrets = [f"{name!a}: os.environ[{header_variable(name)!a}]" for name in origin.needs] if origin else []
    return _HttpParts(
        remote=origin is not None and origin.kind == "url",
        usual=ascii(_usual(case) | ({headers.SESSION: None} if has_session else {})),
        secret=f"{{{', '.join(secrets)}}}" if secrets else "",
        has_session=has_session,
        raw=any(map(_is_raw, given)),
        resumes="$LAST_EVENT" in values or "$EVENT_" in values,
        numbers_events="$EVENT_" in values,
        has_other_sessions="$OPENED_" in values,
        hangs_up=HangUp() in case.steps,
    )


def _is_raw(own: tuple[_Header, ...]) -> bool:
    removed = {name.title() for name, value in own if value is None}
    return len(dict(own)) < len(own) or not removed.isdisjoint(_FRAMING)


def _usual(case: Case) -> dict[str, str | None]:
    return dict(headers.standard_headers(case.revision, ABSENT, Catalog()))


def _steps(case: Case, http: _HttpParts | None) -> Iterator[str]:
    modern = is_modern(case.revision)
    if case.handshake and not (http and modern):
        hello = messages.initialize(case.revision, parse(case.capabilities), _OWN_ID)
        yield _send(Send.json(messages.harmless(case.revision, _OWN_ID) if modern else hello), case, http, 30)
        done = messages.envelope("notifications/initialized")
        yield _send(
            Send.json(messages.commitment(case.revision, _OWN_ID + 2) if modern else done), case, http
        )
    elif not http:
        yield "time.sleep(3)  # Let it start."
    lines = [line for step in case.steps for line in _step(step, case, http)]
    yield from (f"{line}  # The case starts here." for line in lines[:1])
    yield from lines[1:]
    if http or HangUp() not in case.steps:
        # A reply that nothing has waited for may still be on its way, and so may the server's death.
        yield f"time.sleep({1 if http else 0.5})"
        probe = Send.json(messages.harmless(case.revision, _OWN_ID + 1))
        yield f"{_send(probe, case, http)}  # Does it still answer?"


def _step(step: Step, case: Case, http: _HttpParts | None) -> Iterator[str]:
    if isinstance(step, Pause):
        yield f"time.sleep({step.ms / 1000})"
    elif isinstance(step, HangUp):
        yield _DROP if http else "server.stdin.close()"
    else:
        if step.answers:
            yield f"answers += json.loads({b'[' + b','.join(step.answers) + b']'!r})"
        yield _send(step, case, http)


def _send(step: Send, case: Case, http: _HttpParts | None, seconds: int | None = None) -> str:
    words = [_data(step, ending=b"\n" if step.newline and not http else b"")]
    if http:
        request = step.http or Http()
        if headers.CHUNKED in request.headers:
            words = [repr(headers.in_chunks(step.data))]
        if own := [(ascii(name), _value(value)) for name, value in _departures(step, request, case)]:
            pairs = ", ".join(f"({name}, {value})" if http.raw else f"{name}: {value}" for name, value in own)
            words.append(f"[{pairs}]" if http.raw else f"{{{pairs}}}")
        words += [f"method={request.method!a}"] * (request.method != "POST")
    notifies = isinstance(step.message, dict) and "id" not in step.message
    if not step.wait or (not http and (notifies or not step.newline)):
        words.append("wait=0.02" if http else "wait=0")
    elif seconds:
        words.append(f"wait={seconds}")
    return f"send({', '.join(words)})"


def _data(step: Send, ending: bytes) -> str:
    """Source text for a step's bytes, with a call in place of each value that it takes from a reply."""
    if not step.take:
        return repr(step.data + ending)
    said = encode([step.message, step.take])
    mark = next(text for number in count() if (text := f"take{number}-").encode() not in said)
    message = step.message
    for index, (place, _) in enumerate(step.take):
        message = put(message, path_of(place), f"{mark}{index}")
    calls = [_taken(source, dict(step.edit).get(place)) for place, source in step.take]
    pieces = re.split(rf'"{mark}(\d+)"'.encode(), encode(message) + ending)
    return " + ".join(calls[int(piece)] if index % 2 else repr(piece) for index, piece in enumerate(pieces))


def _taken(source: str, edit: edits.Edit | None) -> str:
    """Source text for the JSON of a value from a reply."""
    latest = f"latest({', '.join(map(ascii, path_of(source)))})"
    if edit is None:
        return latest
    return f"json.dumps({edit.name}(json.loads({latest}), {', '.join(map(ascii, edit.arguments))})).encode()"


def _value(value: str | None) -> str:
    """Source text for a header's value."""
    if not value:
        return ascii(value)
    pieces = enumerate(_MARK.split(value))
    return " + ".join(_held(piece) if index % 2 else ascii(piece) for index, piece in pieces if piece)


def _held(mark: str) -> str:
    name = mark.rstrip("0123456789")
    return _HELD[name].format(mark.removeprefix(name))


def _departures(step: Send, http: Http, case: Case) -> list[_Header]:
    """How the request's headers differ from the script's usual ones. None removes one."""
    usual = _usual(case)
    own: dict[str, str | None] = dict.fromkeys(usual)
    own |= headers.standard_headers(case.revision, step.message, Catalog())
    if http.method != "POST" and not step.data:
        own["Content-Type"] = None
    differing = {name: value for name, value in own.items() if value != usual.get(name)}
    if get(step.message, "method") == "initialize" and step in case.steps:
        differing[headers.SESSION] = None
    # The script compares names letter for letter, so it is told of each that another spelling displaces.
    given = dict(http.headers)
    if headers.CHUNKED in http.headers:
        differing["Content-Length"] = None
    displaced = {name.lower() for name in given}
    respelled = [name for name in (*usual, headers.SESSION, *_FRAMING) if name.lower() in displaced]
    kept = [pair for pair in differing.items() if pair[0].lower() not in displaced]
    return [*kept, *((name, None) for name in respelled if name not in given), *http.headers]
