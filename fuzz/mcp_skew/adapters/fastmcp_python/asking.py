"""The reference server's tools that need something from the client: its model, its user or its roots.

The author must check the client's capabilities and, from 4.0, ask as each era requires.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import mcp
import sdk_compat as sdk
from sdk_compat import Context, types

QUESTION = "What is your name?"
PROMPT = "Say hello."
MAX_TOKENS = 16
FORM = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
MESSAGE = {"role": "user", "content": {"type": "text", "text": PROMPT}}

if TYPE_CHECKING or sdk.HAS_INPUT_REQUIRED:
    from mcp_types.version import MODERN_PROTOCOL_VERSIONS

    Answer = str | types.InputRequiredResult
else:
    MODERN_PROTOCOL_VERSIONS = ()
    Answer = str


@dataclass
class Visitor:
    name: str


def _modern(ctx: Context) -> bool:
    return getattr(ctx.request_context, "protocol_version", None) in MODERN_PROTOCOL_VERSIONS


def _require(ctx: Context, capability: str, **settings: object) -> None:
    wanted = {capability: settings}
    if ctx.session.check_client_capability(types.ClientCapabilities.model_validate(wanted)):
        return
    complaint = f"The client did not declare {capability}."
    if _modern(ctx):
        code = types.MISSING_REQUIRED_CLIENT_CAPABILITY
        raise mcp.MCPError(code, complaint, {"requiredCapabilities": wanted})
    raise RuntimeError(complaint)


def _ask(method: str, **params: object) -> "types.InputRequiredResult":
    request = {"method": method, "params": params} if params else {"method": method}
    return types.InputRequiredResult.model_validate({"inputRequests": {"answer": request}})


def _answer(ctx: Context) -> object:
    return (ctx.input_responses or {}).get("answer")


async def _sample(ctx: Context) -> Any:
    """The content that the model sent, on a revision that lets a server send requests."""
    if sample := getattr(ctx, "sample", None):
        sampled = await sample(PROMPT, max_tokens=MAX_TOKENS)
        return sampled.history[-1].content if hasattr(sampled, "history") else sampled
    messages = [types.SamplingMessage.model_validate(MESSAGE)]
    sent = ctx.session.create_message(messages, max_tokens=MAX_TOKENS, related_request_id=ctx.request_id)
    return (await sent).content


async def ask_model(ctx: Context) -> Answer:
    """Ask the client's model for a greeting."""
    _require(ctx, "sampling")
    if not _modern(ctx):
        return f"The model sent {(await _sample(ctx)).type}."
    if isinstance(answer := _answer(ctx), types.CreateMessageResult):
        return f"The model sent {answer.content.type}."
    return _ask("sampling/createMessage", messages=[MESSAGE], maxTokens=MAX_TOKENS)


async def ask_user(ctx: Context) -> Answer:
    """Ask the user for a name."""
    _require(ctx, "elicitation", form={})
    if not _modern(ctx):
        return f"The user chose to {(await ctx.elicit(QUESTION, Visitor)).action}."
    if isinstance(answer := _answer(ctx), types.ElicitResult):
        return f"The user chose to {answer.action}."
    return _ask("elicitation/create", mode="form", message=QUESTION, requestedSchema=FORM)


async def ask_roots(ctx: Context) -> Answer:
    """Ask the client for its roots."""
    _require(ctx, "roots")
    if not _modern(ctx):
        list_roots = getattr(ctx, "list_roots", None)
        roots = await list_roots() if list_roots else (await ctx.session.list_roots()).roots
        return f"Roots: {len(roots)}."
    if isinstance(answer := _answer(ctx), types.ListRootsResult):
        return f"Roots: {len(answer.roots)}."
    return _ask("roots/list")


TOOLS: list[Callable[..., Any]] = [ask_model, ask_roots]
if sdk.HAS_ELICITATION:
    TOOLS.append(ask_user)
