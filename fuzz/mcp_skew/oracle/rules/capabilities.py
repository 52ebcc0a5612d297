"""A server serves what it declares and declares what it serves; only a changelog removes a method."""

from hypothesis_mcp.jsontext import ABSENT, get, items
from hypothesis_mcp.spec import changelog
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import LISTS, METHODS, declares
from hypothesis_mcp.spec.revisions import V2024_11_05, V2025_03_26, V2025_06_18, V2026_07_28, is_modern
from mcp_skew.model.identity import Verdict
from mcp_skew.oracle.classify import InputDefect
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show
from mcp_skew.oracle.server_view import ServerView

_CAPABILITY_PAGES = {
    "tools": "server/tools#capabilities",
    "prompts": "server/prompts#capabilities",
    "resources": "server/resources#capabilities",
    "completions": "server/utilities/completion#capabilities",
    "logging": "server/utilities/logging#capabilities",
}


@rule(
    "method-served",
    MUST,
    {V2024_11_05: "basic/lifecycle#capability-negotiation", V2026_07_28: "server/discover#discoverresult"},
    needs="a valid request",
)
def method_served(view: ServerView) -> Checks:
    """A method that the revision has and the server declares does not get -32601."""
    revision = view.revision
    for exchange in view.answered():
        method = METHODS.get(str(exchange.method))
        if (
            not exchange.is_lawful
            or (method and method.is_optional(revision))
            or _about_tasks(exchange, view)
        ):
            continue
        if exchange.method == "subscriptions/listen" and not _has_news(view):
            continue
        if exchange.code != -32601 or view.relays(exchange):
            yield KEPT
            continue
        summary = f"{exchange.method} is not found, though no changelog removed it"
        expected = f"a reply other than -32601: {revision} has the method"
        if method and (gate := method.gate(revision)):
            expected += f", and the server declares {gate}"
        clause = Clause.on(revision, method.page) if method else None
        yield Breach(
            exchange.method, summary, expected, show(exchange.reply), str(exchange.method), clause=clause
        )


def _has_news(view: ServerView) -> bool:
    """A listen has no capability of its own, but a server declares it by having something to deliver."""
    paths = ("tools.listChanged", "prompts.listChanged", "resources.listChanged", "resources.subscribe")
    return any(declares(view.revision_profile.capabilities, path) for path in paths)


def _about_tasks(exchange: Exchange, view: ServerView) -> bool:
    """-32601 is also how a tool says that it must, or must not, be run as a task."""
    if exchange.method != "tools/call":
        return False
    tool = view.revision_profile.catalog.tool_named[exchange.input.param("name")]
    return exchange.input.param("task") is not ABSENT or get(tool, "execution", "taskSupport") == "required"


@rule(
    "changelog",
    Verdict.INTENDED,
    "changelog#major-changes",
    since=V2025_03_26,
    needs="a method that a revision added or removed",
)
def removed_by_changelog(view: ServerView) -> Checks:
    """A method is refused on a revision after the changelog removed it. The server is right."""
    for exchange in view.exchanges:
        input, method = exchange.input, str(exchange.method)
        entry = changelog.why_absent(method, view.revision)
        if entry is None or entry.action != "removed" or input.kind != "request" or exchange.code != -32601:
            continue
        # A server that never offered the method shows no difference between revisions.
        if input.only(InputDefect.OTHER_REVISION) or (
            input.only(InputDefect.UNKNOWN_METHOD) and not METHODS[method].capability
        ):
            summary = f"Removed by the {entry.item}: {entry.item.gist}"
            yield Breach(
                method,
                summary,
                "error -32601",
                show(exchange.reply),
                str(entry.item),
                clause=entry.item.clause,
            )


@rule("feature-declared", MUST, "server/tools#capabilities", needs="a feature in use")
def feature_declared(view: ServerView) -> Checks:
    """A server declares each feature that it offers: tools, prompts, resources, completion and logging."""
    capabilities, revision = view.revision_profile.capabilities, view.revision
    if capabilities is None or not view.revision_known:
        return
    used = [
        (heard.method, heard.message) for heard in view.initiated if heard.method == "notifications/message"
    ]
    for exchange in view.results(*LISTS, "completion/complete"):
        # An empty answer offers nothing.
        member = (LISTS[exchange.method],) if exchange.method in LISTS else ("completion", "values")
        if items(exchange.result, *member):
            used.append((exchange.method, exchange.reply))
    for method, message in used:
        gate = METHODS[method].gate(revision)
        if gate is None or declares(capabilities, gate):
            yield KEPT
        else:
            summary = f"{method} is used, but the {gate} capability is not declared"
            clause = Clause.on(revision, _CAPABILITY_PAGES[gate])
            yield Breach(
                method, summary, f'"{gate}" among the capabilities', show(message), gate, clause=clause
            )


@rule(
    "within-negotiated",
    {V2024_11_05: SHOULD, V2025_06_18: MUST},
    "basic/lifecycle#operation",
    until="2025-11-25",
    needs="a notification or request from the server",
)
def within_negotiated(view: ServerView) -> Checks:
    """A server sends only what the negotiated revision has, and the negotiated capabilities allow."""
    revision = view.revision
    for heard in view.initiated if view.revision_known and not is_modern(revision) else ():
        method = METHODS.get(heard.method) if isinstance(heard.method, str) else None
        if method is None or method.name == "notifications/message":
            continue
        # A client that declares a later revision's capability has asked for its requests.
        invited = method.result and method.capability and declares(view.declared, method.capability)
        if "server" not in method.senders(revision) and not invited:
            summary = f"{method.name} is sent on a revision where no server sends it"
            yield Breach(
                method.name, summary, f"only messages of {revision}", show(heard.message), method.name
            )
        elif method.result and not declares(view.declared, method.gate(revision)):
            summary = "A request is sent that needs a capability which the client did not declare"
            yield Breach(
                method.name,
                summary,
                f"no {method.name} without {method.capability}",
                show(heard.message),
                "client",
            )
        elif method.name.endswith("list_changed") and not declares(
            view.revision_profile.capabilities, method.capability
        ):
            summary = "A list change is announced, but listChanged is not declared"
            yield Breach(
                method.name, summary, f"{method.capability} declared", show(heard.message), "listChanged"
            )
        else:
            yield KEPT
