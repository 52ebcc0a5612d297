"""Ways to be wrong in what a server offers: its texts, forms, sampling requests, states and tasks."""

import json

from model import protocol as p
from model.conversation_faults import FAULTS, on_notice, rewires
from model.extras import ICON, LINK
from model.faults import at, edited, on_error, on_result
from model.features import text
from model.protocol import failure, notification, success

__all__ = ["FAULTS"]

RELATED = p.META + "related-task"


def replaces(name, right, wrong):
    """A fault that writes one JSON value in place of another, wherever it stands."""

    def bend(asked, answers):
        return [json.loads(json.dumps(one).replace(json.dumps(right), json.dumps(wrong))) for one in answers]

    FAULTS[name] = bend


replaces("marks_with_a_space", "Region", "The Region")
replaces("leaves_a_template_open", "model://notes/{topic}", "model://notes/{topic}{")
replaces("abbreviates_a_mime_type", "image/png", "png")
replaces("dates_in_words", "2025-01-12T15:00:58Z", "last Sunday")
replaces("points_at_a_local_icon", ICON["src"], "file:///icon.png")
replaces("names_an_extension_plainly", {"com.example/rich": {}}, {"rich": {}})
replaces("elicits_a_relative_url", LINK["url"], "/a")
replaces("requires_an_absent_field", ["size"], ["size", "colour"])
replaces("lists_no_elicitations", {"elicitations": [LINK]}, {})
replaces("completes_another_elicitation", {"elicitationId": "link"}, {"elicitationId": "other"})
replaces("loses_a_tool_result", [{"type": "tool_result", "toolUseId": "use", "content": []}], [text("Noon.")])
replaces("times_tasks_in_words", "2025-11-25T00:00:00Z", "yesterday")


@on_result("resources/read")
def reads_under_a_bare_name(asked, reply):
    return edited(reply, contents=[one | {"uri": "read me"} for one in reply["result"]["contents"]])


@on_result("tools/call")
def shortens_its_traceparent(asked, reply):
    meta = reply["result"].get("_meta", {})
    return edited(reply, _meta=meta | {"traceparent": "00-1"}) if "traceparent" in meta else [reply]


@on_result("completion/complete")
def completes_without_limit(asked, reply):
    return edited(reply, completion={"values": [str(number) for number in range(101)]})


@on_result("tools/call")
def embeds_without_resources(asked, reply):
    block = {"type": "resource", "resource": {"uri": "model://readme", "text": "Read me."}}
    return edited(reply, content=[block]) if at(reply, "result", "content") == [text("logged")] else [reply]


@on_result("tools/call")
def takes_any_region(asked, reply):
    is_refusal = at(reply, "result", "content") == [text("Unknown region")]
    return edited(reply, isError=None) if is_refusal else [reply]


@on_result("tools/call")
def takes_any_size(asked, reply):
    is_refusal = at(reply, "result", "content") == [text("No such size")]
    return edited(reply, isError=None, content=[text("Size unheard-of.")]) if is_refusal else [reply]


@on_result("tools/call")
def takes_any_answer(asked, reply):
    is_refusal = at(reply, "result", "content") == [text("The client did not answer")]
    return edited(reply, isError=None) if is_refusal else [reply]


@on_notice("sampling/createMessage")
def asks_for_all_context(request):
    return [request | {"params": request["params"] | {"includeContext": "allServers"}}]


@on_notice("notifications/message")
def logs_below_the_level(notice):
    return [notice | {"params": notice["params"] | {"level": "debug"}}]


@rewires
def refuses_pings_during_the_handshake(connection):
    def bend(asked, answers):
        is_early = at(asked, "method") == "ping" and connection.revision and not connection.initialized
        return [failure(asked["id"], p.INVALID_PARAMS)] if is_early and "id" in asked else answers

    connection.fault = bend


@on_result("prompts/get")
def blames_the_version(asked, reply):
    return [failure(reply["id"], p.UNSUPPORTED_VERSION)]


def _rewrites_state(connection, rewrite):
    receive = connection.receive

    def carelessly(message):
        if isinstance(state := at(message, "params", "requestState"), str):
            message["params"]["requestState"] = rewrite(state, at(message, "params", "name"))
        receive(message)

    connection.receive = carelessly


@rewires
def checks_only_how_a_state_begins(connection):
    def rewrite(state, name):
        return f"asked by {name}" if state.startswith(f"asked by {name}") else state

    _rewrites_state(connection, rewrite)


@rewires
def takes_the_state_of_any_tool(connection):
    states = ("asked by ask_model", "asked by ask_roots", "asked by ask_user")
    _rewrites_state(connection, lambda state, name: f"asked by {name}" if state in states else state)


@rewires
def keeps_cancelled_listens(connection):
    connection.cancel = lambda id: None


@rewires
def never_unsubscribes(connection):
    class Kept(set):
        def discard(self, uri):
            pass

    connection.subscriptions.uris = Kept()


@rewires
def numbers_every_task_alike(connection):
    create = connection.tasks.create

    def alike(result):
        known, connection.tasks.known = connection.tasks.known, {}
        task = create(result)
        known[task.id] = task
        connection.tasks.known = known
        return task

    connection.tasks.create = alike


@on_result("tasks/list")
def lists_no_tasks(asked, reply):
    return edited(reply, tasks=[])


@on_notice("notifications/progress")
def leaves_progress_untagged(notice):
    params = {name: value for name, value in notice["params"].items() if name != "_meta"}
    return [notification(notice["method"], **params)]


@on_result("tasks/get")
def tags_a_tasks_state(asked, reply):
    return [
        success(reply["id"], reply["result"] | {"_meta": {RELATED: {"taskId": reply["result"]["taskId"]}}})
    ]


@on_result("tasks/get")
def obeys_the_related_task(asked, reply):
    return [failure(reply["id"], p.INVALID_PARAMS)] if at(asked, "params", "_meta", RELATED) else [reply]


@on_result("tasks/result")
def gives_a_new_result_each_time(asked, reply):
    return edited(reply, content=[text(f"Read by request {reply['id']}.")])


@on_result("tasks/get")
def fails_tasks_without_a_word(asked, reply):
    return [
        success(reply["id"], {name: one for name, one in reply["result"].items() if name != "statusMessage"})
    ]


@on_result("tools/call")
def runs_tasks_at_once(asked, reply):
    return [success(reply["id"], {"content": []})] if "task" in reply["result"] else [reply]


@on_error("This tool does not run as a task")
def miscodes_forbidden_tasks(id):
    return failure(id, p.INVALID_PARAMS)
