"""Leave out most of the cases that only repeat one of another revision or transport. No I/O happens here.

Most cases are a lone message that an SDK reads with the same code however it came. Each target still gets each
of those once in its era. Elsewhere one is played if it is the first of its kind there, or by lot.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

from hypothesis_mcp.case import Case
from hypothesis_mcp.generate.clients import is_from_schema
from hypothesis_mcp.jsontext import Json, get, walk
from hypothesis_mcp.spec.methods import SUBJECTS
from hypothesis_mcp.spec.revisions import V2025_06_18, is_modern
from mcp_skew.model.variant import Role, Transport
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.batches import Batch
from mcp_skew.search.client_sampling import scene_key

ONE_IN: Final = 10
"""The lot. It goes by the seed, so this many seeds in a row play every case of the sweep."""

# A transport has to carry these unchanged: escapes, white space, and whatever is not ASCII.
_UNUSUAL_BYTES = re.compile(rb"\\u....|\\.|[^!-~]")
_BYTES_READ = 2_000


def sampled(
    batches: Sequence[Batch], targets: Sequence[ProbedTarget], seed: int, *, is_gate: bool = True
) -> list[Batch]:
    """The batches, each saying what to leave out. A gate's `targets` are the variants of the old and the new one."""
    left_out: dict[int, set[tuple[Transport, int]]] = {batch.number: set() for batch in batches}
    played: dict[str, set[object]] = defaultdict(set)
    # What is played only once gets the cheaper transport. In a gate it gets the revision that most peers
    # speak, and in a run the one that most releases do, so that they can be compared.
    for transport in Transport:
        sides = [one for one in targets if one.variant.transport is transport]
        kinds: set[object] = set()
        for batch in sorted(batches, key=lambda one: one.revision, reverse=is_gate):
            speakers = [
                played[one.variant.target] for one in sides if batch.revision in one.profile.by_revision
            ]
            if len(speakers) < 1 + is_gate:
                continue
            for index, case in enumerate(batch.cases):
                is_scene = is_gate and case.role == Role.CLIENT and not is_from_schema(case)
                if not (is_scene or _is_routine(case)) or sides[0].adapted(case) is None:
                    continue
                said, own = (
                    ({scene_key(case, transport)}, set())
                    if is_scene
                    else (_said(case, is_gate), _kinds(case))
                )
                is_repeat = own <= kinds and all(said <= theirs for theirs in speakers)
                if is_repeat and (index + seed) % ONE_IN:
                    left_out[batch.number].add((transport, index))
                    continue
                kinds |= own
                for theirs in speakers:
                    theirs |= said
    return [replace(batch, left_out=frozenset(left_out[batch.number])) for batch in batches]


def _is_routine(case: Case) -> bool:
    """False for a conversation, an opening, a case that is made for HTTP, and what is no lone message."""
    if not case.handshake or case.transport != Transport.STDIO:
        return False
    if case.role == Role.CLIENT:
        return is_from_schema(case)
    return len(case.steps) == len(case.sends) == 1 and case.sends[0].is_canonical and bool(_method(case))


def _method(case: Case) -> str:
    return method if isinstance(method := get(case.sends[-1].message, "method"), str) else ""


def _said(case: Case, is_gate: bool) -> set[object]:
    """What has to be compared once in each era: a server's whole input, and each value that a client reads."""
    era = is_modern(case.revision)
    if case.role == Role.SERVER:
        # A run begins on a revision without structured output, so it makes each lawful call again with that.
        is_call = not is_gate and not case.label and _method(case) == "tools/call"
        return {(era, is_call and case.revision >= V2025_06_18, case.capabilities, case.steps)}
    # A client reads a content block with one model, in whichever result or request it comes.
    found = walk(case.sends[-1].message)
    return {(era, case.label.startswith("broken"), path[-2:], _outline(value)) for path, value in found}


def _outline(value: Json) -> object:
    """An object's members, and its `type`, which tells the arms of a union apart."""
    if isinstance(value, dict):
        return frozenset(value), str(value.get("type"))
    return len(value) if isinstance(value, list) else repr(value)


def _kinds(case: Case) -> set[object]:
    """Each respect in which a revision or a transport may treat the case in a way of its own."""
    step, method = case.sends[-1], _method(case)
    subject = get(step.message, "params", SUBJECTS[method]) if method in SUBJECTS else None
    # What `_meta` asks for can change how the reply travels.
    asked = tuple(meta) if isinstance(meta := get(step.message, "params", "_meta"), dict) else ()
    # The label of a broken value ends with the place where it is broken.
    flaw = case.label.partition(" at ")[2] or case.label
    of_the_era = (flaw, str(get(step.message, "id")), len(step.data).bit_length())
    unusual = _UNUSUAL_BYTES.findall(step.data, endpos=_BYTES_READ)
    own = (method, str(subject), asked, case.label if case.role == Role.CLIENT else bool(case.label))
    return {(case.revision, own), *((is_modern(case.revision), one) for one in (*of_the_era, *unusual))}
