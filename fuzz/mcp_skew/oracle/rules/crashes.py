"""The server stays up."""

from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import METHODS
from hypothesis_mcp.spec.revisions import V2024_11_05, V2025_03_26, V2026_07_28
from mcp_skew.model.finding import SERVER
from mcp_skew.model.identity import Basis, Token, Verdict
from mcp_skew.model.trace import Ended, Paused
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.expectations import MALFORMED
from mcp_skew.oracle.handler_calls import is_plain_call, overdue_calls, raised_by
from mcp_skew.oracle.registry import PASS, Breach, Checks, Former, Skipped, rule
from mcp_skew.oracle.rules.clauses import JSON_RPC_ERROR, PER_REQUEST_VERSION
from mcp_skew.oracle.rules.common import in_words, with_subject
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import CRASH, Strength
from mcp_skew.oracle.traits import Circumstance

_LIVENESS = {V2024_11_05: "basic/utilities/ping#behavior-requirements", V2026_07_28: PER_REQUEST_VERSION}
_DIES = {
    "exited": "The server exits",
    "unresponsive": "The server stops answering",
    "unreachable": "The server is unreachable",
    "out of memory": "The server runs out of memory",
}
_EXPECTED = "the server goes on answering"
# If shrinking leaves this many messages, the last of them is no more to blame than the others.
_MANY = 8
# The same holds for this many of one method and subject, sent one after another.
_MANY_ALIKE = 3
# A runtime gives these whatever went wrong, and which of them is seen can depend on timing.
_USUAL_STATUSES = (None, 0, 1)


class NoInput(Token):
    """What a server died of before it was sent any message."""

    HANDSHAKE = "the handshake", "the handshake"
    EMPTY_REQUEST = "a bodiless HTTP request", "an HTTP request with no body"


class History(Token):
    """What a server died of, where no one message is to blame."""

    MANY_MESSAGES = "many messages", "{} messages on one connection"


@rule("server-survives", Strength(Verdict.CRASH, Basis.IMPLIED), _LIVENESS, needs="any input")
def server_survives(view: ServerView) -> Checks:
    """Whatever came before, a server whose pipes are open still answers ping, or `server/discover`.

    No clause binds a server whose client has broken the protocol, so after such input the basis is robustness.
    """
    if (ended := view.trace.ended) is None:
        yield PASS
        return
    if overdue_calls(view):
        yield Skipped("the server may still be busy with a call")
        return
    observed = "; ".join(filter(None, (str(ended), ended.exception)))
    if view.exchanges:
        breach, last = _after_input(view, ended, observed), view.exchanges[-1]
        if is_plain_call(last) and not last.traits and not last.replies:
            breach = breach._replace(is_handlers_own=True, raised=raised_by(view, last))
    else:
        when = NoInput.EMPTY_REQUEST if view.has_header_override else NoInput.HANDSHAKE
        breach = Breach(None, _title(ended, when.label), "a reply", observed, when)
    if ended.status not in _USUAL_STATUSES and not breach.key.endswith(str(ended.site)):
        # With no traceback, the status is all that tells one exit from another.
        formerly = breach.formerly or (Former(key=breach.key),)
        breach = breach._replace(key=f"{breach.key}, status {ended.status}", formerly=formerly)
    if ended.how == "out of memory":
        # A blow-up and a hang on one kind of input are two faults.
        formerly = breach.formerly or (Former(key=breach.key),)
        breach = breach._replace(key=f"{breach.key}, {ended.how}", formerly=formerly)
    if view.defects or view.has_header_override:
        breach = breach._replace(strength=CRASH, clause=_how_to_refuse(view))
    yield breach


def _after_input(view: ServerView, ended: Ended, observed: str) -> Breach:
    culprit, traits = view.exchanges[-1], view.exchanges[-1].traits_by_layer
    if view.unanswered and ended.how == "unresponsive" and Circumstance.CANCELS_RUNNING not in traits:
        culprit, traits = view.exchanges[0], frozenset([Circumstance.SERVER_WAITING])
    kind = culprit.kind if culprit.kind in ("notification", "response") else "request"
    # Cancelling a request as it is being answered runs other code than cancelling one that is under way.
    is_racing = Circumstance.CANCELS_RUNNING in traits and Paused() not in view.trace.events
    racing: frozenset[str] = frozenset([Circumstance.RACING_CANCEL] if is_racing else [])
    title = _title(ended, _described(culprit, racing or traits, view))
    breach = Breach(culprit.method, title, _EXPECTED, observed, kind, traits | racing, source=culprit)
    by_input = Former(key=breach.key, traits=breach.traits)
    count, is_one_method = len(view.exchanges), len({x.method for x in view.exchanges}) == 1
    is_repeated = len({*map(_named, view.exchanges)}) == 1 and traits.isdisjoint(Circumstance)
    if count >= _MANY or (count >= _MANY_ALIKE and is_one_method and is_repeated):
        number = f"{count} {culprit.method}" if is_one_method and culprit.method in METHODS else count
        title = f"{_DIES[ended.how]} after {History.MANY_MESSAGES.label.format(number)}"
        breach = Breach(
            None, title, _EXPECTED, observed, History.MANY_MESSAGES, item=SERVER, formerly=(by_input,)
        )
    # A traceback tells causes apart better than the input does.
    if (ended.status or view.trace.setup.transport != "stdio") and ended.site:
        formerly = () if ended.site_was_read_before else (by_input,)
        return breach._replace(key=f"{kind} {ended.site}", traits=racing, formerly=formerly)
    return breach


def _title(ended: Ended, what: str) -> str:
    return f"{_DIES[ended.how]} {'on' if ended.how in ('exited', 'out of memory') else 'after'} {what}"


def _described(culprit: Exchange, traits: frozenset[str], view: ServerView) -> str:
    """The input that a server died of, and the one or two messages that it took before that."""
    what = in_words(traits) or ("an empty line" if culprit.kind == "blank" else f"a valid {_named(culprit)}")
    if culprit.kind == "notification" and culprit.input.defects and Circumstance.RACING_CANCEL not in traits:
        what = f"a notification with {what}"
    # A circumstance already says what the other messages have to do with it.
    if len(view.exchanges) in (2, 3) and traits.isdisjoint(Circumstance):
        what += f", following {' and '.join(map(_named, view.exchanges[:-1]))}"
    return what


def _named(exchange: Exchange) -> str:
    if exchange.method not in METHODS:
        return (
            exchange.kind if exchange.kind in ("notification", "response", "request") else "malformed input"
        )
    return with_subject(exchange)


def _how_to_refuse(view: ServerView) -> Clause:
    """The clause that gives a server a better way than dying to deal with the faulty input."""
    faulty = [x for x in view.exchanges if x.input.defects] or view.exchanges
    if any(not MALFORMED.isdisjoint(x.input.defects) for x in faulty[-1:]):
        return Clause.on(view.revision, JSON_RPC_ERROR)
    page = "basic/messages" if view.revision < V2025_03_26 else "basic/index"
    heading = "notifications" if any(x.kind == "notification" for x in faulty[-1:]) else "responses"
    return Clause.on(view.revision, f"{page}#{heading}")
