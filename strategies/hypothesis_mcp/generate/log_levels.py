"""Cases that choose a log level, for the connection or for one request."""

from collections.abc import Iterator
from itertools import count

from hypothesis_mcp.case import Case, Step
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.spec.revisions import LEGACY, LOG_LEVEL_KEY, LOG_LEVELS

# Up and down, so that a level that sticks shows either way. The last lets later cases see every log.
_ORDER = tuple(LOG_LEVELS[index] for index in (1, 7, 2, 6, 3, 5, 4, 0))
_MOST_LOGGING = 2


def log_levels(s: Scenes) -> Iterator[Case]:
    """What one request sets must last in the legacy era, and must not in the modern one."""
    ids = count(1)
    if s.modern:
        meta = {LOG_LEVEL_KEY: "debug", "progressToken": "a"}
        calls = [s.call(params, next(ids), one) for params in s.calls for one in (meta, None)]
        yield s.case(*calls, s.harmless(next(ids)))
        yield s.case(s.harmless(1), s.harmless(1))
    else:
        calls = [s.call(params, next(ids)) for params in s.calls]
        yield s.case(_set(s, "error", next(ids)), *calls, _set(s, "debug", next(ids)))
    for params in s.catalog.logging[:_MOST_LOGGING]:
        if s.modern:
            for wait in (True, False):
                calls = [
                    s.call(params, id, {LOG_LEVEL_KEY: one}, wait=wait) for id, one in enumerate(_ORDER, 1)
                ]
                yield s.case(*calls)
        # Some servers have only the oldest revision.
        elif s.revision in (LEGACY[0], LEGACY[-1]):
            pairs = ((_set(s, one, id), s.call(params, id + 1)) for id, one in zip(count(1, 2), _ORDER))
            yield s.case(*(step for pair in pairs for step in pair))


def _set(s: Scenes, level: str, id: int) -> Step:
    return s.send("logging/setLevel", {"level": level}, id)
