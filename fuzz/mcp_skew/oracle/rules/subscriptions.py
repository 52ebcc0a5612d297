"""Subscriptions: acknowledged first, tagged throughout, only for what was asked for, and only while they last."""

from hypothesis_mcp.jsontext import ABSENT, get, items, same
from hypothesis_mcp.spec.methods import LISTEN_FILTERS, ON_A_LISTEN
from hypothesis_mcp.spec.revisions import SUBSCRIPTION_KEY, is_modern
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.registry import PASS, Breach, Checks, Precondition, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import MODERN
from mcp_skew.oracle.rules.common import ALL_DEFINED, ALL_READABLE, REVISION_KNOWN, stdio_rule
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_WARNING, MUST

_LISTEN = "subscriptions/listen"
_ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
_UPDATED = "notifications/resources/updated"
_PAGE = "basic/patterns/subscriptions#"
_ACCEPTED = "an accepted subscriptions/listen"
_VALID_LISTENS = Precondition(lambda view: all(x.is_valid for x in view.sent(_LISTEN)), "a listen is invalid")


def _listen_of(view: ServerView, one: Incoming) -> Exchange | None:
    tag = one.param("_meta", SUBSCRIPTION_KEY)
    return next((x for x in reversed(view.sent(_LISTEN)) if x.at < one.at and same(x.id, tag)), None)


def _is_on(wish: object) -> bool:
    return wish is True or bool(items(wish))


@rule(
    "listen-filter",
    MUST,
    _PAGE + "opening-a-stream",
    MODERN,
    needs="a tool that causes a change",
    per_item=False,
)
@about(*LISTEN_FILTERS, requires=(REVISION_KNOWN, ALL_READABLE, _VALID_LISTENS))
def listen_filter(view: ServerView) -> Checks:
    """A change notification goes only to a listen that asked for its type. An empty filter asks for none."""
    for change in (one for method in LISTEN_FILTERS for one in view.notified(method)):
        # One with a bad tag is for another rule, as long as any listen asked for it.
        listens = [listen] if (listen := _listen_of(view, change)) else view.sent(_LISTEN)
        yield PASS
        if not any(_is_on(x.param("notifications", LISTEN_FILTERS[change.method])) for x in listens):
            summary = "The server sends a change notification that no listen asked for"
            yield Breach.of(change, summary, "only the types in the filter")


@rule("listen-acknowledged", MUST, _PAGE + "acknowledgment", MODERN, needs=_ACCEPTED, per_item=False)
@about(_LISTEN, requires=(REVISION_KNOWN, ALL_READABLE, _VALID_LISTENS))
def listen_acknowledged(view: ServerView) -> Checks:
    """A listen is acknowledged first, and each message on it, its result too, carries its id as `subscriptionId`."""
    acknowledged = set()
    delivered = [one for method in ON_A_LISTEN for one in view.notified(method) if view.sent(_LISTEN)]
    for one in sorted(delivered, key=lambda one: one.at):
        if (listen := _listen_of(view, one)) is None:
            summary = "A notification on a listen does not carry the listen's id"
            yield Breach.of(one, summary, f"the request's id at {SUBSCRIPTION_KEY}", "tag")
        elif one.method != _ACKNOWLEDGED and listen not in acknowledged:
            summary = "A notification comes before the acknowledgment"
            yield Breach.of(one, summary, f"{_ACKNOWLEDGED} first", "order")
        else:
            acknowledged.add(listen)
            yield PASS
    for listen in (x for x in view.results(_LISTEN) if not x.cancelled_at and not view.truncated):
        # An acknowledgment with a bad tag has been reported above, and a missing tag breaks the schema.
        earlier = (one for one in view.notified(_ACKNOWLEDGED) if one.at <= (listen.answered_at or 0))
        tag = get(listen.result, "_meta", SUBSCRIPTION_KEY)
        if not any(_listen_of(view, one) in (listen, None) for one in earlier):
            summary = "A listen gets its result with no acknowledgment before it"
            yield Breach.of(listen, summary, f"{_ACKNOWLEDGED} first", "result first")
        elif tag is not ABSENT and not same(tag, listen.id):
            summary = "The result of a listen does not carry the listen's id"
            yield Breach.of(listen, summary, f"the request's id at {SUBSCRIPTION_KEY}", "result tag")
        else:
            yield PASS


