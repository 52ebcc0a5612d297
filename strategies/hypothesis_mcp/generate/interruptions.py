"""A request and what interrupts it, as a space: operation, interruption, timing, id and spelling of headers.

The sweep covers it pairwise, less the corners that cost a process and add little. Hypothesis draws from all of it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import count

from hypothesis import strategies as st

from hypothesis_mcp.case import Case, HangUp, Http, Pause, Send, Step, messages
from hypothesis_mcp.generate import boundaries
from hypothesis_mcp.generate.header_forms import FRAMINGS, OWN_SESSION, Spelling, respelled
from hypothesis_mcp.generate.scenes import FILTERS, MOST_SLOW, UNDER_WAY, Scenes, questions
from hypothesis_mcp.generate.spaces import all_pairs
from hypothesis_mcp.jsontext import Json, encode, put
from hypothesis_mcp.spec.revisions import LEGACY


class Operation(Enum):
    HARMLESS = auto()
    LIST = auto()
    CALL = auto()
    PROMPT = auto()
    READ = auto()
    COMPLETE = auto()
    SLOW_CALL = auto()
    ASKING_CALL = auto()
    """A call that waits for the client's answer."""
    LISTEN = auto()


class Interruption(Enum):
    CANCEL = auto()
    CANCEL_TWICE = auto()
    CANCEL_AS_TEXT = auto()
    """A cancellation of "7" for request 7."""
    CANCEL_AS_NUMBER = auto()
    CANCEL_OTHER = auto()
    TWIN_ID = auto()
    """The same request again, as "7" for 7 or the reverse."""
    OTHER_ID = auto()
    REUSED_ID = auto()
    MALFORMED = auto()
    INITIALIZE = auto()
    HANG_UP = auto()
    """The end of input on stdio, and a dropped connection on HTTP."""
    DELETE = auto()


class Timing(Enum):
    UNDER_WAY = auto()
    TOGETHER = auto()
    BEFORE = auto()
    AFTER = auto()


Id = int | str

_LASTING = (Operation.SLOW_CALL, Operation.ASKING_CALL, Operation.LISTEN)
_CANCELS = (Interruption.CANCEL, Interruption.CANCEL_TWICE)
_LOOK_ALIKES = (Interruption.CANCEL_AS_TEXT, Interruption.CANCEL_AS_NUMBER, Interruption.TWIN_ID)
_ENDINGS = (Interruption.HANG_UP, Interruption.DELETE, Interruption.INITIALIZE)
# The others are carried over from stdio.
_ON_HTTP = (*_ENDINGS, Interruption.TWIN_ID, Interruption.OTHER_ID)

_LARGE = 2**53 - 2
_IDS: tuple[Id, ...] = (7, "7", -7, "id7", _LARGE)
# A connection takes 0 and the empty string only once, and a cancelled call uses it up, so these share a case.
_ODD_IDS: tuple[Id, ...] = (0, "", *_IDS[1:4], _LARGE - 1000)
_OWN_IDS = (messages.OWN_ID_AS_TEXT, None, "", -1, 0.5, 2**63)
_SPARE_ID = 90
# Long enough for a slow call to have finished.
_FINISHED = Pause(200)


@dataclass(frozen=True)
class Scenario:
    operation: Operation
    interruption: Interruption
    timing: Timing
    ids: tuple[Id, ...]
    """The operation is started once with each, which is also its progress token."""
    spelling: Spelling | None = None
    """On HTTP, of the requests that follow the operation's own."""

    @property
    def makes_sense(self) -> bool:
        """False for an id that has no twin, or for a request after the end."""
        if self.interruption is Interruption.HANG_UP:
            return self.timing is not Timing.BEFORE
        kinds = {Interruption.CANCEL_AS_TEXT: int, Interruption.CANCEL_AS_NUMBER: str}
        has_twins = all(
            _twin(id) is not None and type(id) is kinds.get(self.interruption, type(id)) for id in self.ids
        )
        return has_twins or self.interruption not in _LOOK_ALIKES

    @property
    def is_swept(self) -> bool:
        """What lasts is interrupted while it runs, and what is quick at the other moments."""
        operation, interruption, timing = self.operation, self.interruption, self.timing
        is_call = operation in (Operation.SLOW_CALL, Operation.ASKING_CALL)
        # These may use up a process. A cancellation meets the other ids in a case of its own.
        is_costly = interruption in (*_ENDINGS, Interruption.REUSED_ID) or (
            is_call and interruption in _CANCELS
        )
        if (
            not self.makes_sense
            or interruption is Interruption.CANCEL_TWICE
            or (is_costly and self.ids != _IDS[:1])
        ):
            return False
        if operation is Operation.ASKING_CALL:
            # After anything else it would go on waiting.
            ends = timing is Timing.UNDER_WAY and interruption in (Interruption.HANG_UP, Interruption.DELETE)
            return ends or (interruption, timing) == (Interruption.TWIN_ID, Timing.TOGETHER)
        if operation is Operation.LISTEN:
            return timing is Timing.UNDER_WAY and interruption is not Interruption.REUSED_ID
        if operation is Operation.SLOW_CALL:
            is_repeat = interruption is Interruption.CANCEL_AS_TEXT and self.ids != _IDS[:1]
            return timing is Timing.UNDER_WAY and not is_repeat
        if is_costly:
            # The end of input after a reply is among the ways to write, and on HTTP leaves nothing to drop.
            is_plain = timing is Timing.AFTER and operation is Operation.HARMLESS
            return is_plain and interruption is not Interruption.HANG_UP
        return timing is not Timing.UNDER_WAY and interruption not in _LOOK_ALIKES[:2]


