"""Read resources, get prompts and complete their arguments."""

import importlib
import importlib.util
import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import prompts
import questions
import resources
from declared import PROMPTS, RESOURCES, TEMPLATES, Part
from wire_types import protocol_error, types

from low_level import asks
from low_level.call import INVALID_PARAMS, Call, Json, invalid
from low_level.lists import PROMPT_LIST, RESOURCE_LIST, TEMPLATE_LIST, kept

NOT_FOUND = -32002

Matcher = Callable[[str], Json | None]


def as_parsed(uri: str) -> str:
    """A URI as it reaches a handler. The types of 1.x rewrite some."""
    return str(types.ReadResourceRequestParams.model_validate({"uri": uri}).uri)


def _matcher(template: Part) -> Matcher | None:
    """The SDK's own. Without one, an author matches plain variables by hand, and nothing else is served."""
    form = template.value["uriTemplate"]
    if importlib.util.find_spec("mcp.shared.uri_template"):
        sdk = importlib.import_module("mcp.shared.uri_template")
        try:
            match: Matcher = sdk.UriTemplate.parse(form).match
        except sdk.InvalidUriTemplate:
            return None
        return match
    if re.search(r"\{\w*[^\w}]", form):
        return None
    pattern = re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/?#]+)", re.escape(form)))

    def by_hand(uri: str) -> Json | None:
        found = pattern.fullmatch(uri)
        return {name: unquote(value) for name, value in found.groupdict().items()} if found else None

    return by_hand


_MATCHERS = {one.name: match for one in TEMPLATES.parts() if (match := _matcher(one))}
_URIS = {one.name: as_parsed(one.value["uri"]) for one in RESOURCES.parts()}


def omit_unserved() -> None:
    for item in (*TEMPLATES.parts(), *PROMPTS.parts()):
        if not questions.can_require(item) or ("uriTemplate" in item and item.name not in _MATCHERS):
            item.omit()


def _not_found(call: Call, uri: str, message: str = "Resource not found.") -> Exception:
    return protocol_error(INVALID_PARAMS if call.is_modern else NOT_FOUND, message, {"uri": uri})


def find(call: Call, uri: str) -> tuple[Part, Json | None]:
    """The resource, or the template with its variables."""
    for resource in RESOURCE_LIST.items(call):
        if _URIS[resource.name] == uri:
            return resource, None
    for template in TEMPLATE_LIST.items(call):
        if (variables := _MATCHERS[template.name](uri)) is not None:
            return template, variables
    raise _not_found(call, uri)


def read(call: Call, uri: str, params: Any = None) -> Json:
    part, variables = find(call, uri)
    item = kept(part)
    if "raises" in item:
        raise RuntimeError(item["raises"]) if variables is None else _not_found(call, uri, item["raises"])
    if asking := asks.unanswered(call, part, params):
        return asking
    if variables is not None:
        given = {name: value for name, value in variables.items() if value != []}
        item["text"] = resources.note(**given) if part.name == "note" else json.dumps(given)
    elif "json" in item:
        item["text"] = json.dumps(item["json"])
    return {
        "contents": [
            {"uri": uri} | {name: item[name] for name in ("mimeType", "text", "blob") if name in item}
        ]
    }


def _prompt(call: Call, name: str) -> Json:
    if (prompt := PROMPT_LIST.named(call, name)) is None:
        raise invalid("Unknown prompt.")
    return kept(prompt)


async def get_prompt(call: Call, name: str, arguments: dict[str, str] | None, params: Any = None) -> Json:
    prompt, given = _prompt(call, name), {}
    for argument in prompt.get("arguments", ()):
        if arguments and argument["name"] in arguments:
            given[argument["name"]] = arguments[argument["name"]]
        elif argument.get("required"):
            raise invalid(f"The argument {argument['name']} is missing.")
    if "raises" in prompt:
        raise RuntimeError(prompt["raises"])
    if asking := asks.unanswered(call, PROMPTS[name], params):
        return asking
    if "messages" not in prompt:
        text = prompts.greet(**given) if name == "greet" else await prompts.review(**given)
        prompt["messages"] = [{"role": "user", "content": {"type": "text", "text": text}}]
    return {"description": prompt["description"], "messages": prompt["messages"]}


async def complete(call: Call, ref: Any, argument: Any, context: Any = None) -> Json:
    if ref.type == "ref/prompt":
        _prompt(call, ref.name)
    elif ref.uri not in (
        *(one.value["uriTemplate"] for one in TEMPLATE_LIST.items(call)),
        *(_URIS[one.name] for one in RESOURCE_LIST.items(call)),
    ):
        raise invalid("Unknown resource.")
    found = await prompts.complete(ref, argument, context)
    return {"completion": found or {"values": []}}
