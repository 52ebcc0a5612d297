"""How a fuzzer's bytes stand for a case."""

from dataclasses import replace

from hypothesis_mcp.case import Case, CaseError, Pause, Send, Step
from hypothesis_mcp.generate.http import is_sendable
from hypothesis_mcp.jsontext import encode, parse

MAX_BYTES = 16_384
_LONGEST_PAUSE_MS = 300
_MOST_STEPS = 40


def to_bytes(case: Case) -> bytes:
    return encode(case.to_json())


def from_bytes(data: bytes, revisions: list[str], transport: str, role: str = "server") -> Case:
    """A stored case; or else a byte that picks the revision, and then a message on each line. It may have no steps."""
    try:
        case = Case.from_json(parse(data))
    except CaseError:
        revision = revisions[data[0] % len(revisions)] if data else revisions[0]
        case = Case(revision, tuple(map(Send, data[1:].split(b"\n"))))
    return fitted(case, revisions, transport, role)


def fitted(case: Case, revisions: list[str], transport: str, role: str) -> Case:
    """The case as a lane can play it. It has no steps if there is no such case."""
    revision = case.revision if case.revision in revisions else revisions[-1]
    is_too_long = len(case.steps) > _MOST_STEPS or any(map(_is_long_pause, case.steps))
    if is_too_long or (case.revision, case.transport, case.role) != (revision, transport, role):
        steps = tuple(Pause(_LONGEST_PAUSE_MS) if _is_long_pause(one) else one for one in case.steps)
        case = replace(
            case, revision=revision, steps=steps[:_MOST_STEPS], transport=str(transport), role=str(role)
        )
    return case if transport != "http" or role == "client" or is_sendable(case) else replace(case, steps=())


def _is_long_pause(step: Step) -> bool:
    return isinstance(step, Pause) and step.ms > _LONGEST_PAUSE_MS
