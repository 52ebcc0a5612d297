"""The acceptable outcomes for each defect of an input. Rules read this table and keep no lists of their own."""

from dataclasses import dataclass, replace
from enum import StrEnum

from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.oracle.traits import InputDefect as D
from mcp_skew.oracle.traits import Layer


class Reply(StrEnum):
    OWED = "owed"
    """Leaving the request unanswered breaks a MUST."""
    OPTIONAL = "optional"
    """No MUST asks for a reply, but one that comes is judged."""
    UNSPECIFIED = "unspecified"
    """The specification does not say what happens next."""


class Success(StrEnum):
    ACCEPTABLE = "yes"
    IF_IT_MAY_EXIST = "if it may exist"
    """A server need not list all that it has, so the rule has to show that this thing does not exist."""
    WRONG = "no"


@dataclass(frozen=True)
class Expectation:
    reply: Reply = Reply.OWED
    codes: tuple[int, ...] = ()
    """The acceptable error codes, the best first. If there are none, any will do."""
    success: Success = Success.ACCEPTABLE
    layer: Layer | None = None
    modern_codes: tuple[int, ...] = ()
    """Replaces `codes` from 2026-07-28."""
    may_be_unreadable: bool = False
    """True if a server may reject the message before it has read the id, or seen that there is none."""
    transports_may_differ: bool = False
    compared_as: D | None = None
    """The defect whose differences between targets this one's are reported with."""

    def codes_on(self, revision: str) -> tuple[int, ...]:
        return self.modern_codes if self.modern_codes and is_modern(revision) else self.codes


_MALFORMED = Expectation(Reply.OPTIONAL, may_be_unreadable=True, transports_may_differ=True)
_OPTIONAL = Expectation(Reply.OPTIONAL)
_UNSPECIFIED = Expectation(Reply.UNSPECIFIED)
_UNLISTED = Expectation(success=Success.IF_IT_MAY_EXIST)

EXPECTATIONS: dict[D, Expectation] = {
    D.NOT_JSON: replace(_MALFORMED, codes=(-32700, -32600), layer=Layer.PARSER),
    D.DOUBTFUL: replace(_MALFORMED, layer=Layer.PARSER),
    D.BAD_ENVELOPE: replace(_MALFORMED, codes=(-32600, -32602, -32601), layer=Layer.ENVELOPE),
    D.BAD_ID: replace(_MALFORMED, codes=(-32600, -32602, -32601)),
    D.BATCH: replace(_MALFORMED, reply=Reply.UNSPECIFIED, layer=Layer.ENVELOPE),
    D.AMBIGUOUS: replace(_MALFORMED, reply=Reply.UNSPECIFIED, layer=Layer.ENVELOPE),
    D.STRAY_RESPONSE: _OPTIONAL,
    D.BAD_ANSWER: _OPTIONAL,
    D.EARLY: replace(_UNSPECIFIED, transports_may_differ=True),
    D.MIXED_ERA: _UNSPECIFIED,
    D.REPEATED_HANDSHAKE: _UNSPECIFIED,
    D.REUSED_ID: _UNSPECIFIED,
    D.HTTP: _UNSPECIFIED,
    D.UNKNOWN_METHOD: replace(_UNLISTED, codes=(-32601,), layer=Layer.DISPATCH),
    D.OTHER_REVISION: Expectation(layer=Layer.DISPATCH),
    D.WRONG_KIND: replace(_OPTIONAL, layer=Layer.DISPATCH),
    D.UNDECLARED: Expectation(codes=(-32601, -32602)),
    D.UNSUPPORTED_VERSION: Expectation(codes=(-32022,), success=Success.WRONG),
    D.MISSING_META: Expectation(codes=(-32602,), success=Success.WRONG, layer=Layer.PARAMS),
    # Some SDKs validate `_meta` as part of the envelope.
    D.BAD_META: replace(_OPTIONAL, layer=Layer.PARAMS, may_be_unreadable=True, compared_as=D.INVALID_PARAMS),
    D.INVALID_PARAMS: Expectation(codes=(-32602, -32600), layer=Layer.PARAMS),
    D.UNKNOWN_TOOL: _UNLISTED,
    D.BAD_ARGUMENTS: Expectation(),
    D.UNKNOWN_PROMPT: Expectation(codes=(-32602,), success=Success.WRONG),
    D.MISSING_ARGUMENT: Expectation(codes=(-32602,), success=Success.WRONG),
    D.UNKNOWN_RESOURCE: replace(_UNLISTED, codes=(-32002, -32602), modern_codes=(-32602,)),
    D.ODD_URI: Expectation(),
    D.UNKNOWN_REFERENCE: Expectation(),
    D.UNKNOWN_CURSOR: replace(_UNLISTED, codes=(-32602,)),
    D.UNKNOWN_TASK: replace(_UNLISTED, codes=(-32602,)),
    D.UNDECLARED_EXTENSION: Expectation(codes=(-32021,), success=Success.WRONG),
    D.UNASKED_INPUT: Expectation(),
}

UNSPECIFIED = frozenset(defect for defect, row in EXPECTATIONS.items() if row.reply is Reply.UNSPECIFIED)
NO_REPLY_OWED = frozenset(defect for defect, row in EXPECTATIONS.items() if row.reply is not Reply.OWED)
UNREADABLE = frozenset(defect for defect, row in EXPECTATIONS.items() if row.may_be_unreadable)
MALFORMED = frozenset(defect for defect in UNREADABLE if EXPECTATIONS[defect].layer is not Layer.PARAMS)
"""Unreadable for a reason outside the params: such a message is not plainly a notification or a response."""
