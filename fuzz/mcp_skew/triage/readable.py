"""Cases and traces as lines for people to read."""

from hypothesis_mcp.case import Case, HangUp, Http, Pause, Step
from hypothesis_mcp.jsontext import get
from mcp_skew.model import trace as model
from mcp_skew.model.finding import Failure, Line
from mcp_skew.model.variant import Role
from mcp_skew.model.web import Purpose, WebExchange
from mcp_skew.oracle.registry import show

_SHOWN_LINES = 24


def describe_http(http: Http) -> str:
    headers = (f"no {name}" if value is None else f"{name}: {value[:100]}" for name, value in http.headers)
    request = f"{http.method} {'of' if http.method == 'GET' else 'to'} {http.to}" if http.to else http.method
    return " with ".join(filter(None, (request, ", ".join(headers))))


def _describe(step: Step, case: Case) -> str:
    if isinstance(step, Pause):
        return f"(a pause of {step.ms} ms)"
    if isinstance(step, HangUp):
        closed = "(input is closed)" if case.role == "server" else "(the server exits)"
        return closed if case.transport == "stdio" else "(the connection is dropped)"
    remarks = [describe_http(step.http)] if step.http else []
    remarks += [f"in the session {step.session}"] * bool(step.session)
    remarks += ["not waiting"] * (not step.wait) + ["no newline"] * (not step.newline)
    remarks += [f"{place} from {source}" for place, source in step.take]
    remarks += [f"{place} edited by {show(edit.to_json())}" for place, edit in step.edit]
    remarks += [f"answering {show(answer)}" for answer in step.answers]
    body = show(step.data) or ("" if step.http else "(nothing)")
    return "  ".join(filter(None, (body, f"({'; '.join(remarks)})" if remarks else "")))


def steps_of(case: Case) -> list[str]:
    lines = [_describe(step, case) for step in case.steps[:_SHOWN_LINES]]
    if len(case.steps) > _SHOWN_LINES:
        lines.append(f"and {len(case.steps) - _SHOWN_LINES} more steps")
    if case.capabilities != b"{}":
        lines.insert(0, f"(a handshake that declares {show(case.capabilities)})")
    return lines if case.handshake else ["(no handshake)", *lines]


def _of_web(exchange: WebExchange) -> str:
    """A request to the mock and its status, with what there is to know of it for authorization."""
    request, response = exchange.request, exchange.response
    if exchange.purpose is Purpose.MCP:
        said = [get(request.json, "method"), f"({request.header('authorization') or 'no token'})"[:60]]
    else:
        said = [show(request.body)]
    answer = response.header("www-authenticate") or response.header("location") or ""
    parts = (
        request.method,
        show(request.url.encode()),
        *(one for one in said if isinstance(one, str) and one),
    )
    return f"{' '.join(parts)} -> HTTP {response.status} {answer}".rstrip()


def _with_client(event: model.Event) -> list[Line]:
    match event:
        case model.Message():
            return [("sent" if event.sender is Role.SERVER else "got", show(event.data))]
        case model.ClientCalled() if "event" in event.call:
            return [("then", f"the client meets {event.call['event']}")]
        case model.ClientCalled():
            return [("then", f"the caller asks for {show(event.call)}")]
        case model.ClientReported():
            return [("then", f"the caller sees {show(event.report)}")]
        case WebExchange():
            return [("got", _of_web(event))]
        case model.HttpRequest() if event.method != "POST":
            return [("got", event.method)]
        case model.HttpResponse() if event.status >= 400:
            return [("sent", f"HTTP {event.status}")]
        case model.HungUp():
            return [("then", "the server hung up")]
        case model.Ended():
            return [("then", str(event))]
    return []


def _with_server(event: model.Event) -> list[Line]:
    match event:
        case model.Message():
            return [("sent" if event.sender is Role.CLIENT else "got", show(event.data))]
        case model.HttpRequest() if event.session:
            return [
                (
                    "sent",
                    f"{describe_http(event.override or Http(event.method))} in the session {event.session}",
                )
            ]
        case model.HttpRequest() if event.override or event.method != "POST":
            return [("sent", describe_http(event.override or Http(event.method)))]
        case model.HttpResponse():
            return [("got", f"HTTP {event.status} {dict(event.headers).get('content-type', '')}".rstrip())]
        case model.PostFailed():
            return [
                ("got", f"HTTP {event.status} for the POST" if event.status else "no response to the POST")
            ]
        case model.EndpointNamed():
            return [("got", f"the endpoint {show(event.uri)}")]
        case model.Resent():
            return [("then", f"a request was turned away ({event.reason}), and is sent again below")]
        case model.HungUp():
            return [("then", "the client hung up")]
        case model.Ended():
            return [("then", str(event))]
    return []


def exchange_of(trace: model.Trace, failure: Failure | None = None) -> tuple[Line, ...]:
    """A long one loses its middle, except for the line that the failure quotes."""
    lines_of = _with_client if trace.setup.role == "client" else _with_server
    lines = [line for event in trace.events for line in lines_of(event)]
    if len(lines) > _SHOWN_LINES:
        half = _SHOWN_LINES // 2
        middle = lines[half:-half]
        quoted = (at for at, (_, text) in enumerate(middle) if failure and text and text in failure.observed)
        if (at := next(quoted, None)) is None:
            lines[half:-half] = _left_out(len(middle))
        else:
            lines[half:-half] = [*_left_out(at), middle[at], *_left_out(len(middle) - at - 1)]
    return tuple(lines)


def _left_out(count: int) -> list[Line]:
    return [("then", f"{count} more lines")] if count else []
