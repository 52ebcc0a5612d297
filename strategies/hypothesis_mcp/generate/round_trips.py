"""Cases in which the server asks the client for something before it answers."""

from collections.abc import Iterator

from hypothesis_mcp.case import Case, messages
from hypothesis_mcp.generate.scenes import Scenes, questions
from hypothesis_mcp.spec.revisions import V2025_11_25

_MOST_ASKING = 4


def round_trips(s: Scenes, every: slice) -> Iterator[Case]:
    for params, asked in s.catalog.asking[:_MOST_ASKING]:
        plain = {key: messages.plain_answer(method) for key, method in questions(asked).items()}
        first = s.answered(params, asked, plain, 1)
        yield s.case(*first, *s.answered(params, asked, plain, 3), declaring=s.capable)
        if s.modern:
            extra = plain | {"extra": messages.plain_answer("roots/list")}
            retries = (*s.answered(params, asked, extra, 3), *s.answered(params, asked, {}, 5))
            yield s.case(*first, *retries, declaring=s.capable)
            yield s.case(*s.case(s.call(params, 1), declaring=s.capable).steps, s.call(params, 2))
            # A state and answers that were given for one call, offered to the next.
            for other, _ in [pair for pair in s.catalog.asking if pair[0] != params][:1]:
                retry = s.answered(other, asked, plain, 1)[1]
                yield s.case(s.call(params, 1), retry, declaring=s.capable)
        for key, method in list(questions(asked).items())[:1]:
            for answer in list(s.odd_answers(method))[every]:
                yield s.case(*s.answered(params, asked, plain | {key: answer}, 1), declaring=s.capable)
    for params, _ in s.catalog.asking[:_MOST_ASKING] if s.revision >= V2025_11_25 else ():
        for mode in ("url", "form"):
            yield s.case(s.call(params), declaring=s.capable | {"elicitation": {mode: {}}})
