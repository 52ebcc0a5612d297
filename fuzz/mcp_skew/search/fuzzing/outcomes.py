"""Sum up what a target did with a case, so that a search can tell what it has not seen before. No I/O happens here."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hypothesis_mcp.jsontext import ABSENT, Json, get
from hypothesis_mcp.spec.methods import METHODS
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.oracle.auth_view import AuthView
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.places import named_by
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.runner.case_result import CaseResult

_WORD = re.compile(r"[A-Za-z]{3,}")
# Of an error's message: how much is read, and how many words stand for it.
_READ, _WORDS = 200, 6


class Outcomes(NamedTuple):
    """Each kind of input with the kind of answer that it got, as a number that is the same in every process."""

    coarse: frozenset[int]
    """They go by results, error codes and statuses, on which two releases can be expected to agree."""
    fine: frozenset[int]
    """They also go by the words of an error, and by the members of a result."""


def outcomes_of(played: CaseResult) -> Outcomes:
    view, ended = played.view, played.trace.ended
    assert not isinstance(view, AuthView)
    pairs = list(_of_server(view) if isinstance(view, ServerView) else _of_client(view))
    pairs += [((ended.how, ended.site), ())] if ended else []
    era = is_modern(played.case.revision)
    return Outcomes(_numbers((era, own) for own, _ in pairs), _numbers((era, *pair) for pair in pairs))


def pair_of(own: Iterable[int], other: Iterable[int]) -> int | None:
    """A number for the way in which two targets disagree on an input. None if they do not."""
    own, other = set(own), set(other)
    return None if own == other else min(_numbers([(sorted(own - other), sorted(other - own))]))


def digest_of(played: CaseResult) -> str:
    """Equal for two targets only if `diff` would find nothing between them on this case."""
    turns = played.outcome.turns if played.outcome else ()
    said = [(turn.name, turn.token, turn.parts) for turn in turns]
    return hashlib.sha256(repr(said).encode(errors="replace")).hexdigest()[:16]


def _numbers(values: Iterable[object]) -> frozenset[int]:
    return frozenset(zlib.crc32(repr(value).encode(errors="replace")) for value in values)


def _known(method: Json) -> str | None:
    return method if isinstance(method, str) and method in METHODS else None


def _of_server(view: ServerView) -> Iterator[tuple[object, object]]:
    for session in view.sessions:
        for x in session.exchanges:
            item = None if x.input.defects else named_by(x, session.revision_profile.catalog)
            asked = x.kind, _known(x.method), x.input.defects[:1], x.cancelled_at is not None
            yield (asked, item, x.status, _answer(x)), _details(x)
        yield from ((("says", _known(one.method)), ()) for one in session.initiated)
    for http in view.all_http:
        verb = http.verb if http.verb in ("GET", "POST", "DELETE") else None
        yield (verb, http.status, len(http.payloads) > 1), sorted(map(str, http.bad_headers))[:1]


def _answer(exchange: Exchange) -> object:
    if exchange.result is ABSENT:
        # The code may be one that the case itself has made up.
        return (
            exchange.code
            if type(exchange.code) is int and -33_000 < exchange.code <= 0
            else bool(exchange.replies)
        )
    return get(exchange.result, "isError") is True, get(exchange.result, "resultType") == "input_required"


def _details(exchange: Exchange) -> object:
    result = exchange.result
    said = (
        get(result, "content", 0, "text")
        if get(result, "isError") is True
        else get(exchange.reply, "error", "message")
    )
    if isinstance(said, str):
        # A word of the input that comes back says nothing of the path that it took.
        return [word for word in _WORD.findall(said[:_READ]) if word.encode() not in exchange.data][:_WORDS]
    return sorted(result) if isinstance(result, dict) else ()


def _of_client(view: ClientView) -> Iterator[tuple[object, object]]:
    for call in view.scripted:
        defects, outcome = sorted(view.defects_of[call])[:1], str(get(call.outcome, "event"))
        kind = str(get(call.outcome, "error")).partition(":")[0]
        yield (call.op, defects, call.cancelled, call.hung_up, outcome), (kind, min(len(call.requests), 3))
        for sent in call.sent:
            code = get(sent, "error", "code")
            yield (
                ("says", _known(get(sent, "method")), defects, code is ABSENT),
                code if type(code) is int else (),
            )
