"""Find out which tools are slow, ask the client for something, log, announce changes or become tasks.

Conversations need such tools, and no listing says which they are, so each is tried once in each era.
"""

from dataclasses import replace
from functools import partial
from time import monotonic

from hypothesis_mcp.case import Case, Pause, Step
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.generate.extension_tasks import TaskSteps
from hypothesis_mcp.generate.scenes import FILTERS, Scenes
from hypothesis_mcp.generate.tasks import RUNS_TASKS
from hypothesis_mcp.jsontext import ABSENT, Json, get, put
from hypothesis_mcp.spec import tasks_extension
from hypothesis_mcp.spec.methods import METHODS
from hypothesis_mcp.spec.revisions import LOG_LEVEL_KEY, V2025_11_25, is_modern
from hypothesis_mcp.spec.schema import RevisionSchema
from hypothesis_mcp.spec.shapes import properties
from mcp_skew.model.profile import Profile
from mcp_skew.model.slow_calls import SLOW_CALL
from mcp_skew.oracle.handler_calls import overdue_calls
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.reference.cases import all_capabilities, calls_to_probe
from mcp_skew.reference.declaration import declaration
from mcp_skew.runner.asking import add_mishap
from mcp_skew.runner.call_ration import CallRation
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.diagnosis import first_result
from mcp_skew.runner.good_calls import learn_good_calls
from mcp_skew.runner.late_locks import is_answered, try_late_locks

# Slow enough to interrupt, and quick enough to wait for, in seconds.
_SLOW = (0.08, 1.5)
# A timing is trusted if the player's clock counted at least this share of the wall clock's time.
_AGREEMENT = 0.8
# A call that took less than this by the player's clock was only held up.
_LEAST_SECONDS = 0.015
# Tried in this order for a number that may be a duration, in seconds or milliseconds.
_DURATIONS = (0.1, 1, 100)
_MOST_NUMBERS = 12


class _Tools:
    def __init__(self, runner: CaseRunner) -> None:
        self.runner, self._ration = runner, CallRation(runner)
        self._deadline = monotonic() + runner.target.calling_seconds
        self.called: set[str] = set()
        self._quick: dict[str, Case] = {}
        """For each tool, a call that was answered quickly."""
        self._tried_on_copies: set[str] = set()
        self.tried_as_tasks: list[Json] = []
        self.tasking: dict[str, Json] = {}
        """For each tool, the params of a call that became a task."""

    def note(self, name: str, call: Case, played: CaseResult) -> None:
        """`call` is the tool's call from `played`, as a case of its own."""
        self.called.add(name)
        if is_answered(played) and played.own_seconds < SLOW_CALL:
            self._quick.setdefault(name, call)

    async def try_on_copies(self) -> None:
        """See whether a tool that is newly known to be quick takes a lock."""
        calls = [call for name, call in self._quick.items() if name not in self._tried_on_copies]
        self._tried_on_copies.update(self._quick)
        await try_late_locks(self.runner, calls)

    async def play(self, case: Case) -> CaseResult | None:
        """None if enough time has gone on slow calls."""
        case = replace(case, transport=self.runner.target.variant.transport)
        if monotonic() > self._deadline or not self._ration.allows(case):
            return None
        self._ration.note(played := await self.runner.play(case))
        if isinstance(played.view, ServerView) and overdue_calls(played.view):
            add_mishap(self.runner, played)  # The search will leave this tool alone.
        return played


