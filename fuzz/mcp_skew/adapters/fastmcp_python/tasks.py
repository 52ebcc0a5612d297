"""The reference's tools that run as tasks of the extension, which takes the package `fastmcp-tasks`."""

import importlib
import importlib.util
import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import anyio
import questions
import sdk_compat as sdk
from declared import OMITTED, TOOLS, Part
from sdk_compat import Context

IS_INSTALLED = importlib.util.find_spec("fastmcp_tasks") is not None
# Long enough for a client to see the task at work, and to cancel it.
_WORK_SECONDS = 0.1


def _handler(tool: Part) -> Callable[..., Any]:
    if "asks" in tool:
        return _asking(tool)
    result = sdk.whole_result(tool["result"]) if "result" in tool else None

    async def work() -> Any:
        await anyio.sleep(_WORK_SECONDS)
        if "raises" in tool:
            raise RuntimeError(tool.value["raises"])
        return result

    return work


def _asking(tool: Part) -> Callable[..., Any]:
    plain = questions.handler(tool)

    async def ask(ctx: Context) -> questions.Answer:
        context: Any = ctx
        if not context.is_background_task:
            answer: questions.Answer = await plain(ctx)
            return answer
        # A task has no request whose capabilities could be checked. It is run again once it has its answers.
        if asking := questions.still_to_ask(ctx, tool):
            return vars(sdk.types)["InputRequiredResult"].model_validate(asking)
        # The answers come out of the task's store, after which a model cannot tell which members were set.
        answers = {
            key: one.model_dump(mode="json", by_alias=True, exclude_none=True)
            for key, one in context.input_responses.items()
        }
        if not questions.fit_their_forms(tool, answers):
            raise sdk.ToolError("The answer does not fit the form.")
        return json.dumps(answers)

    return ask


def add_to(server: Any) -> None:
    """The ordinary reference has left these tools out."""
    server.add_extension(importlib.import_module("fastmcp_tasks").TasksExtension())
    config = importlib.import_module("fastmcp.utilities.tasks").TaskConfig
    for tool in (one for one in TOOLS.parts() if "task" in one):
        OMITTED.discard(tool.pointer)
        # The lifetime is the whole server's, and a message goes through the task queue's own API.
        tool["task"].omit("ttl", "statusMessage")
        tool.omit("execution")
        interval = tool.value["task"].get("pollInterval")
        polling = {"poll_interval": timedelta(milliseconds=interval)} if interval else {}
        task = config(mode=tool.value["execution"]["taskSupport"], **polling)
        options = sdk.typed(tool.options(server.tool, "description", "annotations"), of_tool=True)
        server.tool(name=tool.name, task=task, **options, **sdk.UNSTRUCTURED)(_handler(tool))
