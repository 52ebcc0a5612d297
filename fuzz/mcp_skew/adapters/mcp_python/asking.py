"""The reference's tools that ask the client through the high-level API of `mcp`. `questions` has the others.

Resolvers check the client's capabilities, and ask as each era requires.
"""

import json
from collections.abc import Callable
from typing import Annotated, Any, Literal

import questions
import sdk_compat as sdk
from declared import TOOLS, Part

# The SDK takes a form's schema only as a pydantic model.
from pydantic import BaseModel, Field
from questions import report, wire
from sdk_compat import HAS_RESOLVERS, types
from typed_tools import Seat


class Visitor(BaseModel):
    name: str


class Order(BaseModel):
    dish: str = Field(description="What to cook.")
    guests: int = Field(2, ge=1, le=8)
    spicy: bool = False
    note: str | None = None


class Choice(BaseModel):
    seat: Seat
    meals: list[Literal["lunch", "dinner"]] = ["lunch"]


def _params(tool: str, key: str) -> Any:
    return TOOLS.value[tool]["asks"][key]["params"]


def _filled(answer: Any) -> dict[str, Any]:
    content = {"content": answer.data.model_dump(mode="json")} if answer.action == "accept" else {}
    return {"action": answer.action} | content


if HAS_RESOLVERS:
    from mcp.server.mcpserver import Elicit, ElicitationResult, ListRoots, Resolve, Sample

    def _sample(tool: str, key: str) -> Sample:
        params = types.CreateMessageRequestParams.model_validate(_params(tool, key))
        TOOLS[tool]["asks"][key]["params"].omit("_meta")
        return Sample(**{name: getattr(params, name) for name in params.model_fields_set - {"meta"}})

    _GREETING, _DESCRIPTION = _sample("ask_model", "answer"), _sample("ask_both", "sample")
    TOOLS["ask_both"]["asks"]["roots"].omit("params")

    def _greeting() -> Sample:
        return _GREETING

    def _description() -> Sample:
        return _DESCRIPTION

    def _roots() -> ListRoots:
        return ListRoots()

    def _visitor() -> Elicit[Visitor]:
        return Elicit(_params("ask_user", "answer")["message"], Visitor)

    async def _question(ctx: sdk.Context) -> str:
        questions.require_revision(ctx, TOOLS["ask_form"])
        return str(_params("ask_form", "order")["message"])

    def _order(question: Annotated[str, Resolve(_question)]) -> Elicit[Order]:
        return Elicit(question, Order)

    def _choice(ctx: sdk.Context) -> Elicit[Choice]:
        questions.require_revision(ctx, TOOLS["ask_choice"])
        return Elicit(_params("ask_choice", "choice")["message"], Choice)

    def ask_choice(choice: Annotated[ElicitationResult[Choice], Resolve(_choice)]) -> str:
        return json.dumps({"choice": _filled(choice)})

    def ask_model(answer: Annotated[types.CreateMessageResult, Resolve(_greeting)]) -> str:
        return report(TOOLS["ask_model"], {"answer": wire(answer)})

    def ask_roots(answer: Annotated[types.ListRootsResult, Resolve(_roots)]) -> str:
        return report(TOOLS["ask_roots"], {"answer": wire(answer)})

    def ask_user(answer: Annotated[ElicitationResult[Visitor], Resolve(_visitor)]) -> str:
        return report(TOOLS["ask_user"], {"answer": _filled(answer)})

    def ask_form(order: Annotated[ElicitationResult[Order], Resolve(_order)]) -> str:
        return json.dumps({"order": _filled(order)})

    async def ask_both(
        sample: Annotated[types.CreateMessageResult, Resolve(_description)],
        roots: Annotated[types.ListRootsResult, Resolve(_roots)],
    ) -> str:
        return json.dumps({"sample": wire(sample), "roots": wire(roots)})

    _WRITTEN: list[Callable[..., Any]] = [ask_model, ask_roots, ask_user, ask_form, ask_choice, ask_both]

else:

    async def _elicit(ctx: sdk.Context, name: str, key: str, form: type[BaseModel]) -> str:
        questions.require(ctx, TOOLS[name])
        return report(TOOLS[name], {key: _filled(await ctx.elicit(_params(name, key)["message"], form))})

    async def ask_user(ctx: sdk.Context) -> str:
        return await _elicit(ctx, "ask_user", "answer", Visitor)

    async def ask_form(ctx: sdk.Context) -> str:
        return await _elicit(ctx, "ask_form", "order", Order)

    _WRITTEN = [ask_user, ask_form]


def handler(tool: Part) -> Callable[..., Any]:
    return next((one for one in _WRITTEN if one.__name__ == tool.name), None) or questions.handler(tool)
