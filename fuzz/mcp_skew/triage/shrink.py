"""Reduce a Case for as long as it still fails the same way.

Every candidate is strictly smaller by `size`, so reduction ends by itself.
Nothing here knows where a case came from or why it fails.
"""

import re
import string
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from time import monotonic
from typing import TypeVar

from hypothesis_mcp.case import Case, Pause, Send, Step, messages
from hypothesis_mcp.case.tokens import METADATA
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, parse, put, same, walk

T = TypeVar("T", bound=Sequence[object])

# Byte-wise edits of a long message stop at this many pieces; it is halved again once shorter.
_MOST_PIECES = 32
# A list with more items is halved first, as dropping them one by one would use up the tries.
_LONG_LIST = 4
_SHORT_TEXT = 8
# The bounds on shrinking one case.
MAX_PLAYS = 400
MAX_SECONDS = 20.0
# A case of more steps than this is a connection's history. It gets longer, and only whole steps are removed.
_HISTORY = 32
_HISTORY_SECONDS = 80.0
# The ids that cases are given on a shared connection, and those of the harness's own requests there.
_SHIFTED_ID = re.compile(rb"(?<![\d.])(?:70\d{7}|10000\d{5})(?![\d.])")
# Generated cases use the ids below this.
_SPARE_ID = 100
# Of two cases of one length, the one with the plainer bytes is the smaller: "a", then 1, then any letter or digit.
_PLAIN = (b"a", b"a1", (string.ascii_letters + string.digits).encode())


def size(case: Case) -> tuple[int, int, int, int, int]:
    data = b"".join(step.data + b"".join(step.answers) for step in case.sends) + case.capabilities
    options = sum((not s.wait) + (not s.newline) + len(s.answers) + len(s.take) for s in case.sends)
    options += sum(len(step.edit) for step in case.sends)
    for http in (step.http for step in case.sends if step.http):
        options += 1 + bool(http.to) + sum(1 + len(value or "") for _, value in http.headers)
    # An empty string and id 0 are special cases of their own, so they count as longer than "a" and 1.
    length = len(data) + 2 * data.count(b':""') + data.count(b'"id":0') + options + (not case.handshake)
    unprintable = sum(not (32 < byte < 127) for byte in data[:4096])
    unplain = sum(len(data[:4096].translate(None, one)) for one in _PLAIN)
    return len(case.steps), length, unprintable, unplain, variety(case)


def variety(case: Case) -> int:
    """How many different messages the case has, their ids aside."""
    return len({repr((get(step.message, "method"), get(step.message, "params"))) for step in case.sends})


async def shrink(case: Case, fails: Callable[[Case], Awaitable[bool]]) -> Case:
    tried, deadline = {case}, monotonic() + (_HISTORY_SECONDS if len(case.steps) > _HISTORY else MAX_SECONDS)
    while True:
        for candidate in _candidates(case):
            if len(tried) > MAX_PLAYS or monotonic() > deadline:
                return case
            if candidate not in tried and size(candidate) < size(case):
                tried.add(candidate)
                if await fails(candidate):
                    case = candidate
                    break
        else:
            return case


def _candidates(case: Case) -> Iterator[Case]:
    for steps in _fewer_steps(case.steps):
        keeps_pauses = _pauses(case.steps) & {*steps} <= _pauses(steps)
        if keeps_pauses and not all(isinstance(step, Pause) for step in steps):
            yield replace(case, steps=steps)
    yield _with_short_ids(case)
    if len(case.sends) > 2 and len({repr(get(step.message, "method")) for step in case.sends}) == 1:
        # What matters may be how many there are, and not that they overlap.
        yield replace(case, steps=tuple(replace(step, wait=True) for step in case.sends))
        yield from _one_message_repeated(case)
    if len(case.steps) > _HISTORY:
        return
    # A fault that also shows after the usual opening has nothing to do with the lack of one.
    if case.role == "server" and all(get(step.message, "method") != "initialize" for step in case.sends):
        yield replace(case, handshake=True)
    for capabilities in _simpler_values(parse(case.capabilities)):
        if isinstance(capabilities, dict):
            yield replace(case, capabilities=encode(capabilities))
    if len(case.steps) == 1 and case.sends:
        yield replace(case, steps=(replace(case.sends[0], wait=True),))
    if len(case.steps) > 1 and case.handshake and case.role == "server":
        # The last step may matter only for being the next, and must then not be blamed.
        yield case.with_step(len(case.steps) - 1, Send.json(messages.harmless(case.revision, _SPARE_ID)))
    for index, step in enumerate(case.steps):
        for simpler in _simpler_steps(step) if isinstance(step, Send) else ():
            yield case.with_step(index, simpler)


def _fewer_steps(steps: tuple[Step, ...]) -> Iterator[tuple[Step, ...]]:
    # A fault that takes many messages needs some from every piece of a history, but seldom of every method.
    methods = [repr(get(step.message, "method")) if isinstance(step, Send) else "" for step in steps]
    is_history = len(steps) > _HISTORY
    for method in dict.fromkeys(methods[:-4:-1]) if is_history else ():
        yield tuple(step for step, own in zip(steps, methods, strict=True) if own == method)
    yield from _without_pieces(steps)
    for method in dict.fromkeys(methods) if is_history else ():
        yield tuple(step for step, own in zip(steps, methods, strict=True) if own != method)


def _one_message_repeated(case: Case) -> Iterator[Case]:
    """Every step with the parameters of the shortest. A leak survives that, and a fault of their order does not."""
    sent = [step.message for step in case.sends]
    if variety(case) > 1 and all(isinstance(get(message, "params"), dict) for message in sent):
        params = min((message["params"] for message in sent), key=lambda one: len(encode(one)))
        yield replace(case, steps=tuple(Send.json(message | {"params": params}) for message in sent))


