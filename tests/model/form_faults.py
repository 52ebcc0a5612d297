"""Ways to be wrong that show only when two requests are compared."""

from model import protocol as p
from model.clause_faults import FAULTS
from model.conversation_faults import rewires
from model.faults import at, on_result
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
