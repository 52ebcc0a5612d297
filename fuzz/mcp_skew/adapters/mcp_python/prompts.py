"""Declare the reference's prompts, and complete their arguments and those of the templates."""

import json
from collections.abc import Callable
from typing import Annotated, Any

import questions
import sdk_compat as sdk
from declared import PROMPTS, TEMPLATES, Part
from pydantic import Field, TypeAdapter
from sdk_compat import types

MOST_VALUES = 100
_STYLE, _LINE = (
    Field(title=one.get("title"), description=one["description"])
    for one in PROMPTS.value["review"]["arguments"]
)


def greet(who: str, tone: str = "friendly") -> str:
    return f"Greet {who} in a {tone} tone."


async def review(style: Annotated[str, _STYLE] = "any", line: Annotated[str, _LINE] = "any") -> str:
    return json.dumps({"style": style, "line": line})


async def consult(ctx: sdk.Context) -> questions.Answer:
    return questions.unanswered(ctx, PROMPTS["consult"]) or "Consulted."


def _fixed(prompt: Part) -> Callable[[], Any]:
    def handler() -> list[Any]:
        if "raises" in prompt:
            raise RuntimeError(prompt.value["raises"])
        messages = TypeAdapter(list[types.PromptMessage]).validate_python(prompt.value["messages"])
        return [sdk.message(one.content, one.role) for one in messages]

    return handler


def completion(
    ref: dict[str, Any], argument: str, typed: str, context: dict[str, str]
) -> dict[str, Any] | None:
    """The `completion` of a result, or None for an argument that has none."""
    if ref["type"] == "ref/prompt":
        item = PROMPTS.value.get(ref["name"], {})
    else:
        item = next((one for one in TEMPLATES.value.values() if one["uriTemplate"] == ref["uri"]), {})
    if (ref.get("name"), argument) == ("review", "style"):
        values = [typed, *([context["line"]] if "line" in context else [])]
    elif argument in item.get("completes", {}):
        values = [choice for choice in item["completes"][argument] if choice.startswith(typed)]
    else:
        return None
    return {"values": values[:MOST_VALUES], "total": len(values), "hasMore": len(values) > MOST_VALUES}


async def complete(ref: Any, argument: types.CompletionArgument, context: Any) -> types.Completion | None:
    others = getattr(context, "arguments", None) or {}
    found = completion(ref.model_dump(mode="json"), argument.name, argument.value, others)
    return types.Completion.model_validate(found) if found else None


def add(server: sdk.Server, prompt: Part) -> None:
    written: dict[str, Callable[..., Any]] = {"greet": greet, "review": review, "consult": consult}
    if not questions.can_require(prompt):
        prompt.omit()
        return
    options = sdk.typed(prompt.options(server.prompt, "title", "description", "icons", "_meta"))
    server.prompt(name=prompt.name, **options)(written.get(prompt.name) or _fixed(prompt))


def add_to(server: sdk.Server) -> None:
    for prompt in PROMPTS.parts():
        if "transient" not in prompt:
            add(server, prompt)
    # A parameter's title is for its schema, and an argument has none.
    PROMPTS["review"]["arguments"][0].omit("title")
    if sdk.HAS_COMPLETION:
        server.completion()(complete)  # type: ignore[no-untyped-call, unused-ignore]
    else:
        for item in (*PROMPTS.parts(), *TEMPLATES.parts()):
            item.omit("completes")
