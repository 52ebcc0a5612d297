"""A small dual-era client that speaks the reference client's protocol, and can get one named thing wrong.

It does no I/O of its own: `host` gives it its calls, takes its reports and makes its connections.
"""

import json
import re

import jsonschema_rs

from clients.model_cache import Cache
from clients.model_session import Failed, Session, name_of
from clients.model_sse import Sse
from clients.model_transport import MODERN, marks
from hypothesis_mcp.case.calls import ECHO, ECHOED, PARAMS, REF_PATH
from hypothesis_mcp.spec.methods import LISTS

FEATURES = [
    *(op for op in PARAMS if op not in (ECHO, ECHOED)),
    *("call", "cancel", "answers", "timeout_ms", "cache", "resume_from", "handshake_timeout"),
    *("_meta", "task", "inputResponses", "requestState"),
    *(
        "capabilities",
        "info",
        "headers",
        "accept",
        "fallback",
        "middleware",
        "version=legacy",
        "cache=default",
        "cache=own store",
    ),
    *("reports_progress", "tasks=run", "tasks=extension", "wait=tools/call", "wait=tasks/get"),
]
_MOST_ROUNDS = 10
_DECISIONS = {"always_asks_for_tasks": True, "never_asks_for_tasks": False}


class Client(Session):
    began_task = None
    """The id of the latest request that became a task."""
    state = None
    """The latest `requestState`, which one fault gives to the next call."""

    async def call(self, order):
        op, params = order["op"], dict(order["params"])
        if op.startswith("notifications/"):
            is_kept = self.fault == "keeps_notifications" or (
                self.fault == "keeps_roots_changes" and "roots" in op
            )
            return None if is_kept else await self.send(method=op, params=params)
        if "wait" in order:
            return await self.to_the_end(op, params, order)
        if op == "tasks/cancel" and self.fault == "cancels_tasks_by_notification" and self.began_task:
            await self.send(method="notifications/cancelled", params={"requestId": self.began_task})
            return {}
        if "cursor" in params and self.fault == "trims_cursors":
            params["cursor"] = params["cursor"].strip()
        if "arguments" in params and self.fault == "drops_nulls":
            params["arguments"] = {name: one for name, one in params["arguments"].items() if one is not None}
        if self.state and self.fault == "leaks_state":
            params["requestState"] = self.state
        if self.cache and order.get("cache", "use") == "use" and (kept := self.cache.get(op, params)):
            return kept
        result, rounds = await self.with_inputs(op, params, order)
        if op in LISTS and "cursor" not in params and self.fault != "gives_one_page":
            result = await self.with_later_pages(op, result, order)
        if result.get("resultType") == "task" and self.takes_task(op):
            self.began_task = self.id
            return {name: one for name, one in result.items() if (name, self.fault) != ("ttlMs", "drops_ttl")}
        result = await self.checked(op, params, result)
        if self.cache:
            self.cache.put(op, params, result, rounds > 0)
        return result

    def takes_task(self, op):
        if self.options.get("tasks") != "extension":
            return self.fault == "takes_uninvited_tasks"
        return self.fault != "refuses_every_task" and (
            op == "tools/call" or self.fault == "takes_tasks_anywhere"
        )

    async def to_the_end(self, op, params, order):
        """Follow a task, after starting one if the tool requires that."""
        if op == "tools/call":
            support = self.tools.get(params["name"], {}).get("execution", {}).get("taskSupport")
            is_allowed = support == "required" and "tasks" in self.offered
            if not _DECISIONS.get(self.fault, is_allowed):
                return await self.request(op, params, order)
            task = (await self.request(op, params | {"task": {}}, order)).get("task") or {}
            self.began_task = self.id
        else:
            task = await self.request(op, params, order)
        while task.get("status") == "working" and self.fault != "polls_once":
            ms = (
                100 if self.fault == "polls_eagerly" else task.get("pollIntervalMs", task.get("pollInterval"))
            )
            seconds = None if self.fault == "awaits_a_status" else (ms or 500) / 1000
            await self.host.until(lambda: order in self.cancelled, seconds)
            if order in self.cancelled:
                raise Failed(None)
            task = await self.request("tasks/get", {"taskId": task["taskId"]}, order)
        return (
            task
            if op == "tasks/get"
            else await self.request("tasks/result", {"taskId": task.get("taskId")}, order)
        )

    async def relisting(self, op, params, order):
        try:
            return await self.request(op, params, order)
        except Failed as failure:
            is_mismatch = isinstance(failure.args[0], dict) and failure.args[0].get("code") == -32020
            if is_mismatch and self.fault == "retries_only_for_new_marks":
                await self.request("tools/list", {})
            if not is_mismatch or self.fault in ("never_relists", "retries_only_for_new_marks"):
                raise
        await self.request("tools/list", {})
        return await self.request(op, params, order)

    async def with_inputs(self, op, params, order):
        result = await self.relisting(op, params, order)
        for rounds in range(_MOST_ROUNDS):
            if result.get("resultType") != "input_required" or self.version != MODERN:
                return result, rounds
            retry = {"inputResponses": await self.inputs(result.get("inputRequests", {}))}
            if "requestState" in result and self.fault != "drops_state":
                retry["requestState"] = self.state = result["requestState"]
            result = await self.request(op, params | retry, order)
        raise Failed(None)

    async def inputs(self, asked):
        found = {}
        for key, one in asked.items():
            answer = await self.serving.answer(one["method"], one.get("params", {}))
            if "error" in answer:
                raise Failed(None)
            found[key] = answer["result"]
        return found

    async def with_later_pages(self, op, result, order):
        member, seen, page = LISTS[op], [], result
        while isinstance(cursor := page.get("nextCursor"), str) and cursor not in seen:
            if not isinstance(result.get(member), list):
                raise Failed(None)
            seen.append(cursor)
            page = await self.request(op, {"cursor": cursor}, order)
            if self.fault == "fails_on_third_page" and "nextCursor" in page:
                raise Failed(None)
            earlier = [] if self.fault == "keeps_last_page" else result[member]
            result = {name: one for name, one in result.items() if name != "nextCursor"}
            result[member] = earlier + page[member]
            if not page[member] and self.fault == "stops_at_empty_page":
                break
        if seen and self.fault == "asks_past_the_end":
            await self.request(op, {"cursor": seen[-1]}, order)
        return result

    def may_keep(self, tool):
        found = list(marks(tool.get("inputSchema")))
        names = [str(name).lower() for name, _, _ in found]
        kinds = ["string", "integer", "boolean", *["number"] * (self.fault == "allows_marked_numbers")]
        return (
            json.dumps(tool).count("x-mcp-header") == len(found)
            and all(re.fullmatch("[a-z]+", name) for name in names)
            and all(member.get("type", "string") in kinds for _, _, member in found)
            and (len(set(names)) == len(names) or self.fault == "allows_repeated_marks")
        )

    async def checked(self, op, params, result):
        kind = result.get("resultType", "absent" if self.fault == "wants_a_type" else "complete")
        if (
            kind != "complete"
            and (self.version == MODERN or kind == "absent")
            and self.fault != "takes_any_type"
        ):
            raise Failed(None)
        if result.get("cacheScope", "public") not in ("public", "private") and "reads_ahead" in self.fault:
            raise Failed(None)
        if op == "tools/list" and isinstance(result.get("tools"), list):
            tools = [tool for tool in result["tools"] if isinstance(tool, dict)]
            result["tools"] = [
                tool for tool in tools if self.fault == "lists_bad_tools" or self.may_keep(tool)
            ]
            earlier = self.tools if "cursor" in params else {}
            self.tools = earlier | {str(tool.get("name")): tool for tool in result["tools"]}
        schema = self.tools.get(params.get("name"), {}).get("outputSchema") if op == "tools/call" else None
        if (
            schema
            and not result.get("isError")
            and not await self.fits(schema, result.get("structuredContent"))
        ):
            raise Failed(None)
        if "isError" in result and "refuses_is_error" in self.fault:
            raise Failed(None)
        if self.fault == "drops_is_error":
            result.pop("isError", None)
        return result

    async def fits(self, schema, content):
        if REF_PATH in json.dumps(schema) and self.fault == "fetches_refs":
            await self.transport.exchange("GET", {}, REF_PATH)
        if self.fault == "reads_any_dialect":
            schema = {name: one for name, one in schema.items() if name != "$schema"}
        if self.fault == "sees_inherited_members" and isinstance(content, dict):
            content = {"toString": {}} | content
        if self.fault in ("trusts_output", "distrusts_output"):
            return self.fault == "trusts_output"
        dialect = (
            jsonschema_rs.Draft7Validator if self.fault == "reads_draft_7" else jsonschema_rs.validator_for
        )
        try:
            return dialect(schema, offline=True).is_valid(content)
        except (jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError):
            return self.fault == "ignores_refs"

    async def perform(self, order):
        try:
            self.host.report("result", value=await self.call(order), **name_of(order))
        except Failed as failure:
            error = failure.args[0] if isinstance(failure.args[0], dict) else {}
            data = (
                {"data": error["data"]}
                if error.get("data") or (self.fault != "drops_empty_data" and "data" in error)
                else {}
            )
            self.host.report(
                "error",
                error=f"Failed: {error.get('message')}",
                code=error.get("code"),
                **data,
                **name_of(order),
            )


