"""A `requestState` passes through the client, so a server cannot trust it."""

import base64
import re

from hypothesis_mcp.jsontext import ABSENT, same
from hypothesis_mcp.spec.methods import SUBJECTS
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.questions import asking, same_request
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, rule
from mcp_skew.oracle.rules.clauses import MODERN
from mcp_skew.oracle.rules.common import REVISION_KNOWN
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_WARNING, SHOULD
from mcp_skew.oracle.traits import InputDefect, Topic

_CLAUSE = "basic/patterns/mrtr#server-requirements-basic-workflow"
_NEEDS = "a tool that gives a requestState"
_UNUSED = Skipped("the server was not shown to depend on its requestState")


def _decoded(state: str) -> list[bytes]:
    """The bytes that a lax Base64 decoder reads from each dotted part. Several texts have the same."""
    parts = (part.partition("=")[0].replace("+", "-").replace("/", "_") for part in state.split("."))
    digits = (re.sub(r"[^A-Za-z0-9_-]", "", part) for part in parts)
    return [base64.urlsafe_b64decode(one[: len(one) - (len(one) % 4 == 1)] + "==") for one in digits]


def _issuers(view: ServerView, retry: Exchange) -> list[Exchange]:
    """The requests that were given a state before this one was sent."""
    earlier = (x for x in asking(view) if (x.answered_at or 0) < retry.at)
    return [x for x in earlier if isinstance(x.result.get("requestState"), str)]


def _retries(view: ServerView) -> list[Exchange]:
    """Requests with a state, that were given one earlier, and that have nothing else wrong with them."""
    sound = (x for x in view.answered(*SUBJECTS) if x.is_valid or x.input.only(InputDefect.UNASKED_INPUT))
    # A server may take an empty state for none.
    stateful = (x for x in sound if x.param("requestState") not in (ABSENT, "") and not x.cancelled_at)
    return [x for x in stateful if any(same_request(first, x) for first in _issuers(view, x))]


def _altered(view: ServerView) -> list[Exchange]:
    return [
        x
        for x in _retries(view)
        if all(
            _decoded(x.param("requestState")) != _decoded(one.result["requestState"])
            for one in _issuers(view, x)
        )
    ]


def _reads_state(view: ServerView, accepted: Exchange) -> bool:
    """True if the same retry failed with an altered state."""
    alike = (x for x in _altered(view) if same_request(x, accepted))
    return any(
        same(x.param("inputResponses"), accepted.param("inputResponses")) and not x.succeeded for x in alike
    )


@rule("request-state-verified", IMPLIED_WARNING, _CLAUSE, MODERN, needs=_NEEDS)
@about(InputDefect.UNASKED_INPUT, requires=(REVISION_KNOWN,))
def request_state_verified(view: ServerView) -> Checks:
    """A server that depends on its `requestState` does not complete a request whose state was altered.

    It depends on the state if another alteration makes the retry fail. This is a warning, because the MUST
    holds only where tampering can do harm, which cannot be seen from outside.
    """
    for retry in _altered(view):
        if not retry.succeeded:
            yield PASS
        elif _reads_state(view, retry):
            yield Breach.of(retry, "A requestState that was altered is accepted", "an error")
        else:
            yield _UNUSED


@rule("request-state-bound", SHOULD, _CLAUSE, MODERN, needs="two tools that give a requestState")
@about(Topic.INPUT_REQUIRED, requires=(REVISION_KNOWN,))
def request_state_bound(view: ServerView) -> Checks:
    """A server that depends on its `requestState` does not accept one that it gave for another tool."""
    for retry in _retries(view):
        owners = [x for x in _issuers(view, retry) if x.result["requestState"] == retry.param("requestState")]
        # Which arguments a state is bound to is the server's choice.
        if not owners or any(_same_handler(x, retry) for x in owners):
            continue
        if not retry.succeeded:
            yield PASS
        elif _reads_state(view, retry):
            yield Breach.of(
                retry, "A requestState that was given for another request is accepted", "an error"
            )
        else:
            yield _UNUSED


def _same_handler(one: Exchange, other: Exchange) -> bool:
    member = SUBJECTS[str(other.method)]
    return one.method == other.method and same(one.param(member), other.param(member))
