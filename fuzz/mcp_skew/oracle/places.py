"""Say which tool, prompt or resource a failure is in.

Baselines hold places, so a place must not vary with the seed. An input that is unusual in a way that any
request could be names an item only by chance, so a failure on it has no place.
"""

from collections.abc import Iterable

from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import Json, Path, pointer
from hypothesis_mcp.spec.methods import LISTS
from mcp_skew.model.finding import SERVER
from mcp_skew.model.trace import Message
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.http_exchange import HttpExchange
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.traits import InputDefect, Oddity

Source = Exchange | Incoming | HttpExchange | Message
"""The part of a server's trace that shows a failure."""

_ABOUT_THE_ITEM = frozenset([InputDefect.BAD_ARGUMENTS, InputDefect.MISSING_ARGUMENT, Oddity.LONG])
LISTED = {
    "tools/list": ("tool", "name"),
    "prompts/list": ("prompt", "name"),
    "resources/list": ("resource", "uri"),
    "resources/templates/list": ("resource", "uriTemplate"),
}
"""For each list: the kind of its items, and the member that names one."""


def general_pointer(path: Path) -> str:
    """A JSON pointer with `*` for each index. Keys and places are made of it."""
    return pointer(tuple("*" if isinstance(key, int) else key for key in path))


def place_of(item: str, path: Path) -> str:
    place = f"{item}#{general_pointer(path)}" if path and item != SERVER else item
    # A name may hold a lone surrogate, which a baseline could not.
    return place.encode(errors="backslashreplace").decode()


def is_plain(traits: Iterable[str]) -> bool:
    """True if nothing is unusual but what a tool or prompt is given."""
    return _ABOUT_THE_ITEM.issuperset(traits)


def listed_item(method: Json, result: Json, path: Path) -> tuple[str, Path] | None:
    """The item of a list's page that a path leads into, and the rest of the path."""
    if not isinstance(method, str) or method not in LISTED or len(path) < 2 or path[0] != LISTS[method]:
        return None
    (kind, member), item = LISTED[method], result[path[0]][path[1]]
    name = item.get(member) if isinstance(item, dict) else None
    return (f"{kind}:{name}", path[2:]) if isinstance(name, str) else None


def item_behind(view: ServerView, source: Source | None, method: Json) -> str | None:
    """The listed item that was in use when a failure showed: SERVER if none was, and None if it may not matter."""
    inputs = inputs_behind(view, source, method)
    if isinstance(source, HttpExchange) and source.bad_headers:
        return None
    if any(not is_plain(x.traits) or x.cancelled_at is not None for x in inputs):
        return None
    named = {named_by(x, view.revision_profile.catalog) for x in inputs} or {SERVER}
    return named.pop() if len(named) == 1 else None


def inputs_behind(view: ServerView, source: Source | None, method: Json) -> list[Exchange]:
    if source is None:
        return [x for x in view.exchanges if x.method == method] or view.exchanges
    if isinstance(source, Exchange):
        return [source]
    if isinstance(source, HttpExchange):
        return source.exchanges
    if isinstance(source, Incoming):
        at = source.at
    else:
        at = next(index for index, event in enumerate(view.trace.events) if event is source)
    earlier = [x for x in view.exchanges if x.at < at and source.stream in (None, x.stream)]
    # A listen stays open while other requests do the work, and a response closes its own request.
    running = [x for x in earlier if x.method != "subscriptions/listen" and x.is_open(at)]
    return [x for x in earlier if x.answered_at == at] or running or earlier[-1:]


def named_by(exchange: Exchange, catalog: Catalog) -> str:
    """The listed item that an input names, or SERVER."""
    method, is_completion = str(exchange.method), exchange.method == "completion/complete"
    name, uri = (exchange.param(*["ref"] * is_completion, member) for member in ("name", "uri"))
    if isinstance(name, str):
        if method == "tools/call" and name in catalog.tool_named:
            return f"tool:{name}"
        if (method == "prompts/get" or is_completion) and name in catalog.prompt_named:
            return f"prompt:{name}"
    if isinstance(uri, str) and (is_completion or (method.startswith("resources/") and method not in LISTS)):
        if uri in catalog.uris or uri in catalog.templates:
            return f"resource:{uri}"
        if template := catalog.template_of(uri):
            return f"resource:{template}"
    return SERVER