def _with_short_ids(case: Case) -> Case:
    """Ids from a shared connection are renumbered together, so that a cancellation still names its request."""
    numbers: dict[bytes, bytes] = {}

    def short(match: re.Match[bytes]) -> bytes:
        return numbers.setdefault(match[0], b"%d" % (_SPARE_ID + 1 + len(numbers)))

    steps = (
        replace(s, data=_SHIFTED_ID.sub(short, s.data)) if isinstance(s, Send) else s for s in case.steps
    )
    return replace(case, steps=tuple(steps))


def overlaps(case: Case) -> bool:
    """True if a step goes ahead without the reply to an earlier one."""
    return any(map(_goes_ahead, case.steps[:-1]))


def may_race(case: Case) -> bool:
    """As `overlaps`; but a client also has its caller's calls beside the server's bytes."""
    return overlaps(case) or (case.role == "client" and len(case.steps) > 2)


def races(case: Case) -> int:
    """How many steps go ahead with neither a reply nor a pause, so that timing may decide the outcome."""
    return sum(map(_goes_ahead, case.steps[:-1])) - len(_pauses(case.steps))


def _goes_ahead(step: Step) -> bool:
    return isinstance(step, Send) and not step.wait


def _pauses(steps: Sequence[Step]) -> set[Step]:
    """The steps that a pause gives time to get under way. Without it, a smaller case would be a race."""
    return {step for step, then in pairwise(steps) if _goes_ahead(step) and isinstance(then, Pause)}


def _simpler_steps(step: Send) -> Iterator[Send]:
    # `wait` stays as it is: a fault of overlapping requests may survive without it, but only as a race.
    yield from (replace(step, newline=True), replace(step, take=(), edit=()), replace(step, edit=()))
    yield from (replace(step, answers=fewer) for fewer in _without_pieces(step.answers))
    if step.http and step.http.to not in METADATA:
        yield replace(step, http=None)
        for fewer in _without_pieces(step.http.headers):
            yield replace(step, http=replace(step.http, headers=fewer))
    for simpler in (replace(step, data=data) for data in _simpler_bytes(step)):
        # The arguments of a call that is left running are what keeps it running.
        if step.wait or same(*(get(one.message, "params", "arguments") for one in (step, simpler))):
            yield simpler
    for index, answer in enumerate(step.answers):
        for less in filter(lambda value: isinstance(value, dict), _simpler_values(parse(answer))):
            yield replace(step, answers=(*step.answers[:index], encode(less), *step.answers[index + 1 :]))


def _without_pieces(whole: T) -> Iterator[T]:
    """The sequence less one piece, for ever smaller pieces."""
    piece = (len(whole) + 1) // 2
    while piece and len(whole) <= piece * _MOST_PIECES:
        for start in range(0, len(whole), piece):
            yield whole[:start] + whole[start + piece :]  # type: ignore[operator]
        piece = (piece + 1) // 2 if piece > 1 else 0


def _simpler_bytes(step: Send) -> Iterator[bytes]:
    if step.message is not ABSENT:
        yield from map(encode, _simpler_values(step.message))
    if not step.is_canonical:
        if step.message is not ABSENT:
            yield encode(step.message)
        elif (text := step.data.decode(errors="replace")).encode() != step.data:
            # Dropping the bytes that are not UTF-8 could leave an empty id or name.
            yield text.replace("\ufffd", "a").encode()
        yield from map(b"\n".join, _without_pieces(step.data.split(b"\n")))
        yield from _shallower(step.data)
        yield from _without_pieces(step.data)


def _shallower(data: bytes) -> Iterator[bytes]:
    """Deep nesting only stays JSON if brackets go in pairs."""
    for opening, closing in ((b"[", b"]"), (b'{"a":', b"}")):
        count = len(data) // 4
        while count > 8:
            if opening * count in data and closing * count in data:
                yield data.replace(opening * count, b"", 1).replace(closing * count, b"", 1)
            count //= 2


def _simpler_values(message: Json) -> Iterator[Json]:
    if isinstance(message, list):
        yield from message
    places = list(walk(message))
    for path, value in places:
        if isinstance(value, list) and len(value) > _LONG_LIST:
            yield from (
                put(message, path, half) for half in (value[: len(value) // 2], value[len(value) // 2 :])
            )
    for path, _ in places:
        if path:
            yield put(message, path, ABSENT)
    for path, value in places:
        # A shorter method is another method, or an unknown one that reads like noise.
        if path[-1:] not in (("jsonrpc",), ("method",)):
            for simpler in _simpler(value):
                yield put(message, path, simpler)


def _simpler(value: Json) -> Iterator[Json]:
    if isinstance(value, str):
        yield from ("a", 1, "1") if len(value) > 2 else ("a", "1")
        yield from (value[: len(value) // 2], value[len(value) // 2 :]) if len(value) > 1 else ()
        yield from (value[:at] + value[at + 1 :] for at in range(len(value)) if _is_short_and_odd(value))
    elif type(value) in (int, float):
        yield from (1, 0, 2, 0.5, *[-1] * (value < 0))
    elif isinstance(value, dict | list) and value:
        yield type(value)()
        inside = value.values() if isinstance(value, dict) else value
        yield from (item for item in inside if type(item) is type(value))


def _is_short_and_odd(text: str) -> bool:
    """Halves can keep two unusual characters together, though only one of them matters."""
    return 2 < len(text) <= _SHORT_TEXT and not (text.isascii() and text.isprintable())
