"""What a server puts in a sampling request."""

from collections.abc import Iterator

from hypothesis_mcp.jsontext import Json, encode, get, items
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import declares
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.model.identity import Token
from mcp_skew.oracle.questions import questions
from mcp_skew.oracle.registry import PASS, Breach, Checks, about, rule, show
from mcp_skew.oracle.rules.clauses import since
from mcp_skew.oracle.rules.common import REVISION_KNOWN
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import MUST, SHOULD
from mcp_skew.oracle.traits import Topic

_SAMPLE = "sampling/createMessage"
_PAGE = "client/sampling#"
_BALANCE = _PAGE + "tool-use-and-result-balance"


class Imbalance(Token):
    MIXED = "mixed", "mixes tool results with other content"
    NO_RESULT = "no result", "has a tool use with no result in the next message"
    NO_USE = "no use", "has a tool result that matches no tool use"


def _blocks(message: Json, role: str) -> list[Json]:
    content = get(message, "content")
    return [] if get(message, "role") != role else content if isinstance(content, list) else [content]


def _ids(blocks: list[Json], kind: str, member: str) -> set[bytes]:
    ids = (get(block, member) for block in blocks if get(block, "type") == kind)
    return {encode(id) for id in ids if isinstance(id, str)}


def _imbalances(messages: list[Json]) -> Iterator[tuple[Imbalance, Json]]:
    """Each with the message that shows it."""
    used: set[bytes] = set()
    for message, following in zip(messages, [*messages[1:], None], strict=False):
        uses = _ids(_blocks(message, "assistant"), "tool_use", "id")
        results = _ids(own := _blocks(message, "user"), "tool_result", "toolUseId")
        used |= uses
        if uses - _ids(_blocks(following, "user"), "tool_result", "toolUseId"):
            yield Imbalance.NO_RESULT, message
        if results and any(get(block, "type") != "tool_result" for block in own):
            yield Imbalance.MIXED, message
        if results - used:
            yield Imbalance.NO_USE, message


@rule("sampling-tool-results", MUST, _BALANCE, since(V2025_11_25), needs="a tool that samples with tools")
@about(_SAMPLE, Topic.INPUT_REQUIRED, requires=(REVISION_KNOWN,))
def sampling_tool_results(view: ServerView) -> Checks:
    """In a sampling request, the message after a use of tools holds a result for each use, and nothing else."""
    clauses = {Imbalance.MIXED: _PAGE + "tool-result-messages", Imbalance.NO_USE: "schema#toolresultcontent"}
    for question in questions(view, _SAMPLE):
        messages = items(question.param("messages"))
        if any(_ids(_blocks(message, "assistant"), "tool_use", "id") for message in messages):
            yield PASS
        for kind, message in _imbalances(messages):
            summary, expected = f"A sampling request {kind.label}", "one result for each use, in one message"
            clause = Clause.on(view.revision, clauses.get(kind, _BALANCE))
            yield Breach(
                _SAMPLE, summary, expected, show(message), kind, clause=clause, source=question.source
            )


@rule(
    "sampling-context-declared",
    SHOULD,
    _PAGE + "capabilities",
    since(V2025_11_25),
    needs="a tool that samples",
)
@about(_SAMPLE, Topic.INPUT_REQUIRED, requires=(REVISION_KNOWN,))
def sampling_context_declared(view: ServerView) -> Checks:
    """A sampling request asks for context from servers only if the client declared `sampling.context`."""
    for question in questions(view, _SAMPLE):
        yield PASS
        wanted = question.param("includeContext")
        if wanted in ("thisServer", "allServers") and not declares(question.declared, "sampling.context"):
            summary = (
                "A sampling request asks for context, though the client did not declare sampling.context"
            )
            yield Breach(
                _SAMPLE, summary, 'no includeContext, or "none"', show(wanted), source=question.source
            )
