"""What the reference client does when its SDK calls back: report the call, and answer it as it was told to."""

from typing import Any

import anyio
from client_control import describe, emit, wire
from client_sdk import Unsupported, model, types
from pydantic import ValidationError

_DEFAULTS: dict[str, dict[str, Any]] = {
    "sampling/createMessage": {
        "role": "assistant",
        "content": {"type": "text", "text": "Hello."},
        "model": "reference",
    },
    "roots/list": {"roots": [{"uri": "file:///reference", "name": "reference"}]},
    # The one answer that is lawful whatever the form asks for.
    "elicitation/create": {"action": "decline"},
}
_MODELS = {
    "sampling/createMessage": "CreateMessageResult",
    "roots/list": "ListRootsResult",
    "elicitation/create": "ElicitResult",
}
_OWN_CALLBACK = ("notifications/message", "notifications/progress")
_HOLD_SECONDS = 0.25


class Answers:
    """By method, what the callbacks do until the caller's next call."""

    def __init__(self) -> None:
        self._told: dict[str, Any] = {}
        self._replaced: anyio.Event | None = None
        self.reports_progress = False

    def set(self, told: dict[str, Any]) -> None:
        if self._replaced:
            self._replaced.set()
        self._told, self._replaced = {}, None
        # An answer that cannot be built must not look like a callback that raises.
        for method in (method for method, answer in told.items() if "result" in answer):
            _as_model(method, told[method]["result"])
        self._told = told

    async def give(self, method: str, params: object) -> Any:
        emit("asked", value={"method": method, "params": wire(params)})
        answer = self._told.get(method, {})
        if "hold" in answer:
            await self._hold()
        if "raise" in answer:
            raise RuntimeError(answer["raise"])
        if "error" in answer:
            return types.ErrorData.model_validate(answer["error"])
        return _as_model(method, answer.get("result", _DEFAULTS[method]))

    async def _hold(self) -> None:
        until = "cancelled"
        self._replaced = self._replaced or anyio.Event()
        try:
            with anyio.move_on_after(_HOLD_SECONDS) as scope:
                await self._replaced.wait()
            until = "time" if scope.cancelled_caught else "next call"
        finally:
            emit("held", value=until)


ANSWERS = Answers()


def _as_model(method: str, result: dict[str, Any]) -> Any:
    """Raises Unsupported if the release's types cannot hold the result."""
    uses_tools = result.get("stopReason") == "toolUse" or isinstance(result.get("content"), list)
    try:
        return model("CreateMessageResultWithTools" if uses_tools else _MODELS[method]).model_validate(result)
    except ValidationError:
        raise Unsupported from None


def progress_to_report(params: object) -> list[dict[str, Any]]:
    """The params of each report that a callback makes, under the option `reports_progress`."""
    meta = wire(params).get("_meta") or {}
    token = meta.get("progressToken", meta.get("progress_token"))
    steps = (1, 2) if ANSWERS.reports_progress and token is not None else ()
    return [{"progressToken": token, "progress": step} for step in steps]


async def sample(context: Any, params: object) -> Any:
    for one in progress_to_report(params):
        await context.session.send_progress_notification(one["progressToken"], one["progress"])
    return await ANSWERS.give("sampling/createMessage", params)


async def list_roots(context: object) -> Any:
    return await ANSWERS.give("roots/list", None)


async def elicit(context: object, params: object) -> Any:
    return await ANSWERS.give("elicitation/create", params)


async def log(params: object) -> None:
    emit("log", value=wire(params))


def progress_for(name: dict[str, str]) -> Any:
    """`name` says in each report which call it is about."""

    async def progress(progress: float, total: float | None, message: str | None) -> None:
        members = {"progress": progress, "total": total, "message": message}
        emit("progress", value={key: value for key, value in members.items() if value is not None}, **name)

    return progress


async def message(incoming: object) -> None:
    if isinstance(incoming, Exception):
        emit("stream-error", value=describe(incoming))
    # 1.x also hands over requests, in a wrapper that is no model, and what has a callback of its own.
    elif hasattr(incoming, "model_dump") and (told := wire(incoming)).get("method") not in _OWN_CALLBACK:
        emit("notified", value={"method": told.get("method"), "params": told.get("params")})


def handlers(kind: str | None) -> dict[str, Any]:
    """By the SDK's parameter, the handlers of notifications."""

    def raising(handler: Any) -> Any:
        async def handle(incoming: object) -> None:
            await handler(incoming)
            raise RuntimeError("the handler failed")

        return handle

    usual = {"logging_callback": log, "message_handler": message}
    return {} if kind == "none" else {name: raising(one) if kind else one for name, one in usual.items()}


async def read_incoming(session: Any, *, logs: bool) -> None:
    """How a caller of an early release sees notifications; the first have no other way to log."""
    async for incoming in session.incoming_messages:
        await message(incoming)
        if logs and isinstance(getattr(incoming, "root", None), types.LoggingMessageNotification):
            await log(incoming.root.params)


#: By capability, the SDK's parameter and the callback for it.
FOR_CAPABILITY = {
    "sampling": ("sampling_callback", sample),
    "roots": ("list_roots_callback", list_roots),
    "elicitation": ("elicitation_callback", elicit),
}
