"""How a fuzzer's bytes stand for a case."""

from dataclasses import replace

from hypothesis_mcp.case import Case, CaseError, Pause, Send
from hypothesis_mcp.generate.http import is_sendable
from hypothesis_mcp.generate.mutation import MAX_STEPS
from hypothesis_mcp.jsontext import encode, parse

MAX_BYTES = 16_384
_LONGEST_PAUSE_MS = 300


def to_bytes(case: Case) -> bytes:
    return encode(case.to_json())


def from_bytes(data: bytes, revisions: list[str], transport: str) -> Case:
    """A stored case; or else a byte that picks the revision, and then a message on each line. It may have no steps."""
    try:
        case = Case.from_json(parse(data))
    except CaseError:
        revision = revisions[data[0] % len(revisions)] if data else revisions[0]
        case = Case(revision, tuple(map(Send, data[1:].split(b"\n"))))
    steps = (Pause(min(one.ms, _LONGEST_PAUSE_MS)) if isinstance(one, Pause) else one for one in case.steps)
    revision = case.revision if case.revision in revisions else revisions[-1]
    case = replace(case, revision=revision, steps=tuple(steps)[: 4 * MAX_STEPS], transport=transport)
    return case if transport == "stdio" or is_sendable(case) else replace(case, steps=())
