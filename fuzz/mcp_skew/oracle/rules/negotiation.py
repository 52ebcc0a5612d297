"""Client and server agree on a version and on capabilities, and the server keeps to what was agreed."""

from hypothesis_mcp.jsontext import ABSENT, Json, get, items, json_type, same
from hypothesis_mcp.spec import changelog, revisions
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import LISTS, METHODS, Method, declares
from hypothesis_mcp.spec.revisions import LEGACY, V2024_11_05, V2025_03_26, V2025_06_18, V2026_07_28
from mcp_skew.model.identity import Verdict
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import (
    LIFECYCLE,
    MAIN_LISTS,
    MODERN,
    PER_REQUEST_VERSION,
    TASKS_EXTENSION,
    on_page_of,
    since,
)
from mcp_skew.oracle.rules.common import (
    CAPABILITIES_KNOWN,
    OPTIONAL,
    REVISION_KNOWN,
    SERVER_MESSAGE,
    UNUSUAL,
    may_lack,
)
from mcp_skew.oracle.rules.errors import check_rejection, excuse, having
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_VIOLATION, IMPLIED_WARNING, INTENDED, MUST, SHOULD, Strength
from mcp_skew.oracle.syntax import META_KEY
from mcp_skew.oracle.traits import InputDefect, Topic

_HANDSHAKE = LIFECYCLE + "version-negotiation"
# Published before the first revision that has a schema, and still accepted by some SDKs.
PRE_RELEASE = "2024-10-07"
_SERVED = {V2024_11_05: LIFECYCLE + "capability-negotiation", V2026_07_28: "server/discover#discoverresult"}
_SHOULD_THEN_MUST = {V2024_11_05: SHOULD, V2025_06_18: MUST}
_SERVING = {"ping": MUST, "logging/setLevel": IMPLIED_WARNING, "resources/templates/list": IMPLIED_WARNING}


def _handshakes(view: ServerView) -> list[tuple[str, str]]:
    """The version asked for and the version answered, in each valid handshake that succeeded."""
    valid = (x for x in view.answered("initialize") if x.is_valid)
    pairs = ((x.param("protocolVersion"), get(x.result, "protocolVersion")) for x in valid)
    return [(asked, got) for asked, got in pairs if isinstance(got, str)]


@rule("version-negotiated", MUST, _HANDSHAKE, LEGACY, needs="a successful initialize")
@about("initialize")
def version_negotiated(view: ServerView) -> Checks:
    """`initialize` gets the version asked for if the server supports it, else one that it does.

    The specification's own example rejects a version with -32602, so that passes. Another error is a warning.
    """
    yield from _rejected_handshakes(view)
    refused = view.profile.refused.intersection(LEGACY)
    for x in view.answered("initialize"):
        if x.is_valid and x.code is not ABSENT and (asked := x.param("protocolVersion")) in refused:
            summary = "The server refuses a valid initialize for a version that it supports"
            yield Breach.of(x, summary, f"a result with {show(asked)}", "opening")
    for asked, got in _handshakes(view):
        if got == asked and asked not in (*view.spec.revisions, PRE_RELEASE):
            summary = "The server agrees to a version that does not exist"
            yield Breach("initialize", summary, "a version that the server supports", show(got), "echoed")
        elif got != asked and asked in view.profile.proposed | refused:
            summary = "The server declines a version that it proposes itself"
            yield Breach("initialize", summary, show(asked), show(got), "refused")
        else:
            yield PASS


def _rejected_handshakes(view: ServerView) -> Checks:
    spoken = {*view.profile.legacy, *view.profile.proposed, *view.profile.refused.intersection(LEGACY)}
    for x in (x for x in view.answered("initialize") if x.is_valid and json_type(x.code) == "integer"):
        if not spoken or x.param("protocolVersion") in spoken:
            continue
        if skipped := excuse(view, x) or (UNUSUAL if x.traits else None):
            yield skipped
        elif x.code in (-32602, -32022):
            yield PASS
        else:
            summary = f"initialize with an unsupported version gets error {show(x.code)}"
            expected = "a version that the server supports, or error -32602"
            yield Breach.of(x, summary, expected, show(x.code), strength=IMPLIED_WARNING)


@rule("version-offered-is-latest", SHOULD, _HANDSHAKE, LEGACY, needs="an initialize with a newer version")
@about("initialize")
def version_offered_is_latest(view: ServerView) -> Checks:
    """The version that a server offers in place of an unsupported one is its latest."""
    latest = max(view.profile.legacy, default="")
    for asked, got in _handshakes(view):
        # A client that asks for an old version may not know the latest, so only a newer one is telling.
        if got != asked and asked > latest and asked[:1].isdigit() and asked not in view.profile.proposed:
            summary = "The server offers an older version than its latest"
            yield Breach("initialize", summary, show(latest), show(got)) if got < latest else PASS