async def main(host, fault):
    # The adapters of release 0.1.0 listed none.
    features = {} if fault == "lists_no_features" else {"features": FEATURES}
    host.report("ready", progress=True, http=True, sse=True, **features)
    client, named = Client(host, fault, json.loads(await host.stdin.readline())), {}
    try:
        if isinstance(client.transport, Sse) and not await client.transport.open():
            raise Failed(None)
        await client.connect()
    except Failed as failure:
        host.report("error", error=str(failure))
        return
    host.report("connected", version=client.version)
    if "cache" in client.options and client.version == MODERN and fault != "caches_nothing":
        client.cache = Cache(host.clock, fault)
    while (order := json.loads(await host.stdin.readline()))["op"] != "close":
        if order["op"] == "cancel":
            client.cancelled.append(named[order["call"]])
            if fault == "cancels_what_is_done" and (done := client.done.get(order["call"])):
                await client.cancel("", done)
            continue
        client.serving.told, client.serving.cancelled = dict(order.get("answers", {})), []
        if "call" in order:
            client.cancelled[:] = [one for one in client.cancelled if one["call"] != order["call"]]
            client.done.pop(order["call"], None)
            named[order["call"]] = order
            host.spawn(client.perform(order))
        else:
            await client.perform(order)
    client.is_closed = True
    if fault == "abandons_calls":
        await host.sleep(0.01)
    await client.transport.close()
    host.report("closed")
