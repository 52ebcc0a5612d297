"""One server gives equivalent requests the same answer."""

import re
from collections.abc import Iterable
from itertools import pairwise

from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, pointer, same, walk
from mcp_skew.oracle.compare.deltas import Delta, Effect, deltas
from mcp_skew.oracle.equivalence import Respect, Said, differences, equivalent_requests
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.handler_calls import HANDLER_METHODS
from mcp_skew.oracle.places import named_by
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import REQUESTS
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import RELATION
from mcp_skew.oracle.traits import Topic

# One form three times and another once, or each twice: fewer could be an answer that alternates.
_LEAST_REQUESTS = 4
# A tossed coin passes for a fault in one play of eight, so in one of sixteen million runs of this many.
_REPEATS = 8

_VARIES = Skipped("the answer varies by itself")
_NO_ANSWER = Skipped("one of the equivalent requests got no answer from the MCP server")
_REPORTED = Skipped("the handler may be reporting what it was given")
_NEEDS_LENGTH = Skipped("a server may reject a body that has no Content-Length")

# By how many of the two forms are served. One cause can show in all three ways, so they share an id.
_TITLES = ("How a request is refused", "Whether a request is served", "The result of a request")


@rule(
    "equivalent-requests",
    RELATION,
    REQUESTS,
    needs="one request in several forms",
    defers_to=("request-answered", "http-header-match"),
    repeats=_REPEATS,
)
@about(Topic.REQUEST)
def equivalent_requests_agree(view: ServerView) -> Checks:
    """Requests that mean the same get the same answer, whatever their form.

    They may differ in member order, white space, escapes, id, an unknown member, absent or empty `params` and
    `arguments`, a split write, the spelling of headers, or the unrelated messages before them. The wording of an error
    is not compared. One form must get the same answer before and after the other, in each of several plays.
    """
    if len(view.exchanges) < _LEAST_REQUESTS or not view.revision_known:
        return
    for group in equivalent_requests(view, _LEAST_REQUESTS):
        plain = [one for one in group if not differences(group[0], one)]
        for variant in (one for one in group if one not in plain):
            alike = [one for one in group if not differences(variant, one)]
            if variant is alike[0] and _is_enclosed(group, plain, alike):
                yield _compared(view, plain, alike)


def _is_enclosed(group: list[Said], plain: list[Said], variants: list[Said]) -> bool:
    """True if the plain form also comes after the other, and one of the two comes twice running."""
    twice = any(not differences(*pair) and pair[0] in (*plain, *variants) for pair in pairwise(group))
    return twice and plain[-1].exchange.at > variants[-1].exchange.at


def _compared(view: ServerView, plain: list[Said], variants: list[Said]) -> Breach | Skipped | None:
    first, variant = plain[0], variants[0]
    if variant.is_chunked and not same(get(variant.exchange.reply, "id"), variant.exchange.id):
        return _NEEDS_LENGTH
    if not all(map(_is_answered, (*plain, *variants))):
        return _NO_ANSWER
    if any(_changes(own[0].exchange, one.exchange) for own in (plain, variants) for one in own[1:]):
        return _VARIES
    if not (changes := _changes(first.exchange, variant.exchange)):
        return PASS
    respects, served = differences(first, variant), [_is_served(one.exchange) for one in (first, variant)]
    if all(served) and _may_be_reported(first, variant):
        return _REPORTED
    x, what = variant.exchange, " and ".join(respect.label.format(name) for respect, name in respects)
    expected, observed = _shown(first.exchange), _shown(x)
    if all(served):
        place = pointer(changes[0].path)
        expected, observed = (f"{show(value)} at {place}" for value in (changes[0].old, changes[0].new))
    return Breach(
        x.method,
        f"{_TITLES[sum(served)]} depends on {what}",
        f"as for the equivalent request {show(first.exchange.id)}: {expected}",
        observed,
        traits=frozenset(respect.format(name) for respect, name in respects),
        source=x,
        # A handler has a hand in how its own arguments are read, and none in the rest.
        item=named_by(x, view.revision_profile.catalog) if respects == [(Respect.ARGUMENTS, "")] else None,
    )


def _is_answered(said: Said) -> bool:
    return bool(said.exchange.replies or said.exchange.refused) and (
        not said.http or said.http.reached_server
    )


def _is_served(x: Exchange) -> bool:
    return x.result is not ABSENT and get(x.result, "isError") is not True


def _answer(x: Exchange) -> Json:
    """What is compared. An error's text may quote the input, so only its kind counts."""
    if _is_served(x):
        return {"result": x.result}
    return {"refusal": x.status if x.refused else None, "code": None if x.code is ABSENT else x.code}


def _changes(one: Exchange, other: Exchange) -> list[Delta]:
    if (ours := _answer(one)) == (theirs := _answer(other)) and same(ours, theirs):
        return []
    return [delta for delta in deltas([ours], [theirs]) if delta.effect is not Effect.RESPELLED]


def _shown(x: Exchange) -> str:
    parts = [f"HTTP {x.status}"] * x.refused + ([show(x.reply)] if x.replies else [])
    return " ".join(parts)


def _may_be_reported(plain: Said, variant: Said) -> bool:
    """True if two results of a handler differ as they would if it gave back its own input."""
    if plain.exchange.method not in HANDLER_METHODS:
        return False
    ours, theirs = (encode(one.exchange.result).lower() for one in (plain, variant))
    respects = {respect for respect, _ in differences(plain, variant)}
    # What is printed in another order has the same characters. Two values that change places do too, so
    # the result must also name what it prints.
    if respects & {Respect.HEADER_CASE, Respect.HEADER_ORDER}:
        return sorted(ours) == sorted(theirs) and _names(theirs, dict(variant.headers)) > 1
    if Respect.ORDER in respects:
        members = {str(path[-1]) for path, _ in walk(variant.exchange.param()) if path}
        return sorted(ours) == sorted(theirs) and _names(theirs, members) > 1
    if respects & {Respect.ARGUMENTS, Respect.IN_META} and ours.count(b"{}") != theirs.count(b"{}"):
        return True
    added = {*variant.unknown_members, *(name for name, _ in {*variant.headers} - {*plain.headers})}
    return _names(theirs, added) > 0


def _names(result: bytes, names: Iterable[str]) -> int:
    """How many of the names stand in a result as a key does in JSON or in a program's own notation."""
    quoted = (re.escape(encode(name.lower())[1:-1]) for name in names)
    return sum(bool(re.search(rb"""(?<![a-z])%b(\\?['"]|[:=])""" % name, result)) for name in quoted)