async def with_tool_behaviour(runner: CaseRunner, generating: bool) -> Profile:
    """The runner's profile, with what its tools do in each revision's catalog."""
    tools = _Tools(runner)
    # First, as the work of a task is often so long that a plain call of its tool gets stuck and is not repeated.
    if generating:
        await _try_as_tasks(tools)
    if generating and runner.target.prepared.is_user_server:
        await learn_good_calls(runner, tools.play)
        await _try_as_tasks(tools)
    target, profile = runner.target, runner.target.profile
    latest = {is_modern(revision): revision for revision in profile.revisions}
    scenes = {
        modern: Scenes(
            target.spec[revision], target.allowlist.narrowed(profile.by_revision[revision].catalog)
        )
        for modern, revision in latest.items()
    }
    for one in scenes.values() if profile.omitted is not None else ():
        # The data says which tools are worth trying, and what they need of a client.
        one.calls, one.capable = (
            calls_to_probe(declaration(profile.omitted or frozenset()), one),
            all_capabilities(one),
        )
    first, *others = scenes.values()
    slow = await _slow_calls(tools, first)
    await tools.try_on_copies()
    tried = dict.fromkeys(scenes, Catalog())
    if generating:
        if target.may_hold_lock and any(params["name"] not in tools.called for params in first.calls):
            # The timing stopped early. The other tools may take a lock, so one process calls them first.
            found = [await _try_tools(tools, first)]
            await tools.try_on_copies()
            found += [await _try_tools(tools, one) for one in others]
        else:
            found = await runner.each(partial(_try_tools, tools), scenes.values())
        tried = dict(zip(scenes, found, strict=True))
    by_revision = {}
    for revision, known in profile.by_revision.items():
        seen, listed = tried[is_modern(revision)], known.catalog.tool_named
        asking = [(p, asked) for p, asked in seen.asking if _can_ask(target.spec[revision], asked)]
        catalog = replace(
            known.catalog,
            slow=[params for params in slow if params["name"] in listed],
            asking=[(params, asked) for params, asked in asking if params["name"] in listed],
            announcing=[params for params in seen.announcing if params["name"] in listed],
            logging=[params for params in seen.logging if params["name"] in listed],
            delegating=seen.delegating if revision == V2025_11_25 else [],
            extensions=sorted(tasks_extension.extensions_in(known.capabilities)),
            tasking=list(tools.tasking.values()) if is_modern(revision) else [],
        )
        by_revision[revision] = replace(known, catalog=catalog)
    runner.target = replace(runner.target, slow_calls=runner.handler_times.take_counts())
    return replace(profile, by_revision=by_revision)


async def _try_as_tasks(tools: _Tools) -> None:
    """The server alone decides which calls become tasks. The player cancels each task that this starts."""
    target = tools.runner.target
    revision, omitted = target.profile.revisions[-1], target.profile.omitted
    known = target.profile.by_revision[revision]
    if not (is_modern(revision) and tasks_extension.is_declared(known.capabilities)):
        return
    scenes = Scenes(target.spec[revision], target.allowlist.narrowed(known.catalog))
    for name in scenes.catalog.handlers("tools/call"):
        params = scenes.catalog.least_params("tools/call", name)
        is_hopeless = omitted is not None and "task" not in declaration(omitted).tools.get(name, {})
        if is_hopeless or name in tools.tasking or params in tools.tried_as_tasks:
            continue
        tools.tried_as_tasks.append(params)
        played = await tools.play(scenes.case(TaskSteps(scenes).call(params)))
        if played and tasks_extension.created_in(first_result(played)) is not ABSENT:
            tools.tasking[name] = params


def _can_ask(schema: RevisionSchema, asked: Json) -> bool:
    return all(one["method"] in schema.senders for one in asked["inputRequests"].values())


async def _try_tools(tools: _Tools, scenes: Scenes) -> Catalog:
    asking, announcing, logging, delegating = [], [], [], []
    # A reference server never asks for a task.
    may_delegate = scenes.revision == V2025_11_25 and tools.runner.target.profile.omitted is None
    declared = scenes.capable | (RUNS_TASKS if may_delegate else {})
    subscribe = [scenes.send("resources/subscribe", {"uri": uri}, 9) for uri in list(scenes.catalog.uris)[:1]]
    watching = [scenes.listen(FILTERS, 9)] if scenes.modern else subscribe
    # A server that dies of an unsupported subscription must not hide the rest.
    if any(not tools.runner.target.profile.serves(str(get(step.message, "method"))) for step in watching):
        watching = []
    meta = {LOG_LEVEL_KEY: "debug"} if scenes.modern else None
    for params in scenes.calls:
        steps: list[Step] = [*watching, scenes.call(params, meta=meta), *([Pause(3)] if watching else [])]
        if (played := await tools.play(scenes.case(*steps, declaring=declared))) is None:
            continue
        tools.note(params["name"], scenes.case(scenes.call(params), declaring=declared), played)
        view = played.view
        assert isinstance(view, ServerView)
        if asked := _questions(view):
            asking.append((params, asked))
        if may_delegate and (method := _delegated(view)):
            delegating.append((params, method))
        if any(str(one.method).endswith(("list_changed", "/updated")) for one in view.initiated):
            announcing.append(params)
        if view.notified("notifications/message"):
            logging.append(params)
    return Catalog(asking=asking, announcing=announcing, logging=logging, delegating=delegating)


