"""Decide whose code has to change for a finding. No I/O happens here.

What a handler does and what a list holds are the author's. Parsing, framing and sessions are the SDK's.
Looking a name up is the SDK's under a high-level API, and the author's under a low-level one.
The corpus overrides all that where it records what the release does without the author's code.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from hypothesis_mcp.jsontext import get
from hypothesis_mcp.spec.methods import METHODS
from mcp_skew.model.finding import Finding
from mcp_skew.model.identity import Basis, Verdict
from mcp_skew.model.ownership import Blame, Owner, Recognition, SdkInUse
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.oracle.handler_calls import HANDLER_METHODS
from mcp_skew.oracle.traits import InputDefect
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.targets.ecosystems import ecosystem_of, parse_release
from mcp_skew.targets.families import packages
from mcp_skew.triage.check import expectation


class Part(Enum):
    """The part of a server that a finding is about."""

    CONTENT = auto()
    DISPATCH = auto()
    PROTOCOL = auto()
    EITHER = auto()
    """Both have a hand in it."""


_RULES = {
    Part.CONTENT: """
        handler-exception handler-succeeds stdout-only-messages output-schema structured-as-text
        tool-names tool-schemas-valid tool-references-resolve header-marks-valid tool-arguments-validated
        embedded-resources-declared uri-valid uri-template-valid mime-type-valid last-modified-valid icon-valid
        binary-is-base64 content-type-negotiated completion-limit progress-valid extension-ids-valid
        elicitation-form-usable elicitation-url-valid elicitation-error-valid elicitation-complete-known
        elicitation-answer-validated sampling-tool-results sampling-context-declared updates-subscribed
        within-negotiated no-early-requests declared-modes-only no-server-requests list-answered
        auth-follows-specification auth-https
    """,
    Part.DISPATCH: """
        unknown-tool-refused prompt-error-code resource-not-found completion-error-code invalid-cursor
        cursor-stable pages-end pages-partition foreign-cursor tool-order-stable list-change-announced method-served
    """,
    Part.EITHER: """
        result-shape message-shape meta-key-format trace-context-valid feature-declared
        exits-on-eof http-origin time-in-proportion equivalent-requests log-level-respected logs-on-request
        http-session-unique sse-origin sse-own-stream auth-token-required auth-invalid-token auth-challenge
        auth-resource-metadata auth-resource-identifier auth-server-metadata auth-names-scopes
    """,
}
PARTS = {rule: part for part, names in _RULES.items() for rule in names.split()}
"""Any other rule is about the protocol."""

# These rules judge whatever was asked, so it is the input that says which part failed.
_BY_INPUT = ("server-survives", "request-answered", "no-internal-error")
_ANSWERED_BY_SDK = ("ping", "server/discover")
_LOOK_UPS = {
    *(
        InputDefect.UNKNOWN_TOOL,
        InputDefect.UNKNOWN_PROMPT,
        InputDefect.UNKNOWN_RESOURCE,
        InputDefect.ODD_URI,
    ),
    *(InputDefect.UNKNOWN_REFERENCE, InputDefect.UNKNOWN_CURSOR, InputDefect.MISSING_ARGUMENT),
    InputDefect.BAD_ARGUMENTS,
}


def is_protocol_rule(rule: str) -> bool:
    """True if a release of an SDK fares the same under it whatever server is built on it."""
    return rule not in PARTS and rule != "no-internal-error" and not rule.endswith("-as-declared")


def with_owner(finding: Finding, targets: Sequence[ProbedTarget], corpus: Sequence[SavedCase]) -> Finding:
    own = {one.variant.target: one for one in targets if one.variant.target in finding.targets}
    # A handler's own id is in no record, and its aliases are those of the same symptom in any handler.
    ids = {finding.id} if finding.failure.cause.item else {*finding.ids}
    records = [saved for saved in corpus if saved.id in ids]
    if finding.groups:
        return replace(finding, blames=dict.fromkeys(own, Blame(_of_change(finding, [*own.values()]))))
    return replace(finding, blames={name: _blame(finding, target, records) for name, target in own.items()})


def _of_change(finding: Finding, targets: Sequence[ProbedTarget]) -> Owner:
    """One script on two SDKs differs by the SDKs. Two servers on the same release differ by their own code."""
    if all(one.prepared.sdk for one in targets):
        return Owner.SDK
    sdks = {one.sdk and (one.sdk.package, one.sdk.versions) for one in targets}
    return Owner.SERVER if finding.where and len(sdks) == 1 else Owner.UNKNOWN


def _blame(finding: Finding, target: ProbedTarget, records: Sequence[SavedCase]) -> Blame:
    if not target.prepared.is_user_server:
        installed = target.prepared.sdk
        if installed is None or not installed.is_release:
            return Blame(Owner.SDK if installed else Owner.UNKNOWN)
        return Blame(Owner.SDK, _fixed_in(records, installed.package, installed.version))
    part, sdk = _part(finding), target.sdk
    if sdk is None:
        return Blame(Owner.SERVER if part is Part.CONTENT else Owner.UNKNOWN)
    recorded = _recorded(records, sdk)
    is_authors = {
        Part.CONTENT: not (recorded == {"fails"} and sdk.dispatches and not finding.failure.location),
        Part.DISPATCH: not sdk.dispatches and _is_served(finding, target),
        Part.PROTOCOL: recorded == {"passes"} and sdk.known_by is Recognition.INSTALLED,
        Part.EITHER: recorded == {"passes"},
    }[part]
    if is_authors and finding.verdict.condemns:
        return Blame(Owner.SERVER)
    if part is Part.EITHER and "fails" not in recorded:
        return Blame(Owner.UNKNOWN)
    return Blame(Owner.SDK, _fixed_in(records, sdk.package, sdk.versions[-1]) if recorded else None)


def _part(finding: Finding) -> Part:
    cause = finding.failure.cause
    reaches = any(get(step.message, "method") in HANDLER_METHODS for step in finding.case.sends)
    if cause.item or finding.failure.location:
        return Part.CONTENT
    if finding.failure.is_in_sdk:
        return Part.PROTOCOL
    # An author asks the client for things. It is the SDK that answers a message of the wrong revision.
    if cause.rule == "within-negotiated" and cause.key in METHODS and not reaches:
        return Part.PROTOCOL
    if cause.rule not in _BY_INPUT:
        return PARTS.get(cause.rule, Part.PROTOCOL)
    if cause.traits and cause.traits <= _LOOK_UPS:
        return Part.DISPATCH
    # A request that reaches the author's code, or a valid one that may, can fail in either.
    is_handlers_death = cause.verdict is Verdict.CRASH and reaches and bool(finding.where or finding.tools)
    # A crash that left a traceback has no traits. Its basis says whether the input was valid.
    is_valid = not cause.traits and (
        cause.verdict is not Verdict.CRASH or finding.failure.basis is Basis.IMPLIED
    )
    is_sdks_method = finding.failure.method in _ANSWERED_BY_SDK and not reaches
    return Part.EITHER if is_handlers_death or (is_valid and not is_sdks_method) else Part.PROTOCOL


def _is_served(finding: Finding, target: ProbedTarget) -> bool:
    """An SDK turns away a method of a capability that is not declared, before the author's code sees it."""
    return target.profile.revisions[-1] in target.profile.serves(str(finding.failure.method))


def _recorded(records: Sequence[SavedCase], sdk: SdkInUse) -> set[str]:
    """What the corpus says of the releases that it may be, or of the nearest earlier ones."""
    versions = sdk.versions if sdk.package in packages() else ()
    known = (expectation(saved, "", sdk.package, version) for saved in records for version in versions)
    return {str(one[0]) for one in known if one and (one[1] or one[0] == "fails")} - {"blocked"}


def _fixed_in(records: Sequence[SavedCase], package: str, version: str) -> str | None:
    current = ecosystem_of(package).sort_key(version)
    passing = ((parse_release(name), name) for saved in records for name in saved.passes_on)
    later = [(own[1], name) for own, name in passing if own and own[0] == package and own[1] > current]
    return min(later)[1] if later else None
