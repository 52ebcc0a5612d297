"""Cases that choose a log level, for the connection or for one request."""

from collections.abc import Iterator
from itertools import count

from hypothesis_mcp.case import Case
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.spec.revisions import LOG_LEVEL_KEY


def log_levels(s: Scenes) -> Iterator[Case]:
    """What one request sets must last in the legacy era, and must not in the modern one."""
    ids = count(1)
    if s.modern:
        meta = {LOG_LEVEL_KEY: "debug", "progressToken": "a"}
        calls = [s.call(params, next(ids), one) for params in s.calls for one in (meta, None)]
        yield s.case(*calls, s.harmless(next(ids)))
        yield s.case(s.harmless(1), s.harmless(1))
    else:
        set_level = s.send("logging/setLevel", {"level": "error"}, next(ids))
        yield s.case(set_level, *(s.call(params, next(ids)) for params in s.calls))
