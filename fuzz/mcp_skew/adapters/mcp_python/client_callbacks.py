"""What the reference client does when its SDK calls back: report the call, and answer it lawfully."""

from typing import Any

from client_control import describe, emit, wire
from client_sdk import types

SAMPLE = {"role": "assistant", "content": {"type": "text", "text": "Hello."}, "model": "reference"}
ROOTS = {"roots": [{"uri": "file:///reference", "name": "reference"}]}
_OWN_CALLBACK = ("notifications/message", "notifications/progress")


async def sample(context: object, params: object) -> types.CreateMessageResult:
    emit("asked", value={"method": "sampling/createMessage", "params": wire(params)})
    return types.CreateMessageResult.model_validate(SAMPLE)


async def list_roots(context: object) -> types.ListRootsResult:
    emit("asked", value={"method": "roots/list", "params": None})
    return types.ListRootsResult.model_validate(ROOTS)


async def elicit(context: object, params: object) -> "types.ElicitResult":
    emit("asked", value={"method": "elicitation/create", "params": wire(params)})
    # The one answer that is lawful whatever the form asks for.
    return types.ElicitResult(action="decline")


async def log(params: object) -> None:
    emit("log", value=wire(params))


async def progress(progress: float, total: float | None, message: str | None) -> None:
    members = {"progress": progress, "total": total, "message": message}
    emit("progress", value={name: value for name, value in members.items() if value is not None})


async def message(incoming: object) -> None:
    if isinstance(incoming, Exception):
        emit("stream-error", value=describe(incoming))
    # 1.x also hands over requests, in a wrapper that is no model, and what has a callback of its own.
    elif hasattr(incoming, "model_dump") and (told := wire(incoming)).get("method") not in _OWN_CALLBACK:
        emit("notified", value={"method": told.get("method"), "params": told.get("params")})


async def drain(session: Any, *, logs: bool) -> None:
    """Early releases stall until someone reads `incoming_messages`; the first have no other way to log."""
    async for incoming in session.incoming_messages:
        await message(incoming)
        if logs and isinstance(getattr(incoming, "root", None), types.LoggingMessageNotification):
            await log(incoming.root.params)


#: By the name of the SDK's parameter.
CALLBACKS = {
    "sampling_callback": sample,
    "list_roots_callback": list_roots,
    "elicitation_callback": elicit,
    "logging_callback": log,
    "message_handler": message,
}
