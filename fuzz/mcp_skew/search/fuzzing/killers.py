"""Recognise and make near copies of an input that has killed a lane's process. No I/O happens here.

Each death costs a start, and the new process would soon make another input with the same deadly value.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from hypothesis_mcp.case import Case, Send, messages
from hypothesis_mcp.jsontext import ABSENT, encode, get, walk
from hypothesis_mcp.spec.methods import SUBJECTS

# Each may cost a whole timeout.
_MOST_CALLS = 3


class Killers:
    def __init__(self, killers: Sequence[Case], survivors: Iterable[Case]) -> None:
        """What is deadly in a killer is taken to be all the values that no survivor has in the same place."""
        harmless = {value for case in survivors for value in _values(case)} if killers else set()
        self._deadly = [values for case in killers if (values := _values(case) - harmless)]

    def include_one_like(self, case: Case) -> bool:
        return bool(self._deadly) and any(map(_values(case).issuperset, self._deadly))


def plain_calls(killer: Case) -> Iterator[Case]:
    """Its last calls of handlers, each alone and with nothing but its name and arguments.

    Whatever else is odd in a killer would get the blame for a handler that hangs, and no plainer copy will be made.
    """
    calls = [one.message for one in killer.sends if str(get(one.message, "method")) in SUBJECTS]
    for call in calls[-_MOST_CALLS:] if killer.role == "server" else ():
        given = ((name, get(call, "params", name)) for name in (SUBJECTS[call["method"]], "arguments"))
        params = {name: value for name, value in given if value is not ABSENT}
        step = Send.json(messages.request(killer.revision, call["method"], params))
        yield replace(killer, steps=(step,), handshake=True, schedule=b"")


def _values(case: Case) -> set[bytes]:
    """Each value in the params, with its place and with what the message asks for."""
    return {
        encode([str(get(step.message, "method")), str(get(params, "name")), path, value])
        for step in case.sends
        if (params := get(step.message, "params")) is not ABSENT
        for path, value in walk(params)
        if not isinstance(value, dict | list) and path[:1] != ("_meta",)
    }
