"""`subscriptions/listen`: acknowledged first, tagged throughout, and only what was asked for."""

from hypothesis_mcp.jsontext import get, items, same
from hypothesis_mcp.spec.revisions import SUBSCRIPTION_KEY, V2026_07_28
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show
from mcp_skew.oracle.rules.conversations import all_readable, notified
from mcp_skew.oracle.server_view import ServerView

_ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
_FILTERS = {
    "notifications/tools/list_changed": "toolsListChanged",
    "notifications/prompts/list_changed": "promptsListChanged",
    "notifications/resources/list_changed": "resourcesListChanged",
    "notifications/resources/updated": "resourceSubscriptions",
}
_PAGE = "basic/patterns/subscriptions"


def _listens(view: ServerView) -> list[Exchange]:
    return [exchange for exchange in view.exchanges if exchange.method == "subscriptions/listen"]


def _listen_of(heard: Incoming, view: ServerView) -> Exchange | None:
    tag = heard.param("_meta", SUBSCRIPTION_KEY)
    return next((x for x in reversed(_listens(view)) if x.at < heard.at and same(x.input.id, tag)), None)


def _delivered(view: ServerView, *more: str) -> list[Incoming]:
    if not view.initiated or not all_readable(view) or not all(x.is_lawful for x in _listens(view)):
        return []
    return [heard for method in (*_FILTERS, *more) for heard in notified(view, method)]


@rule(
    "listen-filter",
    MUST,
    f"{_PAGE}#opening-a-stream",
    since=V2026_07_28,
    needs="a tool that sets off change notifications",
)
def listen_filter(view: ServerView) -> Checks:
    """A change notification goes only to a listen that asked for its type. An empty filter asks for none."""
    for heard in _delivered(view):
        listen = _listen_of(heard, view)
        # One with a bad tag is for another rule, as long as anybody asked for it.
        wishes = [
            x.input.param("notifications", _FILTERS[heard.method])
            for x in ([listen] if listen else _listens(view))
        ]
        if any(map(_is_on, wishes)):
            yield KEPT
        else:
            summary = "A change notification is sent that nobody asked for"
            yield Breach(heard.method, summary, "only the types in the filter", show(heard.message))


@rule(
    "listen-acknowledged",
    MUST,
    f"{_PAGE}#acknowledgment",
    since=V2026_07_28,
    needs="an accepted subscriptions/listen",
)
def listen_acknowledged(view: ServerView) -> Checks:
    """A listen is acknowledged first, and each message on it carries its request's id as `subscriptionId`."""
    acknowledged = set()
    for heard in sorted(_delivered(view, _ACKNOWLEDGED), key=lambda one: one.at) if _listens(view) else ():
        if (listen := _listen_of(heard, view)) is None:
            summary = "A message of a listen does not carry its id"
            yield Breach(
                heard.method, summary, f"the request's id at {SUBSCRIPTION_KEY}", show(heard.message), "tag"
            )
        elif heard.method != _ACKNOWLEDGED and listen not in acknowledged:
            summary = "A notification comes before the acknowledgment"
            yield Breach(heard.method, summary, f"{_ACKNOWLEDGED} first", show(heard.message), "order")
        else:
            acknowledged.add(listen)
            yield KEPT


@rule(
    "listen-acknowledges-subset",
    SHOULD,
    f"{_PAGE}#acknowledgment",
    since=V2026_07_28,
    needs="an accepted subscriptions/listen",
)
def listen_acknowledges_subset(view: ServerView) -> Checks:
    """An acknowledgment names only types that were asked for."""
    for heard in notified(view, _ACKNOWLEDGED):
        if (listen := _listen_of(heard, view)) and listen.is_lawful:
            asked, agreed = listen.input.param("notifications"), heard.param("notifications")
            extra = [
                name
                for name in _FILTERS.values()
                if _is_on(get(agreed, name)) and not _is_on(get(asked, name))
            ]
            summary = "An acknowledgment names a type that was not asked for"
            yield Breach(heard.method, summary, f"at most {show(asked)}", show(agreed)) if extra else KEPT


def _is_on(wish: object) -> bool:
    return wish is True or bool(items(wish))
