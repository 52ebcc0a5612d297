"""Run the reference client's answers as tasks of 2025-11-25, with the SDK's store and helpers.

This SDK leaves the handlers of `tasks/*` to the author.
"""

import importlib
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

import anyio
import client_callbacks as callbacks
from client_control import wire
from client_sdk import model, types

_INVALID_PARAMS = -32602
_RELATED_TASK = "io.modelcontextprotocol/related-task"
# Long enough for a server to see the task at work, and to cancel it.
_WORK_SECONDS = 0.1


def _part(name: str) -> Any:
    return importlib.import_module(f"mcp.{name}")


def _refusal(message: str) -> Any:
    return types.ErrorData(code=_INVALID_PARAMS, message=message)


class _Tasks:
    def __init__(self, start_soon: Callable[..., object]) -> None:
        self._start_soon, self._helpers = start_soon, _part("shared.experimental.tasks.helpers")
        self.store = _part("shared.experimental.tasks.in_memory_task_store").InMemoryTaskStore()
        self._errors: dict[str, Any] = {}
        """The store has a place only for results."""

    async def start(self, method: str, context: Any, params: Any, metadata: Any) -> Any:
        task = await self.store.create_task(metadata)
        self._start_soon(self._work, method, context.session, params, task.taskId)
        return model("CreateTaskResult")(task=task)

    async def _work(self, method: str, session: Any, params: Any, id: str) -> None:
        # This fails the task if the callback raises.
        async with self._helpers.task_execution(id, self.store) as task:
            await anyio.sleep(_WORK_SECONDS)
            if await self._has_ended(id):
                return
            for progress in callbacks.progress_to_report(params):
                told = {"method": "notifications/progress", "params": progress | {"_meta": _tag(id)}}
                await session.send_notification(model("ClientNotification").model_validate(told))
            answer = await callbacks.ANSWERS.give(method, params)
            if await self._has_ended(id):
                return
            if isinstance(answer, types.ErrorData):
                self._errors[id] = answer
                await task.fail(answer.message)
            else:
                await task.complete(answer)

    async def _has_ended(self, id: str) -> bool:
        task = await self.store.get_task(id)
        return task is None or bool(self._helpers.is_terminal(task.status))

    async def get(self, context: object, params: Any) -> Any:
        task = await self.store.get_task(params.taskId)
        return _refusal("Unknown task") if task is None else model("GetTaskResult")(**task.model_dump())

    async def result(self, context: object, params: Any) -> Any:
        while not await self._has_ended(params.taskId):
            await self.store.wait_for_update(params.taskId)
        if (result := await self.store.get_result(params.taskId)) is None:
            return self._errors.get(params.taskId) or _refusal("There is no such task with a result")
        members = wire(result)
        meta = members.get("_meta", {}) | _tag(params.taskId)
        return model("GetTaskPayloadResult").model_validate(members | {"_meta": meta})

    async def list(self, context: object, params: Any) -> Any:
        try:
            tasks, cursor = await self.store.list_tasks(params and params.cursor)
        except ValueError as error:
            return _refusal(str(error))
        return model("ListTasksResult")(tasks=tasks, nextCursor=cursor)

    async def cancel(self, context: object, params: Any) -> Any:
        try:
            return await self._helpers.cancel_task(self.store, params.taskId)
        except _part("shared.exceptions").McpError as error:
            return error.error


def _tag(id: str) -> dict[str, Any]:
    return {_RELATED_TASK: {"taskId": id}}


async def handlers(stack: AsyncExitStack) -> Any:
    """The value of the session's option. The work ends when the stack does."""
    group = await stack.enter_async_context(anyio.create_task_group())
    stack.callback(group.cancel_scope.cancel)
    tasks = _Tasks(group.start_soon)
    return _part("client.experimental.task_handlers").ExperimentalTaskHandlers(
        get_task=tasks.get,
        get_task_result=tasks.result,
        list_tasks=tasks.list,
        cancel_task=tasks.cancel,
        augmented_sampling=partial(tasks.start, "sampling/createMessage"),
        augmented_elicitation=partial(tasks.start, "elicitation/create"),
    )
