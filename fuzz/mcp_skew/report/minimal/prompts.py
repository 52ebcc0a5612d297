"""Write a prompt, and the handler that completes the arguments of prompts and templates."""

from hypothesis_mcp.jsontext import Json
from mcp_skew.report.minimal.code import CannotWrite, Code, block, call, literal, only_if, raising, typed
from mcp_skew.report.minimal.declaring import LISTING, check_members, decorator
from mcp_skew.report.minimal.definitions import Piece, function
from mcp_skew.report.minimal.usage import Usage

_MOST_VALUES = 100


def piece(name: str, prompt: Json, usage: Usage) -> Piece:
    # The description is in the result too.
    head = decorator("prompt", prompt, LISTING if "prompts/list" in usage.words else ["description"])
    if source := function("prompts", name):
        return Piece(f"{head}\n{source}", "prompts")
    check_members(name, prompt, "raises", "messages", "transient")
    match prompt:
        case {"raises": message}:
            return Piece(block(f"{head}\ndef {name}()", raising(message)))
        case {"messages": messages}:
            return Piece(block(f"{head}\ndef {name}()", f"return {literal(list(map(_message, messages)))}"))
    raise CannotWrite(f"the data does not say what {name} does")


def _message(message: Json) -> Code:
    return call(f"{message['role'].title()}Message", Code(typed("PromptMessage", message) + ".content"))


def completion(items: dict[str, Json], usage: Usage) -> Piece:
    """`items` are the prompts and templates in use. It knows only the arguments that the case names."""
    branches = []
    for name, item in items.items():
        for argument, choices in item.get("completes", {}).items():
            matching = "values = [one for one in choices if one.startswith(argument.value)]"
            branches.append(
                (item.get("uriTemplate", name), argument, [f"choices = {literal(choices)}", matching])
            )
    if "review" in items:
        others = 'others = getattr(context, "arguments", None) or {}'
        values = 'values = [argument.value, *([others["line"]] if "line" in others else [])]'
        branches.append(("review", "style", [others, values]))
    found = {
        "values": Code(f"values[:{_MOST_VALUES}]"),
        "total": Code("len(values)"),
        "hasMore": Code(f"len(values) > {_MOST_VALUES}"),
    }
    body = [
        block(
            f"if asked == ({literal(owner)}, {literal(argument)})",
            *lines,
            f"return {typed('Completion', found)}",
        )
        for owner, argument, lines in branches
        if argument in usage.names and "completion/complete" in usage.words
    ]
    asked = ['asked = ref.name if ref.type == "ref/prompt" else str(ref.uri), argument.name'] * bool(body)
    handler = block(
        "@server.completion()\nasync def complete(ref, argument, context)", *asked, *body, "return None"
    )
    return Piece(only_if(['hasattr(server, "completion")'], handler))