def _twin(id: Id) -> Id | None:
    if isinstance(id, int):
        return str(id) if id >= 0 else None
    return int(id) if id.isascii() and id.isdigit() and len(id) < 20 else None


def _requests(s: Scenes) -> dict[Operation, Sequence[tuple[str, Json]]]:
    """The method and params of the requests for each operation that the server has."""
    catalog, asking = s.catalog, [params for params, _ in s.catalog.asking]
    quick = [params for params in s.calls if params not in (*catalog.slow, *asking)]
    prompts = [catalog.least_params("prompts/get", name) for name in catalog.handlers("prompts/get")[:1]]
    found: dict[Operation, tuple[str, Sequence[Json]]] = {
        Operation.HARMLESS: (s.harmless().message["method"], [{}]),
        Operation.LIST: ("tools/list", [{}]),
        Operation.CALL: ("tools/call", quick[:1]),
        Operation.PROMPT: ("prompts/get", prompts),
        Operation.READ: ("resources/read", [{"uri": uri} for uri in catalog.uris][:1]),
        Operation.COMPLETE: ("completion/complete", catalog.completions()[:1]),
        Operation.SLOW_CALL: ("tools/call", catalog.slow[:MOST_SLOW]),
        # In the modern era a call that needs an answer ends, and is made again.
        Operation.ASKING_CALL: ("tools/call", [] if s.modern else asking[:1]),
        Operation.LISTEN: ("subscriptions/listen", [s.listen(FILTERS).message["params"]] if s.modern else []),
    }
    return {key: [(method, params) for params in every] for key, (method, every) in found.items() if every}


def _case(s: Scenes, scenario: Scenario, request: tuple[str, Json], transport: str) -> Case:
    operation, interruption, timing = scenario.operation, scenario.interruption, scenario.timing
    asks, overlaps = operation is Operation.ASKING_CALL, timing in (Timing.TOGETHER, Timing.UNDER_WAY)

    def start(id: Id, *, wait: bool) -> Send:
        params = put(request[1], ("_meta", "progressToken"), id)
        answers = (b"null",) if asks and timing is Timing.UNDER_WAY and not wait else ()
        return s.send(request[0], params, id, wait=wait, answers=answers)

    def interrupt(id: Id) -> list[Step]:
        other = id.swapcase() if isinstance(id, str) and id.islower() else _SPARE_ID + 1
        match interruption:
            case Interruption.CANCEL:
                return [s.cancel(id)]
            case Interruption.CANCEL_TWICE:
                return [s.cancel(id, reason="a")] * 2
            case Interruption.CANCEL_AS_TEXT | Interruption.CANCEL_AS_NUMBER:
                return [s.cancel(_twin(id))]
            case Interruption.CANCEL_OTHER:
                return [s.cancel(other)]
            case Interruption.TWIN_ID:
                return [start(id if (twin := _twin(id)) is None else twin, wait=True)]
            case Interruption.OTHER_ID | Interruption.REUSED_ID:
                return [start(other if interruption is Interruption.OTHER_ID else id, wait=True)]
            case Interruption.MALFORMED:
                return [Send(b"{")]
            case Interruption.INITIALIZE:
                hello = messages.initialize(LEGACY[-1] if s.modern else s.revision, id=_SPARE_ID + 2)
                in_session = transport == "http" and not s.modern
                return [spelled(Send.json(hello, http=Http(headers=(OWN_SESSION,)) if in_session else None))]
            case Interruption.HANG_UP:
                return [HangUp()]
            case Interruption.DELETE:
                return [spelled(Send(b"", http=Http("DELETE")))]

    def spelled(step: Send) -> Send:
        return respelled(s, step, scenario.spelling) if scenario.spelling else step

    # Waiting for a listen is waiting for it to be acknowledged.
    is_acknowledged = operation is Operation.LISTEN and timing is Timing.UNDER_WAY
    starts: list[Step] = [start(id, wait=is_acknowledged or not overlaps) for id in scenario.ids]
    starts += [UNDER_WAY] if timing is Timing.UNDER_WAY and not is_acknowledged else []
    hits = [step for id in scenario.ids for step in interrupt(id)]
    steps = [*hits, *starts] if timing is Timing.BEFORE else [*starts, *hits]
    ends_on_http = transport == "http" and interruption in _ENDINGS
    if ends_on_http and interruption is Interruption.HANG_UP:
        # What was due to the dropped request could now reach one that is like it.
        steps.append(spelled(start(_SPARE_ID, wait=True)))
    elif ends_on_http or interruption in _CANCELS:
        if operation in _LASTING:
            steps.append(_FINISHED if ends_on_http and operation is Operation.SLOW_CALL else UNDER_WAY)
        if interruption is not Interruption.DELETE:
            steps.append(spelled(s.harmless(_SPARE_ID)))
    return replace(s.case(*steps, declaring=s.capable if asks else None), transport=transport)


