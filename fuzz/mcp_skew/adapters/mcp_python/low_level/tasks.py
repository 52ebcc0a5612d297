"""Run a tool as a task, with the experimental support that 1.x has for 2025-11-25."""

import importlib
from typing import Any

import anyio
from declared import TOOLS, Part
from wire_types import types

from low_level import calling
from low_level.call import Call
from low_level.lists import PAGE_SIZE

# Long enough to see a task working, and to cancel it.
WORK_SECONDS = 0.03


def enable(server: Any) -> None:
    tools = [tool for tool in TOOLS.parts() if "task" in tool]
    if not hasattr(type(server), "experimental"):
        for tool in tools:
            # One that need not be a task stays, for its `execution`.
            tool.omit(*(["task"] if tool.name == "errand" else []))
        return
    for tool in tools:
        # The SDK takes the lifetime from the request, and has its own interval.
        tool["task"].omit("ttl", "pollInterval")
    stores = importlib.import_module("mcp.shared.experimental.tasks.in_memory_task_store")
    server.experimental.enable_tasks(store=stores.InMemoryTaskStore(page_size=PAGE_SIZE))


async def start(call: Call, tool: Part) -> Any:
    """The result that creates a task, or None if the call asks for none."""
    if (experimental := getattr(call.request_context, "experimental", None)) is None:
        return None
    experimental.validate_task_mode(tool.value.get("execution", {}).get("taskSupport"))

    async def work(task: Any) -> types.CallToolResult:
        if "statusMessage" in tool["task"]:
            await task.update_status(tool.value["task"]["statusMessage"])
        await anyio.sleep(WORK_SECONDS)
        if task.is_cancelled:
            return types.CallToolResult(content=[])
        result = await calling.call_tool(Call(call.request_context, task), tool, {})
        return types.CallToolResult.model_validate(result)

    return await experimental.run_task(work) if experimental.is_task else None
