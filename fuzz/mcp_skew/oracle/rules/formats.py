"""URIs, templates, MIME types, icons and times, which the schemas only call strings."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from hypothesis_mcp.jsontext import Json, Path, encode, get, items, walk
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import LISTS, SUBJECTS
from hypothesis_mcp.spec.revisions import SERVER_INFO_KEY, V2024_11_05, V2025_06_18, V2025_11_25
from mcp_skew.oracle.content import described_objects
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.places import listed_item
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import META, MODERN, since
from mcp_skew.oracle.rules.common import REVISION_KNOWN
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_WARNING, MUST
from mcp_skew.oracle.syntax import MIME_TYPE, TIMESTAMP, TRACE_CONTEXT, has_format, is_url
from mcp_skew.oracle.traits import Topic

_RESOURCE = "server/resources#resource"
_WITH_CONTENT = (*LISTS, *SUBJECTS, "tasks/result")
_SERVER_INFO: dict[str, Path] = {"initialize": ("serverInfo",), "server/discover": ("_meta", SERVER_INFO_KEY)}
_STANDARD_SCHEMES = ("http:", "https:", "file:", "git:")
_DATA_URI = re.compile(r"(?is)data:[^,]*+,.+")
_ICON_SIZE = re.compile(r"(?i)any|[0-9]+x[0-9]+")
_ECHO = Skipped("the text may have been made from an odd argument")


class _Text(NamedTuple):
    """A string in a result."""

    value: str
    path: Path
    exchange: Exchange

    def breach(self, summary: str, expected: str, key: str = "", **more: Any) -> Breach | Skipped:
        x = self.exchange
        if _may_echo(x, self.value):
            return _ECHO
        item, path = listed_item(x.method, x.result, self.path) or (None, self.path)
        return Breach(
            x.method, summary, expected, show(self.value), key, source=x, item=item, path=path, **more
        )


def _may_echo(exchange: Exchange, text: str) -> bool:
    """True if a handler that only passed on what it was given could have made a malformed text."""
    if exchange.method == "tasks/result":
        return False
    if isinstance(uri := exchange.param("uri"), str):
        return not has_format(uri, "uri")
    given = [one for _, one in walk(exchange.param("arguments")) if isinstance(one, str)]
    return text in given or not all(
        (one.isascii() and one.isalnum()) or has_format(one, "uri") for one in given
    )


def _objects(view: ServerView, *methods: str) -> Iterator[tuple[Exchange, Path, Json]]:
    for x in view.results(*methods):
        if place := _SERVER_INFO.get(str(x.method)):
            yield x, place, get(x.result, *place)
        else:
            yield from ((x, path, one) for path, one in described_objects(str(x.method), x.result))


def _texts(view: ServerView, methods: tuple[str, ...], *member: str) -> Iterator[_Text]:
    for x, path, one in _objects(view, *methods):
        if isinstance(value := get(one, *member), str):
            yield _Text(value, (*path, *member), x)


def _each(texts: Iterator[_Text], is_valid: Callable[[str], object], summary: str, expected: str) -> Checks:
    return (PASS if is_valid(text.value) else text.breach(summary, expected) for text in texts)


@rule(
    "uri-valid",
    {V2024_11_05: IMPLIED_WARNING, V2025_06_18: MUST},
    {V2024_11_05: _RESOURCE, V2025_06_18: "server/resources#custom-uri-schemes"},
    needs="a resource's URI in a result",
)
@about("resources/list", *SUBJECTS, "tasks/result", requires=(REVISION_KNOWN,))
def uri_valid(view: ServerView) -> Checks:
    """The URI of a resource that is listed, read, linked or embedded follows RFC 3986.

    The MUST is about custom schemes. With a standard scheme, or if the text is a valid IRI, it is a warning.
    """
    for uri in _texts(view, ("resources/list", *SUBJECTS, "tasks/result"), "uri"):
        summary, expected = (
            "A resource's URI is malformed",
            "a URI with a scheme, and special characters escaped",
        )
        if has_format(uri.value, "uri"):
            yield PASS
        elif uri.value.lower().startswith(_STANDARD_SCHEMES) or has_format(uri.value, "iri"):
            clause = Clause.on(view.revision, _RESOURCE)
            yield uri.breach(summary, expected, strength=IMPLIED_WARNING, clause=clause)
        else:
            yield uri.breach(summary, expected)


@rule("uri-template-valid", IMPLIED_WARNING, "server/resources#resource-templates", needs="a listed template")
@about("resources/templates/list")
def uri_template_valid(view: ServerView) -> Checks:
    """A listed template follows RFC 6570, or a client's library cannot expand it."""
    templates = _texts(view, ("resources/templates/list",), "uriTemplate")
    summary, expected = "A resource template is malformed", "a template in the syntax of RFC 6570"
    return _each(templates, lambda text: has_format(text, "uri-template"), summary, expected)


