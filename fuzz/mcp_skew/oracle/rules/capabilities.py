"""A server serves what it declares and declares what it serves; only a changelog removes a method."""

from hypothesis_mcp.jsontext import ABSENT, get, items
from hypothesis_mcp.spec import changelog
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import LISTS, METHODS, declares
from hypothesis_mcp.spec.revisions import A, B, C, E, is_modern
from mcp_skew.model.finding import Verdict
from mcp_skew.oracle.classify import Fault
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show
from mcp_skew.oracle.server_view import Dialogue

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
    {A: "basic/lifecycle#capability-negotiation", E: "server/discover#discoverresult"},
    needs="a valid request",
)
def method_served(dialogue: Dialogue) -> Checks:
    """A method that the revision has and the server declares does not get -32601."""
    revision = dialogue.revision
    for exchange in dialogue.answered():
        method = METHODS.get(str(exchange.method))
        if (
            not exchange.is_lawful
            or (method and method.is_optional(revision))
            or _about_tasks(exchange, dialogue)
        ):
            continue
        if exchange.method == "subscriptions/listen" and not _has_news(dialogue):
            continue
        if exchange.code != -32601 or dialogue.relays(exchange):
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


def _has_news(dialogue: Dialogue) -> bool:
    """A listen has no capability of its own, but a server declares it by having something to deliver."""
    paths = ("tools.listChanged", "prompts.listChanged", "resources.listChanged", "resources.subscribe")
    return any(declares(dialogue.offer.capabilities, path) for path in paths)


def _about_tasks(exchange: Exchange, dialogue: Dialogue) -> bool:
    """-32601 is also how a tool says that it must, or must not, be run as a task."""
    if exchange.method != "tools/call":
        return False
    tool = dialogue.offer.catalog.tool_named[exchange.input.param("name")]
    return exchange.input.param("task") is not ABSENT or get(tool, "execution", "taskSupport") == "required"


@rule(
    "changelog",
    Verdict.INTENDED,
    "changelog#major-changes",
    since=B,
    needs="a method that a revision added or removed",
)
def removed_by_changelog(dialogue: Dialogue) -> Checks:
    """A method is refused on a revision after the changelog removed it. The server is right."""
    for exchange in dialogue.exchanges:
        input, method = exchange.input, str(exchange.method)
        entry = changelog.why_absent(method, dialogue.revision)
        if entry is None or entry.action != "removed" or input.kind != "request" or exchange.code != -32601:
            continue
        # A server that never offered the method shows no difference between revisions.
        if input.only(Fault.OTHER_REVISION) or (
            input.only(Fault.UNKNOWN_METHOD) and not METHODS[method].capability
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
def feature_declared(dialogue: Dialogue) -> Checks:
    """A server declares each feature that it offers: tools, prompts, resources, completion and logging."""
    capabilities, revision = dialogue.offer.capabilities, dialogue.revision
    if capabilities is None or not dialogue.settled:
        return
    used = [
        (heard.method, heard.message)
        for heard in dialogue.initiated
        if heard.method == "notifications/message"
    ]
    for exchange in dialogue.results(*LISTS, "completion/complete"):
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
    {A: SHOULD, C: MUST},
    "basic/lifecycle#operation",
    until="2025-11-25",
    needs="a notification or request from the server",
)
def within_negotiated(dialogue: Dialogue) -> Checks:
    """A server sends only what the negotiated revision has, and the negotiated capabilities allow."""
    revision = dialogue.revision
    for heard in dialogue.initiated if dialogue.settled and not is_modern(revision) else ():
        method = METHODS.get(heard.method) if isinstance(heard.method, str) else None
        if method is None or method.name == "notifications/message":
            continue
        # A client that declares a later revision's capability has asked for its requests.
        invited = method.result and method.capability and declares(dialogue.declared, method.capability)
        if "server" not in method.senders(revision) and not invited:
            summary = f"{method.name} is sent on a revision where no server sends it"
            yield Breach(
                method.name, summary, f"only messages of {revision}", show(heard.message), method.name
            )
        elif method.result and not declares(dialogue.declared, method.gate(revision)):
            summary = "A request is sent that needs a capability which the client did not declare"
            yield Breach(
                method.name,
                summary,
                f"no {method.name} without {method.capability}",
                show(heard.message),
                "client",
            )
        elif method.name.endswith("list_changed") and not declares(
            dialogue.offer.capabilities, method.capability
        ):
            summary = "A list change is announced, but listChanged is not declared"
            yield Breach(
                method.name, summary, f"{method.capability} declared", show(heard.message), "listChanged"
            )
        else:
            yield KEPT
