"""Find the words that the code on an input's path might be looking for.

Coverage gives no hint of progress towards a string that is tested with `in`, `startswith` or a
dictionary. So a new input is traced once, and each word in the target's functions that it runs is then
tried in that very input, where it has some chance of mattering.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from types import CodeType, FrameType
from typing import Any, TypeVar

from hypothesis_mcp.case import Case
from hypothesis_mcp.generate.mutation import method_of, with_word
from hypothesis_mcp.jsontext import Path, get, walk
from hypothesis_mcp.spec.methods import METHODS

T = TypeVar("T")

_LONGEST_WORD = 64
_MOST_IN_A_TABLE = 40
_MOST_SHAPES = 3_000
# Each word is tried in several places of the case, so a long one would take all the time.
_MOST_STEPS = 3
_GIVEN_TO_HANDLERS = [("params", name) for name in ("arguments", "argument", "uri", "cursor")]
_MARK_OF_ATHERIS = "__ATHERIS_INSTRUMENTED__"


class Literals:
    def __init__(self, is_wanted: Callable[[str, str], bool], packages: tuple[str, ...]) -> None:
        """`is_wanted` takes a module's name and path. `packages` are the SDK's."""
        self._is_wanted, self._packages = cache(is_wanted), packages
        self._words: dict[CodeType, tuple[str, ...]] = {}
        self._users_words: set[str] = set()
        """Those of the code that is not the SDK's."""
        self._shapes: set[object] = set()
        # First a user's words, then those of functions that no input has run before, then the same in other company.
        self._queues: tuple[deque[Iterator[Case]], ...] = (deque(), deque(), deque())

    def wants(self, case: Case) -> bool:
        """Whether this is the first case of its method and handler, or the first with those words of the user's."""
        if not case.sends or len(case.steps) > _MOST_STEPS or len(self._shapes) > _MOST_SHAPES:
            return False
        message = case.sends[-1].message
        if (method := method_of(case, case.sends[-1])) not in METHODS:
            return False
        params = get(message, "params")
        names = tuple(sorted(params)) if isinstance(params, dict) else ()
        # A handler runs only if its arguments have the right types.
        given = arguments.items() if isinstance(arguments := get(params, "arguments"), dict) else ()
        types = frozenset((name, type(value)) for name, value in given)
        shape = (
            method,
            str(get(params, "name") if "name" in names else get(params, "uri"))[:64],
            names,
            types,
        )
        known = (key := (shape, self._users_words_in(case))) in self._shapes
        self._shapes.add(key)
        return not known

    def _users_words_in(self, case: Case) -> frozenset[str]:
        texts = [one for _, one in walk(get(case.sends[-1].message, "params")) if isinstance(one, str)]
        return frozenset(word for word in self._users_words if any(word in text for text in texts))

    def trace(self, case: Case, play: Callable[[], T]) -> T:
        ran: dict[CodeType, dict[str, Any]] = {}

        def note(frame: FrameType, event: str, argument: Any) -> None:
            if event == "call":
                ran[frame.f_code] = frame.f_globals

        sys.setprofile(note)
        try:
            return play()
        finally:
            sys.setprofile(None)
            # A thread of the target's may still be adding to it.
            own = {
                c: names
                for c, names in ran.copy().items()
                if self._is_wanted(str(names.get("__name__")), c.co_filename)
            }
            old = [word for code in own for word in self._words.get(code, ())]
            new = [word for code in own if code not in self._words for word in self._read(code, own[code])]
            users = [word for word in dict.fromkeys((*new, *old)) if word in self._users_words]
            # One test of a user's may lie behind another, as with a prefix and then a word further on.
            passed = sorted(self._users_words_in(case))
            users += [pair for word in users for one in passed for pair in (one + word, word + one)]
            self._queues[0].appendleft(_with_each(case, users, _GIVEN_TO_HANDLERS))
            for queue, words in zip(self._queues[1:], (new, old), strict=True):
                queue.append(_with_each(case, words, [()]))

    def _read(self, code: CodeType, names: dict[str, Any]) -> tuple[str, ...]:
        found = []
        value: Any
        # A global of a user's module may hold a secret that it has read.
        is_sdk = str(names.get("__name__")).partition(".")[0] in self._packages
        for value in (*code.co_consts, *(names.get(name) for name in code.co_names if is_sdk)):
            table = type(value) in (tuple, list, set, frozenset, dict)
            for word in islice(value, _MOST_IN_A_TABLE) if table else [value]:
                word = word.decode("latin-1") if type(word) is bytes else word
                # Prose is for people: messages, and documentation.
                if type(word) is str and 0 < len(word) <= _LONGEST_WORD and word.count(" ") < 3:
                    found += [word] * (word != _MARK_OF_ATHERIS)
        self._users_words.update(() if is_sdk else found)
        self._words[code] = tuple(sorted(set(found)))
        return self._words[code]

    def take(self, *, fresh_only: bool) -> Case | None:
        """The next case to try. Inputs take turns, so that one with many words holds up no other."""
        for queue in self._queues[: 2 if fresh_only else 3]:
            while queue:
                if case := next(queue[0], None):
                    queue.rotate(-1)
                    return case
                queue.popleft()
        return None


def _with_each(case: Case, words: list[str], within: Sequence[Path]) -> Iterator[Case]:
    return (edited for word in dict.fromkeys(words) for edited in with_word(case, word, within))
