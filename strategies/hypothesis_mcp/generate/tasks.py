"""Cases that run a tool as a task, on the one revision that has tasks."""

from collections.abc import Iterator

from hypothesis_mcp.case import Case
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.jsontext import get
from hypothesis_mcp.spec.revisions import V2025_11_25


def tasks(s: Scenes) -> Iterator[Case]:
    if s.revision != V2025_11_25:
        return
    for params in s.calls[:2]:
        yield s.case(s.call(params, 1), s.call(params | {"task": {}}, 2))
    support = {name: get(tool, "execution", "taskSupport") for name, tool in s.catalog.tool_named.items()}
    able = [p for p in (*s.catalog.slow, *s.calls) if support.get(p["name"]) in ("optional", "required")]
    for params in able[:3]:
        start = s.call(params | {"task": {"ttl": 60_000}}, 1, {"progressToken": "a"})
        for verbs in ("get result get cancel", "cancel get cancel get", "result result"):
            follow = (s.task(f"tasks/{verb}", id) for id, verb in enumerate(verbs.split(), 2))
            yield s.case(start, *follow, s.send("tasks/list", id=9))
