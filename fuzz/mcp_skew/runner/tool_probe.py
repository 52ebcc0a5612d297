"""Find out which tools are slow, ask the client for something, or announce changes.

Conversations need such tools, and no listing says which they are, so each is tried once.
"""

from dataclasses import replace

from hypothesis_mcp.case import Case, Pause, Step
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.generate.scenes import FILTERS, Scenes
from hypothesis_mcp.jsontext import ABSENT, Json, get, put
from hypothesis_mcp.spec.methods import METHODS
from hypothesis_mcp.spec.shapes import properties
from mcp_skew.runner.case_runner import CaseResult, CaseRunner

# Slow enough to interrupt, and quick enough to wait for, in seconds.
_SLOW = (0.08, 1.5)
# Tried in this order for a number that may be a duration, in seconds or milliseconds.
_DURATIONS = (0.1, 1, 100)
_MOST_NUMBERS = 12


def observe(runner: CaseRunner, revision: str, slow: list[Json] | None, generating: bool) -> Catalog:
    """The revision's catalog with its tools' habits. `slow` is known already if another revision was tried."""
    subject = runner.subject
    catalog = subject.profile.by_revision[revision].catalog
    scenes = Scenes(subject.spec[revision], subject.allowlist.narrowed(catalog))

    def play(case: Case) -> CaseResult:
        return runner.shared(replace(case, transport=subject.transport))

    asking, announcing = [], []
    if scenes.modern:
        watching = [scenes.listen(FILTERS, 9)]
    else:
        watching = [scenes.send("resources/subscribe", {"uri": uri}, 9) for uri in list(catalog.uris)[:1]]
    # A server that dies of an unsupported subscription must not hide the rest.
    if any(not subject.profile.serves(str(get(step.message, "method"))) for step in watching):
        watching = []
    for params in scenes.calls if generating else ():
        steps: list[Step] = [*watching, scenes.call(params), *([Pause(3)] if watching else [])]
        view = play(scenes.case(*steps, declaring=scenes.capable)).view
        result = next((x.result for x in view.exchanges if x.method == "tools/call"), ABSENT)
        requests = [heard.message for heard in view.initiated if "id" in heard.message]
        asked = (
            result
            if get(result, "resultType") == "input_required"
            else {"inputRequests": dict(enumerate(requests))}
        )
        if isinstance(found := get(asked, "inputRequests"), dict):
            known = {
                str(key): {"method": m}
                for key, one in found.items()
                if (m := str(get(one, "method"))) in METHODS and m != "ping"
            }
            if known:
                # Only the form is kept: a real request state is for one use, and would differ from run to run.
                asking.append(
                    (
                        params,
                        {"inputRequests": known} | ({"requestState": ""} if "requestState" in asked else {}),
                    )
                )
        if any(str(heard.method).endswith(("list_changed", "/updated")) for heard in view.initiated):
            announcing.append(params)

    def takes(params: Json) -> float:
        began = runner.clock()
        results = [x.result for x in play(scenes.case(scenes.call(params))).view.exchanges]
        return runner.clock() - began if results and get(results[0], "content") is not ABSENT else 0

    def is_slow(params: Json) -> bool | None:
        """None for too slow. Twice, as the first may have had to wait for a new process."""
        if (seconds := takes(params)) >= _SLOW[0]:
            seconds = min(seconds, takes(params))
        return None if seconds > _SLOW[1] else seconds >= _SLOW[0]

    if slow is None:
        slow = []
        for attempts in _attempts(scenes):
            verdicts = ((params, is_slow(params)) for params in attempts)
            params, verdict = next(((p, v) for p, v in verdicts if v is not False), (None, None))
            if verdict:
                slow = [params]
                break
    return replace(catalog, slow=slow, asking=asking, announcing=announcing)


def _attempts(scenes: Scenes) -> list[list[Json]]:
    """Calls to try for slowness: each number of a tool at ever larger values, then each tool as it is."""
    numbers = [
        [put(params, ("arguments", name), value) for value in _DURATIONS if kind == "number" or value >= 1]
        for params in scenes.calls
        for name, member in properties(scenes.catalog.arguments("tools/call", params["name"])).items()
        if (kind := get(member, "type")) in ("integer", "number")
    ]
    return [*numbers[:_MOST_NUMBERS], *([params] for params in scenes.calls)]
