"""Ways to be wrong that show only when two requests are compared."""

from model import protocol as p
from model.clause_faults import FAULTS
from model.conversation_faults import rewires
from model.faults import at, edited, fault, on_result
from model.protocol import failure

__all__ = ["FAULTS"]


@on_result("tools/call")
def demands_arguments(asked, reply):
    return [reply if "arguments" in asked["params"] else failure(asked["id"], p.INVALID_PARAMS)]


@rewires
def matches_uris_slowly(connection):
    receive = connection.receive

    def slowly(message):
        connection.processor_seconds += len(str(at(message, "params", "uri"))) ** 2 / 1e9
        receive(message)

    connection.receive = slowly


def delegates(name, how):
    def rewire(connection):
        connection.delegation_fault = how

    rewire.__name__ = name
    rewires(rewire)


delegates("waits_for_a_status", "waits")
delegates("trims_task_cursors", "trims")
delegates("cancels_tasks_by_notification", "notifies")


@fault
def asks_under_one_token(asked, answers):
    return [with_token(one, 1) for one in answers]


@fault
def asks_for_progress(asked, answers):
    """This one is lawful."""
    return [with_token(one, at(one, "id")) for one in answers]


def with_token(message, token):
    is_request = at(message, "method") and "id" in message
    return (
        message | {"params": message["params"] | {"_meta": {"progressToken": token}}}
        if is_request
        else message
    )


def with_marked_integer(reply, **members):
    shard = {"type": "integer", "x-mcp-header": "Shard"} | members
    tool = {"name": "sharded", "inputSchema": {"type": "object", "properties": {"shard": shard}}}
    return edited(reply, tools=[*reply["result"]["tools"], tool])


@on_result("tools/list")
def mirrors_a_huge_integer(asked, reply):
    return with_marked_integer(reply, default=2**53)


@on_result("tools/list")
def mirrors_any_int64(asked, reply):
    """This one is lawful: a client can keep to the safe integers."""
    return with_marked_integer(reply, minimum=-(2**63), maximum=2**63 - 1, default=2**53 - 1)
