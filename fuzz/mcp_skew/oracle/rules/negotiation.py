"""Agreeing on a protocol version, in both eras."""

from hypothesis_mcp.jsontext import ABSENT, get, items
from hypothesis_mcp.spec.revisions import VERSION_KEY, D, E
from mcp_skew.oracle.classify import Fault
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show
from mcp_skew.oracle.rules.errors import coded, having
from mcp_skew.oracle.server_view import Dialogue

_NEGOTIATION = "basic/lifecycle#version-negotiation"
# Published before the first revision that has a schema, and still accepted by some SDKs.
_PRE_RELEASE = "2024-10-07"


def _handshakes(dialogue: Dialogue) -> list[tuple[str, str]]:
    """The version asked for and the version answered, in each lawful handshake that succeeded."""
    pairs = (
        (exchange.input.param("protocolVersion"), get(exchange.result, "protocolVersion"))
        for exchange in dialogue.answered("initialize")
        if exchange.is_lawful
    )
    return [(asked, got) for asked, got in pairs if isinstance(got, str)]


@rule("version-negotiated", MUST, _NEGOTIATION, until=D, needs="a successful initialize")
def version_negotiated(dialogue: Dialogue) -> Checks:
    """`initialize` gets the version asked for if the server supports it, else one that it does."""
    for asked, got in _handshakes(dialogue):
        if got == asked and asked not in (*dialogue.spec.revisions, _PRE_RELEASE):
            summary = "A version that does not exist is agreed to"
            yield Breach("initialize", summary, "a version that the server supports", show(got), "echoed")
        elif got != asked and asked in dialogue.profile.proposed:
            summary = "A version is refused that the server itself proposes"
            yield Breach("initialize", summary, show(asked), show(got), "refused")
        else:
            yield KEPT


@rule(
    "version-offered-is-latest",
    SHOULD,
    _NEGOTIATION,
    until=D,
    needs="an initialize that is answered with another version",
)
def version_offered_is_latest(dialogue: Dialogue) -> Checks:
    """The version that a server offers in place of an unsupported one is its latest."""
    latest = max(dialogue.profile.legacy, default="")
    for asked, got in _handshakes(dialogue):
        # A client that asks for an old version may not know the latest, so only a newer one is telling.
        if got != asked and asked > latest and asked[:1].isdigit() and asked not in dialogue.profile.proposed:
            summary = "An older version is offered than the server's latest"
            yield Breach("initialize", summary, show(latest), show(got)) if got < latest else KEPT


@rule(
    "unsupported-version",
    MUST,
    "basic/versioning#protocol-version-negotiation",
    since=E,
    needs="a 2026-07-28 request with an unknown version",
)
def unsupported_version(dialogue: Dialogue) -> Checks:
    """Each request with an unsupported version gets -32022, which names it and the supported ones."""
    exchanges = [
        x
        for x in having(dialogue, Fault.UNSUPPORTED_VERSION)
        if _has_no_other_flaw(x.input.message, dialogue)
    ]
    yield from coded(exchanges, "An unsupported version", -32022, refuse=True)
    for exchange in exchanges:
        data, asked = get(exchange.reply, "error", "data"), exchange.input.param("_meta", VERSION_KEY)
        if exchange.code == -32022 and (
            get(data, "requested") != asked or dialogue.revision not in items(data, "supported")
        ):
            expected = f"data.requested {show(asked)}, and data.supported with {dialogue.revision} in it"
            yield Breach(
                exchange.method, "Error -32022 does not name the versions", expected, show(data), "data"
            )


def _has_no_other_flaw(message: object, dialogue: Dialogue) -> bool:
    """Whether the version is all that a server could object to before it dispatches."""
    method, schema = get(message, "method"), dialogue.schema
    served = method in ("server/discover", "tools/list", "prompts/list", "resources/list")
    plain = get(message, "params", "cursor") is ABSENT and dialogue.revision in dialogue.profile.serves(
        method
    )
    return served and plain and not schema.flaws(schema.params(method), get(message, "params"))