@rule(
    "unsupported-version",
    MUST,
    PER_REQUEST_VERSION,
    MODERN,
    needs="a 2026-07-28 request with an unknown version",
)
@about(InputDefect.UNSUPPORTED_VERSION, requires=(REVISION_KNOWN,))
def unsupported_version(view: ServerView) -> Checks:
    """Each request with an unsupported version gets -32022, which names it and the supported ones."""
    for exchange in having(view, InputDefect.UNSUPPORTED_VERSION):
        # Another error may be about something else in the request, but nothing excuses serving it.
        if exchange.result is not ABSENT and exchange.is_defined:
            yield Breach.of(exchange, "An unsupported version is accepted", "error -32022", "accepted")
            continue
        is_clear = exchange.code == -32022 or _is_otherwise_plain(view, exchange)
        if skipped := excuse(view, exchange) or (None if is_clear else UNUSUAL):
            yield skipped
            continue
        yield from check_rejection(view, exchange, "An unsupported version")
        data, asked = get(exchange.reply, "error", "data"), exchange.param("_meta", revisions.VERSION_KEY)
        named = get(data, "requested") == asked and view.revision in items(data, "supported")
        if exchange.code == -32022 and not named:
            expected = f"data.requested {show(asked)}, and data.supported with {view.revision} in it"
            yield Breach(
                exchange.method,
                "Error -32022 lacks the versions",
                expected,
                show(data),
                "data",
                source=exchange,
            )


def _is_otherwise_plain(view: ServerView, exchange: Exchange) -> bool:
    """True if the version is all that a server could object to before it dispatches."""
    method = str(exchange.method)
    simple = method in ("server/discover", "tools/list", "prompts/list", "resources/list")
    served = simple and exchange.param("cursor") is ABSENT and view.revision in view.profile.serves(method)
    return served and not view.schema.flaws(view.schema.params(method), exchange.param())


@rule("method-served", IMPLIED_VIOLATION, _SERVED, needs="a valid request", former_verdict=Verdict.VIOLATION)
@about(Topic.REQUEST)
def method_served(view: ServerView) -> Checks:
    """A method that the revision has and the server declares does not get -32601.

    The basis is MUST for `ping`, `server/discover`, and from 2026-07-28 the main lists. For `logging/setLevel`
    and `resources/templates/list` it is a warning, as their capabilities are of use without them.
    """
    revision = view.revision
    for exchange in (x for x in view.answered() if x.is_valid):
        name = str(exchange.method)
        method = METHODS.get(name)
        if may_lack(view, name):
            yield OPTIONAL
        elif name == "tools/call" and _involves_task(view, exchange):
            yield Skipped("-32601 may mean that the tool must, or must not, be run as a task")
        elif (
            name == "server/discover"
            and revision in view.profile.refused
            and exchange.code not in (ABSENT, -32601)
        ):
            summary = "The server refuses a valid server/discover on a revision that it supports"
            must = Clause.on(revision, PER_REQUEST_VERSION)
            yield Breach.of(exchange, summary, "a result", "opening", clause=must, strength=MUST)
        elif exchange.code != -32601 or _relays_clients_error(view, exchange):
            yield PASS
        elif view.schema.is_from_extension(name):
            summary = f"{name} gets error -32601, though the tasks extension is declared"
            page = Clause(revision, TASKS_EXTENSION + "capability-negotiation")
            yield Breach.of(
                exchange, summary, "a reply other than -32601", f"{name} of the extension", clause=page
            )
        else:
            summary = f"{name} gets error -32601, though no changelog removed it"
            expected = f"a reply other than -32601: {revision} has the method"
            if method and (gate := method.gate(revision)):
                expected += f", and the server declares {gate}"
            strength, clause = _grounds_for_serving(method, revision) if method else (None, None)
            yield Breach.of(exchange, summary, expected, name, clause=clause, strength=strength)


def _grounds_for_serving(method: Method, revision: str) -> tuple[Strength, Clause]:
    if method.name == "server/discover":
        return MUST, Clause.on(revision, PER_REQUEST_VERSION)
    if method.name in MAIN_LISTS and revisions.is_modern(revision):
        return MUST, on_page_of(method.name, revision, "capabilities")
    return _SERVING.get(method.name, IMPLIED_VIOLATION), Clause.on(revision, method.page)


def _involves_task(view: ServerView, call: Exchange) -> bool:
    tool = view.revision_profile.catalog.tool_named[call.param("name")]
    return call.param("task") is not ABSENT or get(tool, "execution", "taskSupport") == "required"


def _relays_clients_error(view: ServerView, exchange: Exchange) -> bool:
    """True if an error may be the client's own answer to a request of the server, passed back."""
    answers = (x.input.message for x in view.exchanges if x.kind == "response" and x.at > exchange.at)
    return any(same(get(answer, "error", "code"), exchange.code) for answer in answers)


@rule("changelog", INTENDED, "changelog#major-changes", since(V2025_03_26), needs="a removed method")
@about(InputDefect.OTHER_REVISION, InputDefect.UNKNOWN_METHOD)
def removed_by_changelog(view: ServerView) -> Checks:
    """A method is rejected on a revision after the changelog removed it. The server is right."""
    for exchange in (x for x in view.exchanges if x.kind == "request" and x.code == -32601):
        input, method = exchange.input, str(exchange.method)
        if (entry := changelog.why_absent(method, view.revision)) is None or entry.action != "removed":
            continue
        # A server that never offered the method shows no difference between revisions.
        mandatory = input.only(InputDefect.UNKNOWN_METHOD) and not METHODS[method].capability
        if mandatory or input.only(InputDefect.OTHER_REVISION):
            item, summary = entry.item, f"Removed by the {entry.item}: {entry.item.gist}"
            key = f"{item.revision} changelog, {item.section} change {item.number}"
            yield Breach.of(exchange, summary, "error -32601", key, clause=item.clause)


