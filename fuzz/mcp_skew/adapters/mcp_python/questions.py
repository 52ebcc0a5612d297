"""Ask the client what the data says, through the session or in an `input_required` result, as each era requires.

On this level the SDK leaves it to the author to check the client's capabilities and revision.
"""

import importlib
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


def fit_their_forms(tool: Part, answers: dict[str, Any]) -> bool:
    """The SDK checks what a user fills in only against a form that is declared as a type."""
    for key, ask in tool.value["asks"].items():
        if (form := ask.get("params", {}).get("requestedSchema")) and answers[key]["action"] == "accept":
            # Each release that can ask for a form depends on it.
            validator = importlib.import_module("jsonschema").Draft202012Validator(form)
            if not validator.is_valid(answers[key].get("content")):
                return False
    return True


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
        if revision(ctx) < MODERN:
            related = {"related_request_id": ctx.request_id}
            answers = {key: wire(await send(ctx.session, related)) for key, send in senders.items()}
            if "concludes" in tool:
                session: Any = ctx.session
                await session.send_elicit_complete(
                    tool.value["concludes"]["params"]["elicitationId"], **related
                )
        elif asking := unanswered(ctx, tool):
            return asking
        else:
            answers = given_answers(ctx, tool)
        if not fit_their_forms(tool, answers):
            raise sdk.ToolError("The answer does not fit the form.")
        return report(tool, answers)

    return ask


def given_answers(retry: Any, item: Part) -> dict[str, Any]:
    """`retry` is a context or the params of a request: whatever has `input_responses` and `request_state`."""
    given = retry.input_responses or {}
    return {key: wire(given[key]) for key in item.value["asks"] if key in given}


def still_to_ask(retry: Any, item: Part) -> dict[str, Any] | None:
    """On 2026-07-28, the members of the result that asks an item's questions. None once all are answered."""
    asks, answers, state = item.value["asks"], given_answers(retry, item), SERVER.value["requestState"]
    is_answered = all(_MARKS[ask["method"]] in answers.get(key, {}) for key, ask in asks.items())
    return (
        None
        if is_answered and retry.request_state == state
        else {"inputRequests": asks, "requestState": state}
    )


def unanswered(ctx: Context, item: Part) -> Any:
    """The same as one of the SDK's results."""
    require(ctx, item)
    asking = still_to_ask(ctx, item)
    return asking and vars(types)["InputRequiredResult"].model_validate(asking)