def _interruptions(s: Scenes, transport: str) -> list[Interruption]:
    """Only a legacy session on HTTP can be deleted."""
    own = _ON_HTTP if transport == "http" else Interruption
    return [one for one in own if one is not Interruption.DELETE or (transport == "http" and not s.modern)]


def cancelled_slow_calls(s: Scenes) -> Iterator[Case]:
    """The sweep's plainest cancellations, without which nothing shows how a cancelled request ends."""
    scenario = Scenario(Operation.SLOW_CALL, Interruption.CANCEL, Timing.UNDER_WAY, _IDS[:1])
    return (_case(s, scenario, request, "stdio") for request in _requests(s).get(scenario.operation, ()))


def swept_interruptions(s: Scenes, transport: str = "stdio") -> Iterator[Case]:
    requests = _requests(s)
    kinds = [
        one for one in _interruptions(s, transport) if one is not Interruption.INITIALIZE or not s.modern
    ]
    dimensions: list[Sequence[object]] = [list(requests), kinds, list(Timing), [(id,) for id in _IDS]]
    if transport == "http":
        rows = all_pairs(Scenario, [*dimensions, (None, *FRAMINGS)], lambda one: one.is_swept)
        # A connection that is dropped before its response has begun.
        rows += [
            Scenario(one, Interruption.HANG_UP, Timing.TOGETHER, (7,)) for one in _LASTING if one in requests
        ]
    else:
        rows = all_pairs(Scenario, dimensions, lambda one: one.is_swept)
        rows += [
            Scenario(one, Interruption.CANCEL_TWICE, Timing.UNDER_WAY, _ODD_IDS)
            for one in _LASTING
            if one in requests
        ]
    large = count(_LARGE, -1)
    for row in rows:
        # A large id is not renumbered, so each use of it has its own.
        own = replace(row, ids=(next(large),)) if row.ids == (_LARGE,) else row
        yield from (_case(s, own, request, transport) for request in requests[row.operation])


def drawn_interruptions(s: Scenes) -> st.SearchStrategy[Case]:
    """For stdio. Where they are carried over to HTTP, their headers are mutated like any others."""
    requests = _requests(s)
    # Load can change which calls are slow, and that must not shift the draws that follow.
    operations = st.sampled_from([*requests, *(one for one in _LASTING if one in requests)])
    ids = st.sampled_from(_IDS) | st.sampled_from(boundaries.LEGAL_IDS)
    parts = (st.sampled_from(_interruptions(s, "stdio")), st.sampled_from(Timing))
    scenarios = st.builds(
        Scenario, operations, *parts, st.lists(ids, min_size=1, max_size=2, unique=True).map(tuple)
    )
    sensible = scenarios.filter(lambda one: one.makes_sense)
    return sensible.map(lambda one: _case(s, one, requests[one.operation][0], "stdio"))


def racing_cancellations(s: Scenes) -> Case:
    """Each cancellation meets its request at another point on its way out, behind ever more others."""
    ids, steps = count(1), list[Step]()
    for ahead in range(4):
        steps += [s.call(params, next(ids), wait=False) for params in s.calls[:ahead]]
        steps += [s.harmless(last := next(ids), wait=False), s.cancel(last)]
    return s.case(*steps)


def misaddressed_answers(s: Scenes) -> Iterator[Case]:
    """The answer to a request of the server's, under each id that is nearly or not at all that request's."""
    for params, asked in s.catalog.asking[:1] if not s.modern else ():
        answer = messages.plain_answer(next(iter(questions(asked).values())))
        for id in _OWN_IDS:
            yield s.case(s.call(params, answers=(encode(answer | {"id": id}),)), declaring=s.capable)
