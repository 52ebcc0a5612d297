"""The reference's tools that ask the client through the high-level API of `fastmcp`. `questions` has the others.

That API serves only the handshake era. From 4.0 the author has to ask in an `input_required` result as well.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import questions
from declared import Part
from questions import report
from sdk_compat import Context


@dataclass
class Visitor:
    name: str


async def _ask_model(ctx: Any, params: dict[str, Any]) -> dict[str, Any]:
    sampled = await ctx.sample(params["messages"][0]["content"]["text"], max_tokens=params["maxTokens"])
    content = sampled.history[-1].content if hasattr(sampled, "history") else sampled
    return {"content": {"type": content.type}}


async def _ask_user(ctx: Any, params: dict[str, Any]) -> dict[str, Any]:
    return {"action": (await ctx.elicit(params["message"], Visitor)).action}


async def _ask_roots(ctx: Any, params: dict[str, Any]) -> dict[str, Any]:
    return {"roots": await ctx.list_roots()}


# With the method of the context that each needs.
_WRITTEN = {
    "ask_model": (_ask_model, "sample"),
    "ask_user": (_ask_user, "elicit"),
    "ask_roots": (_ask_roots, "list_roots"),
}


def handler(tool: Part) -> Callable[..., Any]:
    plain = questions.handler(tool)
    if tool.name not in _WRITTEN or not hasattr(Context, _WRITTEN[tool.name][1]):
        return plain

    async def ask(ctx: Context) -> questions.Answer:
        if questions.revision(ctx) >= questions.MODERN:
            answer: questions.Answer = await plain(ctx)
            return answer
        questions.require(ctx, tool)
        given = await _WRITTEN[tool.name][0](ctx, tool.value["asks"]["answer"].get("params", {}))
        return report(tool, {"answer": given})

    return ask
