"""Ways to be wrong that take a conversation, or a listing, to show."""

from model import protocol as p
from model.faults import FAULTS, at, edited, on_error, on_result
from model.features import text
from model.protocol import failure, notification, success
from model.subscriptions import TAG
from model.tasks import Task

ACKNOWLEDGED = "notifications/subscriptions/acknowledged"


def rewires(rewire):
    """A fault in the connection's state: it is given the connection once, to replace a part of it."""

    def unbent(asked, answers):
        return answers

    unbent.rewire = rewire
    FAULTS[rewire.__name__] = unbent
    return rewire


def on_notice(method):
    """A fault that sees only notifications of this method: one of them to what is sent for it."""

    def register(bend):
        def bent(asked, answers):
            return [sent for one in answers for sent in (bend(one) if at(one, "method") == method else [one])]

        FAULTS[bend.__name__] = bent
        return bend

    return register


@rewires
def answers_cancellations(connection):
    cancel = connection.cancel

    def loudly(id):
        if any(asked["id"] == id for asked in connection.sleeping):
            connection.send(failure(id, 0, "Cancelled"))
        cancel(id)

    connection.cancel = loudly


@rewires
def cancels_ids_that_look_alike(connection):
    cancel = connection.cancel
    connection.cancel = lambda id: (cancel(id), cancel(str(id)))


@on_result("resources/read")
def cancels_the_clients_request(asked, reply):
    return [notification("notifications/cancelled", requestId=reply["id"]), reply]


@on_notice("notifications/progress")
def repeats_progress(notice):
    return [notice, notice]


@on_result("resources/read")
def logs_unasked(asked, reply):
    return [notification("notifications/message", level="info", data="read"), reply]


@on_result("initialize")
def asks_too_early(asked, reply):
    question = {"jsonrpc": "2.0", "id": "early", "method": "roots/list"}
    return [reply, question] if "roots" in asked["params"]["capabilities"] else [reply]


@rewires
def reuses_its_ids(connection):
    receive = connection.receive

    def forgetfully(message):
        connection.asked = max(connection.questions, default=0)
        receive(message)

    connection.receive = forgetfully


@on_result("resources/read")
def asks_for_undeclared_roots(asked, reply):
    return [{"jsonrpc": "2.0", "id": f"for {reply['id']!r}", "method": "roots/list"}, reply]


@on_result("resources/read")
def misspells_meta_keys(asked, reply):
    return edited(reply, _meta={"1st/a key": 1})


@on_result("resources/read")
def stays_anonymous(asked, reply):
    return edited(reply, _meta=None)


@on_error(f"There is no handshake on {p.E}")
def refuses_initialize_curtly(id):
    return failure(id, p.NOT_FOUND)


@rewires
def outstays_its_input(connection):
    connection.exit_delay = 30


@on_result("prompts/list")
def fails_to_list_prompts(asked, reply):
    return [failure(reply["id"], -32603)]


@rewires
def honours_a_cursor_once(connection):
    last = [None]

    def bend(asked, answers):
        cursor = at(asked, "params", "cursor")
        if at(asked, "method") != "tools/list":
            return answers
        again, last[0] = cursor == last[0], cursor
        return [failure(asked["id"], p.INVALID_PARAMS)] if cursor and again else answers

    connection.fault = bend


@on_result("tools/list")
def overlaps_its_pages(asked, reply):
    again = [{"name": "echo", "inputSchema": {"type": "object"}}] * (
        at(asked, "params", "cursor") == "from-3"
    )
    return edited(reply, tools=again + reply["result"]["tools"])


@rewires
def trips_over_another_lists_cursor(connection):
    def bend(asked, answers):
        is_foreign = (at(asked, "method"), at(asked, "params", "cursor")) == ("prompts/list", "from-3")
        return [failure(asked["id"], 0)] if is_foreign else answers

    connection.fault = bend


@on_result("tools/list")
def makes_later_pages_private(asked, reply):
    return edited(reply, cacheScope="private") if at(asked, "params", "cursor") else [reply]


