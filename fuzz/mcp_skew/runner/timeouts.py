"""Decide how long each case waits, from what the target has been seen to ignore or to hang on."""

from typing import Final

from hypothesis_mcp.case import Case, HangUp, Send
from mcp_skew.model.trace import Setup
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.rules import View
from mcp_skew.oracle.server_view import ServerView, inputs_of
from mcp_skew.protocol.waiting import WaitPolicy
from mcp_skew.runner.target import ProbedTarget

REPRODUCE_FRACTION: Final = 0.1
"""The share of the timeout that is enough to reproduce a silence, though not to confirm it."""

# Shares of the timeout: for a call whose question has been answered, and for calls still running at the end.
_AFTER_ANSWER = 0.02
_LINGER = 0.125

Kinds = set[frozenset[str]]


class Timeouts:
    def __init__(self) -> None:
        self._ignored: Kinds = set()
        """Kinds of input that have had the full timeout once, in vain, and need not have it again."""
        self._hung_on: Kinds = set()

    def policy(self, target: ProbedTarget, case: Case, careful: bool, fraction: float) -> WaitPolicy:
        """Even a reply that is not expected gets `fraction` of the timeout."""

        def inputs(step: Send) -> list[Exchange]:
            return inputs_of(step, Setup.of(case), target.profile, target.spec)

        def timeout_fraction(step: Send) -> float:
            if step.answers:
                # After an unlawful answer the server may rightly wait for a better one.
                return max(fraction, _AFTER_ANSWER)
            found = inputs(step)
            if any(not x.batched and x.is_owed_reply and not _is_among(x, self._ignored) for x in found):
                return 1
            share = fraction if any(x.is_defined for x in found) else min(fraction, REPRODUCE_FRACTION)
            # A barrier that is sent before the process has even started would use it up for nothing.
            starting = min(2 * target.start_seconds / target.timeout, 0.9)
            return share if case.handshake else max(share, starting)

        def expects_hang(step: Send) -> bool:
            kinds = self._hung_on if fraction < 1 else set()
            return bool(kinds) and any(_is_among(x, kinds) for x in inputs(step))

        # An interpreter takes a while to wind down, and a false alarm would cost a start.
        linger = target.timeout * max(fraction, _LINGER * (2 if HangUp() in case.steps else 1))
        return WaitPolicy(target.timeout, careful, timeout_fraction, expects_hang, linger)

    def learn(self, view: View) -> None:
        if not isinstance(view, ServerView):
            return
        for exchange in () if view.trace.wait_cut_short else view.exchanges:
            if view.is_silent(exchange) and exchange.is_owed_reply and not exchange.circumstances:
                self._ignored.add(_kind(exchange))
        if view.trace.ended and len(view.exchanges) == 1:
            self._hung_on.add(_kind(view.exchanges[0]))


def _kind(exchange: Exchange) -> frozenset[str]:
    return exchange.traits_by_layer or frozenset([str(exchange.method)])


def _is_among(exchange: Exchange, kinds: Kinds) -> bool:
    described = exchange.traits_by_layer | {str(exchange.method)}
    return any(kind <= described for kind in kinds)
