"""The reference server's tools that need something from the client: its model, its user or its roots.

Resolvers check the client's capabilities and ask as each era requires. An SDK without them
leaves the check to the author, who is given `check_client_capability` for it.
"""

from collections.abc import Callable
from typing import Annotated, Any

import sdk_compat as sdk

# The SDK takes a form's schema only as a pydantic model.
from pydantic import BaseModel
from sdk_compat import HAS_RESOLVERS, types

QUESTION = "What is your name?"
MAX_TOKENS = 16


class Visitor(BaseModel):
    name: str


def _messages() -> list[types.SamplingMessage]:
    message = {"role": "user", "content": {"type": "text", "text": "Say hello."}}
    return [types.SamplingMessage.model_validate(message)]


if HAS_RESOLVERS:
    from mcp.server.mcpserver import Elicit, ElicitationResult, ListRoots, Resolve, Sample

    def _sample() -> Sample:
        return Sample(_messages(), max_tokens=MAX_TOKENS)

    def _elicit() -> Elicit[Visitor]:
        return Elicit(QUESTION, Visitor)

    def _list_roots() -> ListRoots:
        return ListRoots()

    def ask_model(answer: Annotated[types.CreateMessageResult, Resolve(_sample)]) -> str:
        """Ask the client's model for a greeting."""
        return f"The model sent {answer.content.type}."

    def ask_user(answer: Annotated[ElicitationResult[Visitor], Resolve(_elicit)]) -> str:
        """Ask the user for a name."""
        return f"The user chose to {answer.action}."

    def ask_roots(answer: Annotated[types.ListRootsResult, Resolve(_list_roots)]) -> str:
        """Ask the client for its roots."""
        return f"Roots: {len(answer.roots)}."

else:

    def _require(ctx: sdk.Context, capability: str, **settings: object) -> None:
        wanted = types.ClientCapabilities.model_validate({capability: settings})
        if not ctx.session.check_client_capability(wanted):
            raise RuntimeError(f"The client did not declare {capability}.")

    async def ask_model(ctx: sdk.Context) -> str:
        """Ask the client's model for a greeting."""
        _require(ctx, "sampling")
        answer = await ctx.session.create_message(_messages(), max_tokens=MAX_TOKENS, **sdk.related(ctx))
        return f"The model sent {answer.content.type}."

    async def ask_user(ctx: sdk.Context) -> str:
        """Ask the user for a name."""
        _require(ctx, "elicitation", form={})
        answer = await ctx.elicit(QUESTION, Visitor)
        return f"The user chose to {answer.action}."

    async def ask_roots(ctx: sdk.Context) -> str:
        """Ask the client for its roots."""
        _require(ctx, "roots")
        answer = await ctx.session.list_roots()
        return f"Roots: {len(answer.roots)}."


TOOLS: list[Callable[..., Any]] = [ask_model, ask_roots]
if sdk.HAS_ELICITATION:
    TOOLS.append(ask_user)