@rule("feature-declared", MUST, "server/tools#capabilities", needs="a feature in use", per_item=False)
@about(*LISTS, "completion/complete", "notifications/message", requires=(CAPABILITIES_KNOWN, REVISION_KNOWN))
def feature_declared(view: ServerView) -> Checks:
    """A server declares each feature that it offers: tools, prompts, resources, completion and logging."""
    used = [(one.method, one.message) for one in view.notified("notifications/message")]
    for exchange in view.results(*LISTS, "completion/complete"):
        # An empty answer offers nothing.
        member = (LISTS[exchange.method],) if exchange.method in LISTS else ("completion", "values")
        if items(exchange.result, *member):
            used.append((exchange.method, exchange.reply))
    for method, message in used:
        gate = METHODS[method].gate(view.revision)
        yield PASS
        if gate and not declares(view.capabilities, gate):
            summary = f"{method} is used, but the {gate} capability is not declared"
            clause = on_page_of(method, view.revision, "capabilities")
            yield Breach(method, summary, f'a "{gate}" capability', show(message), gate, clause=clause)


@rule("within-negotiated", _SHOULD_THEN_MUST, LIFECYCLE + "operation", LEGACY, needs=SERVER_MESSAGE)
@about(Topic.SERVER_MESSAGE, requires=(REVISION_KNOWN,))
def within_negotiated(view: ServerView) -> Checks:
    """A server sends only what the negotiated revision has, and the negotiated capabilities allow."""
    for one in view.initiated:
        method = METHODS.get(one.method) if isinstance(one.method, str) else None
        if method is None or method.name == "notifications/message":
            continue
        # A client that declares a later revision's capability has asked for its requests.
        invited = method.result and method.capability and declares(view.declared, method.capability)
        if "server" not in method.senders(view.revision) and not invited:
            summary = f"The server sends {method.name} on a revision that does not allow it"
            yield Breach.of(one, summary, f"only messages of {view.revision}", method.name)
        elif method.result and not declares(view.declared, method.gate(view.revision)):
            summary = "The server's request needs a capability that the client did not declare"
            yield Breach.of(one, summary, f"no {method.name} without {method.capability}", "client")
        elif method.name.endswith("list_changed") and not declares(view.capabilities, method.capability):
            summary = "A list change is announced, but listChanged is not declared"
            yield Breach.of(one, summary, f"{method.capability} declared", "listChanged")
        else:
            yield PASS


def _has_all(declared: Json, needed: Json) -> bool:
    """True if capabilities hold everything that another set of them names."""
    if not isinstance(needed, dict):
        return same(declared, needed)
    return isinstance(declared, dict) and all(
        _has_all(get(declared, name), one) for name, one in needed.items()
    )


@rule("defined-codes-apply", MUST, "basic/index#error-codes", MODERN, needs="an error on 2026-07-28")
@about(Topic.ERROR, requires=(REVISION_KNOWN,))
def defined_codes_apply(view: ServerView) -> Checks:
    """A valid request does not get -32022, nor -32021 for capabilities that it declared, nor on stdio -32020."""
    for x in (x for x in view.answered() if x.is_valid and x.code is not ABSENT):
        needed = get(x.reply, "error", "data", "requiredCapabilities")
        # An empty `elicitation` stands for forms, which a client that names only URLs lacks.
        if get(needed, "elicitation") == {} and declares(x.declared, "elicitation.url"):
            needed = needed | {"elicitation": {"form": {}}}
        is_wrong = {
            -32020: x.stream is None,
            -32021: isinstance(needed, dict) and _has_all(x.declared, needed),
            -32022: view.revision not in view.profile.refused,
        }
        yield PASS
        if isinstance(x.code, int) and is_wrong.get(x.code):
            summary = f"Error {x.code} is given for a request that it does not apply to"
            yield Breach.of(x, summary, "another code", str(x.code))


@rule(
    "extension-ids-valid",
    MUST,
    "basic/versioning#extension-negotiation",
    MODERN,
    needs="a declared extension",
    per_item=False,
)
@about("server/discover", requires=(REVISION_KNOWN,))
def extension_ids_valid(view: ServerView) -> Checks:
    """An extension's identifier is a valid `_meta` key that has a prefix."""
    for discovery in view.results("server/discover"):
        declared = get(discovery.result, "capabilities", "extensions")
        for name in declared if isinstance(declared, dict) else ():
            summary, expected = "An extension's identifier is malformed", "one such as com.example/name"
            is_valid = "/" in name and META_KEY.fullmatch(name[:256])
            yield PASS if is_valid else Breach(discovery.method, summary, expected, show(name))
