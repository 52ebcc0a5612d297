"""Ask the client what the data says, through the session or in an `input_required` result, as each era requires.

On this level the SDK leaves it to the author to check the client's capabilities and revision.
"""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import sdk_compat as sdk
from declared import SERVER, Part
from sdk_compat import Context, types

MODERN = "2026-07-28"
MISSING_CAPABILITY = -32021
INVALID_PARAMS = -32602
# A member that only the answer to each kind of question has.
_MARKS = {"roots/list": "roots", "elicitation/create": "action", "sampling/createMessage": "model"}

if TYPE_CHECKING:
    Answer = Any
else:
    # The SDK reads from a tool's annotation that it may ask.
    Answer = str | getattr(types, "InputRequiredResult", str)


def wire(model: Any) -> Any:
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True)


def report(tool: Part, answers: dict[str, Any]) -> str:
    """What a tool says of the answers that it got, which are in wire form."""
    match tool.name, answers.get("answer"):
        case "ask_model", {"content": {"type": kind}}:
            return f"The model sent {kind}."
        case "ask_user", {"action": action}:
            return f"The user chose to {action}."
        case "ask_roots", {"roots": roots}:
            return f"Roots: {len(roots)}."
    return json.dumps(answers)


def revision(ctx: Context) -> str:
    """The one in use. Early releases tell only the one that the client asked for, and a stateless server none."""
    told = getattr(ctx.request_context, "protocol_version", None)
    return str(told or getattr(ctx.session.client_params, "protocolVersion", ""))


def can_require(tool: Part) -> bool:
    """False if the release has never heard of what the tool needs."""
    needs = tool.value.get("requires", {})
    elicits = "elicitation" in needs.get("capabilities", {})
    return needs.get("since", "") <= types.LATEST_PROTOCOL_VERSION and (sdk.HAS_ELICITATION or not elicits)


def require_revision(ctx: Context, tool: Part) -> None:
    needs = tool.value.get("requires", {})
    if not needs.get("since", "") <= revision(ctx) <= needs.get("until", "9999"):
        raise sdk.protocol_error(INVALID_PARAMS, "The revision lacks what this item needs.")


def require(ctx: Context, tool: Part) -> None:
    """Raise unless the client has what the tool needs."""
    require_revision(ctx, tool)
    wanted = tool.value.get("requires", {}).get("capabilities")
    # A stateless server knows nothing of its client. One tool asks regardless, as many authors do.
    if not wanted or (
        tool.name == "ask_roots" and ctx.session.client_params is None and revision(ctx) < MODERN
    ):
        return
    if ctx.session.check_client_capability(types.ClientCapabilities.model_validate(wanted)) and _has_modes(
        ctx, wanted
    ):
        return
    complaint = f"The client did not declare {' and '.join(wanted)}."
    if revision(ctx) >= MODERN:
        raise sdk.protocol_error(MISSING_CAPABILITY, complaint, {"requiredCapabilities": wanted})
    raise RuntimeError(complaint)


def _has_modes(ctx: Context, wanted: dict[str, Any]) -> bool:
    """The SDK's check is left to see whether forms are declared. Not every release looks for URLs."""
    if "url" not in wanted.get("elicitation", {}):
        return True
    session: Any = ctx.session
    declared = getattr(session, "client_capabilities", None) or session.client_params.capabilities
    return declared.elicitation.url is not None


def _sender(ask: Part) -> Callable[[Any, dict[str, Any]], Any]:
    """A function from a session, and the option that ties a request to its call, to the pending answer."""
    session = sdk.ServerSession
    if ask.value["method"] == "roots/list":
        ask.omit("params")
        return lambda own, related: own.list_roots()
    params = ask["params"]
    method: Any
    if ask.value["method"] == "sampling/createMessage":
        method, typed = session.create_message, types.CreateMessageRequestParams.model_validate(params.value)
        by_alias = {
            field.alias or name: getattr(typed, name) for name, field in type(typed).model_fields.items()
        }
        options = Part(params.value | by_alias, params.pointer).options(method, *params.value)
    else:
        method = session.elicit_url if params.value.get("mode") == "url" else session.elicit
        members = (name for name in params.value if name != "mode")
        renamed = {"requestedSchema": "requestedSchema"} if sdk.takes(method, "requestedSchema") else {}
        options = params.options(method, *members, **renamed)
    return lambda own, related: method(
        own, **options, **(related if sdk.takes(method, "related_request_id") else {})
    )


def handler(tool: Part) -> Callable[..., Any]:
    senders = {ask.name: _sender(ask) for ask in tool["asks"].parts()}

    async def ask(ctx: Context) -> Answer:
        require(ctx, tool)
        if revision(ctx) >= MODERN:
            return unanswered(ctx, tool) or report(tool, _answers(ctx, tool))
        related = {"related_request_id": ctx.request_id}
        answers = {key: wire(await send(ctx.session, related)) for key, send in senders.items()}
        if "concludes" in tool:
            session: Any = ctx.session
            await session.send_elicit_complete(tool.value["concludes"]["params"]["elicitationId"], **related)
        return report(tool, answers)

    return ask


def _answers(ctx: Any, item: Part) -> dict[str, Any]:
    given = ctx.input_responses or {}
    return {key: wire(given[key]) for key in item.value["asks"] if key in given}


def unanswered(ctx: Any, item: Part) -> Any:
    """On 2026-07-28, the result that asks an item's questions. None once the client has answered them all."""
    require(ctx, item)
    asks, answers, state = item.value["asks"], _answers(ctx, item), SERVER.value["requestState"]
    if ctx.request_state == state and all(
        _MARKS[ask["method"]] in answers.get(key, {}) for key, ask in asks.items()
    ):
        return None
    return vars(types)["InputRequiredResult"].model_validate({"inputRequests": asks, "requestState": state})