@rule("mime-type-valid", IMPLIED_WARNING, _RESOURCE, needs="a MIME type in a result")
@about(*_WITH_CONTENT)
def mime_type_valid(view: ServerView) -> Checks:
    """A `mimeType` has the form type/subtype. In a prompt's image or audio, the basis is MUST."""
    summary, expected = "A mimeType is malformed", "a MIME type such as image/png"
    for text in _texts(view, _WITH_CONTENT, "mimeType"):
        kind = get(text.exchange.result, *text.path[:-1], "type")
        if MIME_TYPE.fullmatch(text.value):
            yield PASS
        elif text.exchange.method == "prompts/get" and kind in ("image", "audio"):
            heading = kind if view.revision > V2024_11_05 else "image"
            clause = Clause.on(view.revision, f"server/prompts#{heading}-content")
            yield text.breach(summary, expected, strength=MUST, clause=clause)
        else:
            yield text.breach(summary, expected)


@rule(
    "last-modified-valid",
    IMPLIED_WARNING,
    "server/resources#annotations",
    since(V2025_06_18),
    needs="an annotation with lastModified",
)
@about(*_WITH_CONTENT, requires=(REVISION_KNOWN,))
def last_modified_valid(view: ServerView) -> Checks:
    """`lastModified` is an ISO 8601 timestamp."""
    times = _texts(view, _WITH_CONTENT, "annotations", "lastModified")
    return _each(
        times, TIMESTAMP.fullmatch, "lastModified is not a timestamp", "a time such as 2025-01-12T15:00:58Z"
    )


@rule("icon-valid", IMPLIED_WARNING, "basic/index#icons", since(V2025_11_25), needs="an icon")
@about(*_WITH_CONTENT, *_SERVER_INFO, requires=(REVISION_KNOWN,))
def icon_valid(view: ServerView) -> Checks:
    """An icon's source is an HTTP, HTTPS or data URI, as clients reject any other, and each size is WxH or `any`."""
    for x, path, owner in _objects(view, *_WITH_CONTENT, *_SERVER_INFO):
        for index, icon in enumerate(items(owner, "icons")):
            if isinstance(source := get(icon, "src"), str):
                text = _Text(source, (*path, "icons", index, "src"), x)
                usable = _DATA_URI.fullmatch(source) or (re.match(r"(?i)https?:", source) and is_url(source))
                summary = "An icon has a source that clients reject"
                yield PASS if usable else text.breach(summary, "an https: or data: URI", "src")
            for size in items(icon, "sizes"):
                if isinstance(size, str) and not _ICON_SIZE.fullmatch(size):
                    text = _Text(size, (*path, "icons", index, "sizes"), x)
                    yield text.breach("An icon's size is malformed", '"48x48" or "any"', "sizes")


@rule("trace-context-valid", MUST, META, MODERN, needs="trace context in a _meta", per_item=False)
@about(Topic.RESULT, Topic.SERVER_MESSAGE, requires=(REVISION_KNOWN,))
def trace_context_valid(view: ServerView) -> Checks:
    """`traceparent`, `tracestate` and `baggage` in a message's `_meta` have their W3C formats."""
    found: list[tuple[Exchange | Incoming, Json]] = [(x, x.result) for x in view.results()]
    for source, body in found + [(one, one.param()) for one in view.initiated]:
        meta = get(body, "_meta")
        for key in TRACE_CONTEXT.keys() & meta.keys() if isinstance(meta, dict) else ():
            if isinstance(value := meta[key], str) and TRACE_CONTEXT[key].fullmatch(value):
                yield PASS
            elif any(encode({key: value})[1:-1] in x.data for x in view.exchanges):
                yield Skipped("the server may be echoing an invalid _meta from the client")
            else:
                summary = f"The {key} in a _meta is malformed"
                yield Breach(source.method, summary, "the W3C format", show(value), key, source=source)