def _delegated(view: ServerView) -> str | None:
    """The method of the server's first request, if that asks for a task or for the list of them."""
    first = next((one for one in view.initiated if "id" in one.message and one.method != "ping"), None)
    if first is None:
        return None
    is_task = (
        first.method in ("sampling/createMessage", "elicitation/create") and first.param("task") is not ABSENT
    )
    return str(first.method) if is_task or first.method == "tasks/list" else None


def _questions(view: ServerView) -> Json:
    """What a call asked of the client, in the form of an `input_required` result. None if nothing."""
    asked = next((x.result for x in view.exchanges if x.method == "tools/call"), ABSENT)
    if get(asked, "resultType") != "input_required":
        sent = (one.message for one in view.initiated if "id" in one.message)
        asked = {"inputRequests": dict(enumerate(sent))}
    requests = found if isinstance(found := get(asked, "inputRequests"), dict) else {}
    methods = {key: str(get(one, "method")) for key, one in requests.items()}
    known = {
        str(key): {"method": name, "params": _what_answers_fit(requests[key])}
        for key, name in methods.items()
        if name in METHODS and name != "ping" and not name.startswith("tasks/")
    }
    # Only the form is kept: a real request state is for one use, and would differ from run to run.
    return known and {"inputRequests": known} | ({"requestState": ""} if "requestState" in asked else {})


def _what_answers_fit(request: Json) -> Json:
    members = {name: get(request, "params", name) for name in ("mode", "requestedSchema", "tools")}
    return {name: value for name, value in members.items() if value is not ABSENT}


async def _slow_calls(tools: _Tools, scenes: Scenes) -> list[Json]:
    """The params of the first call that is plainly slow enough to interrupt, or else of a few that may be.

    Under load the player's clock can make a slow call look quick, and the wall clock the reverse.
    """

    async def timed(params: Json) -> tuple[float, float]:
        """Seconds by the player's clock, and by the wall clock where that matters."""
        began, played = monotonic(), await tools.play(scenes.case(scenes.call(params)))
        if played:
            tools.note(params["name"], played.case, played)
        if played is None or get(first_result(played), "content") is ABSENT:
            return 0, 0
        if played.own_seconds > _SLOW[1]:
            return played.own_seconds, 0
        return played.seconds, max(played.seconds, monotonic() - began)

    doubtful: list[tuple[float, Json]] = []
    for attempts in _attempts(scenes):
        for params in attempts:
            seconds, wall = await timed(params)
            # Twice, as the first may have had to wait for a new process.
            if wall >= _SLOW[0]:
                seconds, wall = map(min, (seconds, wall), await timed(params))
            if seconds > _SLOW[1]:
                break
            if seconds >= max(_SLOW[0], wall * _AGREEMENT):
                return [params]
            if wall >= _SLOW[0] and seconds >= _LEAST_SECONDS:
                doubtful.append((wall, params))
                # If the number is a duration, the next would keep the server busy for minutes.
                if wall > _SLOW[1] / 2:
                    break
    slowest: dict[str, Json] = {}
    for _, params in sorted(doubtful, key=lambda pair: -pair[0]):
        slowest.setdefault(params["name"], params)
    return list(slowest.values())


def _attempts(scenes: Scenes) -> list[list[Json]]:
    """Calls to try for slowness: each number of a tool at ever larger values, then each tool as it is."""
    numbers = [
        [put(params, ("arguments", name), value) for value in _DURATIONS if kind == "number" or value >= 1]
        for params in scenes.calls
        for name, member in properties(scenes.catalog.arguments("tools/call", params["name"])).items()
        if (kind := get(member, "type")) in ("integer", "number")
    ]
    return [*numbers[:_MOST_NUMBERS], *([params] for params in scenes.calls)]