@on_result("tools/list")
def shuffles_tools(asked, reply):
    return edited(reply, tools=reply["result"]["tools"][::-1]) if str(reply["id"]).endswith("2") else [reply]


@on_notice("notifications/tools/list_changed")
def changes_tools_quietly(notice):
    return []


@on_result("tools/list")
def lists_tools_twice(asked, reply):
    return edited(reply, tools=reply["result"]["tools"] * 2)


@on_result("tools/list")
def lists_an_invalid_schema(asked, reply):
    first, *rest = reply["result"]["tools"]
    return edited(reply, tools=[first | {"inputSchema": first["inputSchema"] | {"title": 7}}, *rest])


@on_result("tools/call")
def describes_structure_in_prose(asked, reply):
    return (
        edited(reply, content=[text("See the data.")]) if "structuredContent" in reply["result"] else [reply]
    )


@on_error("Unknown tool")
def serves_any_tool(id):
    return success(id, {"content": []})


@on_result("tools/call")
def sends_its_question_too(asked, reply):
    question = at(reply, "result", "inputRequests", "question")
    return [{"jsonrpc": "2.0", "id": "question"} | question, reply] if question else [reply]


@rewires
def remembers_capabilities(connection):
    receive, known = connection.receive, {}

    def statefully(message):
        declared = at(message, "params", "_meta", p.META + "clientCapabilities")
        if declared == {}:
            declared.update(known)
        elif isinstance(declared, dict):
            known.update(declared)
        receive(message)

    connection.receive = statefully


@on_error("Missing capability")
def names_no_capabilities(id):
    return failure(id, p.MISSING_CAPABILITY)


@on_result("tools/call")
def refuses_incomplete_retries(asked, reply):
    return (
        [failure(reply["id"], p.INVALID_PARAMS)] if at(asked, "params", "inputResponses") == {} else [reply]
    )


@on_notice("elicitation/create")
def elicits_by_url(request):
    params = {"mode": "url", "message": "Go.", "url": "https://form.invalid/", "elicitationId": "a"}
    return [request | {"params": params}]


@rewires
def takes_an_empty_filter_for_all(connection):
    subscriptions = connection.subscriptions
    listen = subscriptions.listen

    def greedily(id, params):
        acknowledgment = listen(id, params)
        subscriptions.listens[id] = subscriptions.listens[id] or {"toolsListChanged": True}
        return acknowledgment

    subscriptions.listen = greedily


@on_notice("notifications/tools/list_changed")
def mistags_notifications(notice):
    return [notification(notice["method"], _meta={TAG: "another"})]


@on_notice(ACKNOWLEDGED)
def acknowledges_too_much(notice):
    return [notification(ACKNOWLEDGED, **notice["params"] | {"notifications": {"toolsListChanged": True}})]


@on_result("tasks/result")
def omits_the_related_task(asked, reply):
    return edited(reply, _meta=None)


@on_result("tasks/cancel")
def cancels_tasks_later(asked, reply):
    return [success(reply["id"], reply["result"] | {"status": "working"})]


@on_error("Unknown task")
def miscodes_unknown_tasks(id):
    return failure(id, -32603)


@on_error("This tool runs only as a task")
def runs_without_a_required_task(id):
    return success(id, {"content": []})


@on_error("Unknown task")
def knows_every_task(id):
    return success(id, Task("absent task", {}, "cancelled").shown())


@rewires
def checks_no_version_on_calls(connection):
    receive = connection.receive

    def carelessly(message):
        meta = at(message, "params", "_meta")
        if at(message, "method") == "tools/call" and at(meta, p.META + "protocolVersion") == "1999-01-01":
            meta[p.META + "protocolVersion"] = p.E
        receive(message)

    connection.receive = carelessly


@on_result("tools/list")
def starts_its_pages_again(asked, reply):
    return edited(reply, nextCursor=reply["result"].get("nextCursor", "from-3"))


@on_result("tools/list")
def lists_a_dangling_reference(asked, reply):
    first, *rest = reply["result"]["tools"]
    schema = first["inputSchema"] | {"additionalProperties": {"$ref": "#/$defs/Gone"}}
    return edited(reply, tools=[first | {"inputSchema": schema}, *rest])