@rule("listen-acknowledges-subset", IMPLIED_WARNING, _PAGE + "acknowledgment", MODERN, needs=_ACCEPTED)
@about(_ACKNOWLEDGED, requires=(REVISION_KNOWN,))
def listen_acknowledges_subset(view: ServerView) -> Checks:
    """An acknowledgment names only types that were asked for."""
    for one in view.notified(_ACKNOWLEDGED):
        if (listen := _listen_of(view, one)) and listen.is_valid:
            asked, agreed = listen.param("notifications"), one.param("notifications")
            extra = any(
                _is_on(get(agreed, key)) and not _is_on(get(asked, key)) for key in LISTEN_FILTERS.values()
            )
            summary = "An acknowledgment names a type that was not asked for"
            yield Breach(one.method, summary, f"at most {show(asked)}", show(agreed)) if extra else PASS


@stdio_rule(
    "listen-ends-on-cancel",
    IMPLIED_WARNING,
    _PAGE + "cancellation",
    MODERN,
    needs="a tool that causes a change",
    per_item=False,
)
@about(_LISTEN, requires=(REVISION_KNOWN, ALL_READABLE, ALL_DEFINED, _VALID_LISTENS))
def listen_ends_on_cancel(view: ServerView) -> Checks:
    """A listen that was cancelled hears of no change that a later call makes."""
    changes = [one for method in LISTEN_FILTERS for one in view.notified(method)]
    for listen in (x for x in view.sent(_LISTEN) if x.cancelled_at not in (None, x.at)):
        # The cancellation has had time to take effect once a later request has been answered.
        later = [x for x in view.answered() if x.at > (listen.cancelled_at or 0)]
        calls = [x for x in later[1:] if x.method == "tools/call" and x.at > (later[0].answered_at or 0)]
        if calls:
            yield PASS
            for change in (
                one for one in changes if one.at > calls[0].at and _listen_of(view, one) is listen
            ):
                yield Breach.of(change, "A listen that was cancelled still gets notifications", "none")


@rule(
    "updates-subscribed",
    IMPLIED_WARNING,
    "server/resources#subscriptions",
    needs="a tool that updates a resource",
    per_item=False,
)
@about(_UPDATED, requires=(REVISION_KNOWN, ALL_READABLE, ALL_DEFINED, _VALID_LISTENS))
def updates_subscribed(view: ServerView) -> Checks:
    """No update comes for a resource after `resources/unsubscribe`, or on a listen that named only others."""
    for update in (one for one in view.notified(_UPDATED) if isinstance(one.param("uri"), str)):
        check = _check_listened_to if is_modern(view.revision) else _check_not_unsubscribed
        yield from check(view, update, update.param("uri"))


def _covers(subscribed: object, uri: str) -> bool:
    """An update may name a part of the resource that was subscribed to."""
    return isinstance(subscribed, str) and uri.casefold().startswith(subscribed.casefold().rstrip("/"))


def _check_listened_to(view: ServerView, update: Incoming, uri: str) -> Checks:
    listen = _listen_of(view, update)
    # A listen that named no resource at all is for `listen-filter`.
    if not (named := items(listen.param("notifications", LISTEN_FILTERS[_UPDATED])) if listen else []):
        return
    if any(_covers(one, uri) for one in named):
        yield PASS
    elif any(one in view.revision_profile.catalog.uris for one in named):
        yield Skipped("the resource may be a part of one that was subscribed to")
    else:
        yield Breach.of(
            update, "A listen gets an update for a resource that it did not name", show(named), "other"
        )


def _check_not_unsubscribed(view: ServerView, update: Incoming, uri: str) -> Checks:
    earlier = [x for x in view.exchanges if x.at < update.at]
    starts = [x for x in earlier if x.method == "resources/subscribe" and _covers(x.param("uri"), uri)]
    stops = [x for x in view.results("resources/unsubscribe") if x.param("uri") == uri and x.at < update.at]
    if not stops or any(x.param("uri") != uri or (x.answered_at or update.at) > stops[-1].at for x in starts):
        yield PASS if starts else Skipped("an earlier case on the connection may have subscribed")
    # An update from a call before the end may still have been on its way.
    elif (calls := [x for x in earlier if x.method == "tools/call"]) and calls[0].at > (
        stops[-1].answered_at or 0
    ):
        yield Breach.of(update, "An update comes for a resource after resources/unsubscribe", "none", "ended")
    else:
        yield Skipped("the update may have been on its way")
