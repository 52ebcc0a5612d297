"""Cases in which the server asks the client for something before it answers."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count, islice

from hypothesis_mcp.case import Case, Send, messages
from hypothesis_mcp.case.edits import Edit
from hypothesis_mcp.case.invented import never_issued
from hypothesis_mcp.catalog import own_defs
from hypothesis_mcp.generate.scenes import Scenes, questions
from hypothesis_mcp.jsontext import Json, get, items
from hypothesis_mcp.spec.revisions import V2025_11_25
from hypothesis_mcp.spec.shapes import Shapes, properties

_MOST_ASKING = 10
_MOST_CONTENTS = 6
_MOST_ALTERED = 2
_ROUNDS = 12
_STATE = "/params/requestState"
_EDITS = (
    *(Edit.of("truncate", kept) for kept in (0.5, 1)),
    *(Edit.of("change", where) for where in (0, 0.25, 0.5, 0.75, 1)),
    *(Edit.of("extend", suffix) for suffix in ("AAAA", ".a", "é", "\0")),
    *(Edit.of("set_member", index, value) for index in (0, 1) for value in (-1, 2**53, "a", None)),
)

Answers = dict[str, Json]


def round_trips(s: Scenes, every: slice) -> Iterator[Case]:
    """`every` picks among the many answers to a server."""
    # Where targets differ in what one call asks, the first is followed.
    by_call = {repr(params): (params, asked) for params, asked in reversed(s.catalog.asking)}
    asking = sorted(by_call.values(), key=s.catalog.asking.index)[:_MOST_ASKING]
    tried: set[str] = set()
    for params, asked in asking:
        plain = _plain(asked)
        yield _in_turn(s, params, asked, [plain, plain])
        for key, method in list(questions(asked).items())[:1]:
            for answers in _fitting_answers(s, asked["inputRequests"][key]):
                yield _in_turn(s, params, asked, (plain | {key: answer} for answer in answers))
            # What an SDK makes of an odd answer depends on the method, and not on the tool.
            if method not in tried:
                tried.add(method)
                for answer in list(s.odd_answers(method))[every]:
                    yield _in_turn(s, params, asked, [plain | {key: answer}])
        if s.modern:
            yield from _retries(s, params, asked)
        for mode in ("url", "form") if s.revision >= V2025_11_25 else ():
            yield s.case(s.call(params), declaring=s.capable | {"elicitation": {mode: {}}, "sampling": {}})
    if s.modern and asking:
        yield from _states(s, asking)


def _plain(asked: Json) -> Answers:
    return {key: messages.plain_answer(method) for key, method in questions(asked).items()}


def _in_turn(s: Scenes, params: Json, asked: Json, rounds: Iterable[Answers]) -> Case:
    """The same call several times, with other answers each time."""
    calls = (s.answered(params, asked, answers, id) for id, answers in zip(count(1, 2), rounds))
    return s.case(*chain.from_iterable(calls), declaring=s.capable)


def _fitting_answers(s: Scenes, request: Json) -> Iterator[list[Json]]:
    """Series of answers that are made for what this request asks."""
    if isinstance(form := get(request, "params", "requestedSchema"), dict):
        shapes = Shapes(own_defs(form))
        full = {name: shapes.minimal(field) for name, field in properties(form).items()}
        yield [_accepted(one) for one in _spread([full, *shapes.variants(form)]) if isinstance(one, dict)]
        # Only where a value is still one that a form can hold does the answer reach the form's schema.
        shape = s.schema.result("elicitation/create")
        wrong = [_accepted(mutant.value) for mutant in shapes.mutants(form, full) if mutant.pointer]
        if wrong := [one for one in wrong if not s.schema.flaws(shape, one["result"])]:
            yield [messages.plain_answer("elicitation/create"), _accepted(full), *_spread(wrong)]
    elif get(request, "params", "mode") == "url":
        yield [{"result": {"action": action}} for action in ("accept", "cancel")]
    elif (tools := items(request, "params", "tools")) and s.revision >= V2025_11_25:
        schema = get(tools[0], "inputSchema")
        arguments = Shapes(own_defs(schema)).minimal(schema) if isinstance(schema, dict) else {}
        use = {"type": "tool_use", "id": "a", "name": str(get(tools[0], "name")), "input": arguments}
        text, unknown = {"type": "text", "text": "a"}, use | {"id": "b", "name": never_issued()}
        for content in (use, [text, use, use | {"id": "b"}], [use, unknown]):
            yield [
                {"result": {"role": "assistant", "content": content, "model": "a", "stopReason": "toolUse"}}
            ]


def _accepted(content: Json) -> Json:
    return {"result": {"action": "accept", "content": content}}


def _spread(values: list[Json]) -> list[Json]:
    """A few of the values, from all along the list."""
    return values[:: -(-len(values) // _MOST_CONTENTS)]


def _retries(s: Scenes, params: Json, asked: Json) -> Iterator[Case]:
    plain = _plain(asked)
    yield _in_turn(s, params, asked, [plain, plain | {"extra": messages.plain_answer("roots/list")}, {}])
    yield s.case(*s.case(s.call(params, 1), declaring=s.capable).steps, s.call(params, 2))


def _states(s: Scenes, asking: list[tuple[Json, Json]]) -> Iterator[Case]:
    """States that are old, altered, used twice, or given for another call."""

    def retry(pair: tuple[Json, Json], id: int, answers: Answers | None = None) -> Send:
        return s.answered(*pair, _plain(pair[1]) if answers is None else answers, id - 1)[1]

    first = asking[0]
    unanswered = [retry(first, id, {}) for id in range(2, _ROUNDS + 2)]
    yield s.case(s.call(first[0]), *unanswered, retry(first, _ROUNDS + 2), declaring=s.capable)
    stateful = [pair for pair in asking if "requestState" in pair[1]]
    for own in islice(stateful, _MOST_ALTERED):
        altered = [replace(retry(own, id), edit=((_STATE, edit),)) for id, edit in enumerate(_EDITS, 4)]
        yield s.case(s.call(own[0]), *altered, retry(own, 2), retry(own, 3), declaring=s.capable)
    for own, other in zip(asking, [*asking[1:], first], strict=True) if asking[1:] else ():
        # The altered state shows whether the server reads its state at all.
        altered = [replace(retry(own, 2), edit=((_STATE, _EDITS[0]),))] if own in stateful else []
        yield s.case(s.call(own[0]), *altered, s.call(other[0], 3), retry(own, 4), declaring=s.capable)
