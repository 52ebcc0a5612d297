"""Ask the client what the data says, `_meta` included, and check its answers."""

import importlib
import re
from datetime import timedelta
from typing import Any

import questions
from declared import Part, takes
from pydantic import TypeAdapter
from wire_types import types

from low_level.call import Call, Json, ToolFailure, invalid

# Longer than any case lasts.
PATIENCE = timedelta(seconds=60)
_REQUEST: TypeAdapter[Any] = TypeAdapter(types.ServerRequest)
_RESULTS: Json = {
    "ping": types.EmptyResult,
    "roots/list": types.ListRootsResult,
    "sampling/createMessage": types.CreateMessageResult,
    "elicitation/create": vars(types).get("ElicitResult"),
}


async def _send_whole(call: Call, request: Json) -> Any:
    send, options = call.session.send_request, Json()
    if takes(send, "metadata"):
        metadata = importlib.import_module("mcp.shared.message").ServerMessageMetadata
        options["metadata"] = metadata(related_request_id=call.request_context.request_id)
    if takes(send, timeout := "request_read_timeout_seconds"):
        is_span = "timedelta" in str(send.__annotations__[timeout])
        options[timeout] = PATIENCE if is_span else PATIENCE.total_seconds()
    return await send(_REQUEST.validate_python(request), _RESULTS[request["method"]], **options)


async def _send(call: Call, request: Json) -> Any:
    """With the session's method for it. None of those takes `_meta`."""
    session, params = call.session, request.get("params", {})
    if call.task:
        return await call.task.elicit(params["message"], params["requestedSchema"])
    if "_meta" in params:
        return await _send_whole(call, request)
    if request["method"] == "roots/list":
        return await session.list_roots()
    if request["method"] == "elicitation/create":
        return await session.elicit(
            params["message"], params["requestedSchema"], **call.related(session.elicit)
        )
    typed = types.CreateMessageRequestParams.model_validate(params)
    options = {
        re.sub("([A-Z])", r"_\1", name).lower(): getattr(typed, name) for name in typed.model_fields_set
    }
    return await session.create_message(**options, **call.related(session.create_message))


async def _ask_in_turn(call: Call, tool: Part) -> Json:
    asks = tool.value["asks"]
    try:
        # Before it troubles the client with several questions, a tool sees that it is there.
        if len(asks) > 1:
            await _send_whole(call, {"method": "ping"})
        return {key: questions.wire(await _send(call, request)) for key, request in asks.items()}
    except Exception as error:
        # Left to rise, the client's error would pass for that of the call.
        raise ToolFailure("The client gave no valid answer.") from error


def require(call: Any, tool: Part) -> None:
    try:
        questions.require(call, tool)
    except RuntimeError as error:
        raise ToolFailure(str(error)) from error


def unanswered(call: Any, item: Part, params: Any) -> Json | None:
    """On 2026-07-28, the result that asks an item's questions. None if it has none, or the retry answers them all."""
    if "asks" not in item:
        return None
    if not call.is_modern:
        raise invalid("The revision lacks what this item needs.")
    questions.require(call, item)
    return questions.still_to_ask(params, item)


async def ask(call: Call, tool: Part, params: Any) -> str | Json:
    """What the tool says of the answers, or an `input_required` result."""
    require(call, tool)
    if call.is_modern:
        if asking := unanswered(call, tool, params):
            return asking
        answers = questions.given_answers(params, tool)
    else:
        answers = await _ask_in_turn(call, tool)
        if "concludes" in tool:
            conclude = call.session.send_elicit_complete
            await conclude(tool.value["concludes"]["params"]["elicitationId"], **call.related(conclude))
    if not questions.fit_their_forms(tool, answers):
        raise ToolFailure("The answer does not fit the form.")
    return questions.report(tool, answers)
