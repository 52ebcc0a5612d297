"""Agreeing on a protocol version, in both eras."""

from hypothesis_mcp.jsontext import ABSENT, get, items
from hypothesis_mcp.spec.revisions import V2025_11_25, V2026_07_28, VERSION_KEY
from mcp_skew.oracle.classify import InputDefect
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show
from mcp_skew.oracle.rules.errors import coded, having
from mcp_skew.oracle.server_view import ServerView

_NEGOTIATION = "basic/lifecycle#version-negotiation"
# Published before the first revision that has a schema, and still accepted by some SDKs.
_PRE_RELEASE = "2024-10-07"


def _handshakes(view: ServerView) -> list[tuple[str, str]]:
    """The version asked for and the version answered, in each lawful handshake that succeeded."""
    pairs = (
        (exchange.input.param("protocolVersion"), get(exchange.result, "protocolVersion"))
        for exchange in view.answered("initialize")
        if exchange.is_lawful
    )
    return [(asked, got) for asked, got in pairs if isinstance(got, str)]


@rule("version-negotiated", MUST, _NEGOTIATION, until=V2025_11_25, needs="a successful initialize")
def version_negotiated(view: ServerView) -> Checks:
    """`initialize` gets the version asked for if the server supports it, else one that it does."""
    for asked, got in _handshakes(view):
        if got == asked and asked not in (*view.spec.revisions, _PRE_RELEASE):
            summary = "A version that does not exist is agreed to"
            yield Breach("initialize", summary, "a version that the server supports", show(got), "echoed")
        elif got != asked and asked in view.profile.proposed:
            summary = "A version is refused that the server itself proposes"
            yield Breach("initialize", summary, show(asked), show(got), "refused")
        else:
            yield KEPT


@rule(
    "version-offered-is-latest",
    SHOULD,
    _NEGOTIATION,
    until=V2025_11_25,
    needs="an initialize that is answered with another version",
)
def version_offered_is_latest(view: ServerView) -> Checks:
    """The version that a server offers in place of an unsupported one is its latest."""
    latest = max(view.profile.legacy, default="")
    for asked, got in _handshakes(view):
        # A client that asks for an old version may not know the latest, so only a newer one is telling.
        if got != asked and asked > latest and asked[:1].isdigit() and asked not in view.profile.proposed:
            summary = "An older version is offered than the server's latest"
            yield Breach("initialize", summary, show(latest), show(got)) if got < latest else KEPT


@rule(
    "unsupported-version",
    MUST,
    "basic/versioning#protocol-version-negotiation",
    since=V2026_07_28,
    needs="a 2026-07-28 request with an unknown version",
)
def unsupported_version(view: ServerView) -> Checks:
    """Each request with an unsupported version gets -32022, which names it and the supported ones."""
    exchanges = [
        x for x in having(view, InputDefect.UNSUPPORTED_VERSION) if _has_no_other_flaw(x.input.message, view)
    ]
    yield from coded(exchanges, "An unsupported version", -32022, refuse=True)
    for exchange in exchanges:
        data, asked = get(exchange.reply, "error", "data"), exchange.input.param("_meta", VERSION_KEY)
        if exchange.code == -32022 and (
            get(data, "requested") != asked or view.revision not in items(data, "supported")
        ):
            expected = f"data.requested {show(asked)}, and data.supported with {view.revision} in it"
            yield Breach(
                exchange.method, "Error -32022 does not name the versions", expected, show(data), "data"
            )


def _has_no_other_flaw(message: object, view: ServerView) -> bool:
    """Whether the version is all that a server could object to before it dispatches."""
    method, schema = get(message, "method"), view.schema
    served = method in ("server/discover", "tools/list", "prompts/list", "resources/list")
    plain = get(message, "params", "cursor") is ABSENT and view.revision in view.profile.serves(method)
    return served and plain and not schema.flaws(schema.params(method), get(message, "params"))
