"""Write a tool that asks the client, for the eras that the case speaks.

It asks as the adapter does: through resolvers where the adapter and the release have them, and otherwise by hand.
"""

from typing import NamedTuple

from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec.revisions import V2026_07_28
from mcp_skew.reference.declaration import declaration
from mcp_skew.report.minimal.code import CannotWrite, Code, block, call, literal, parameters, raising, typed
from mcp_skew.report.minimal.definitions import singles_out
from mcp_skew.report.minimal.usage import Usage

_ROOTS, _SAMPLING, _ELICITATION = "roots/list", "sampling/createMessage", "elicitation/create"
_MISSING_CAPABILITY, _INVALID_PARAMS = -32021, -32602
# The member by which each kind of answer is known.
_MARKS = {_ROOTS: "roots", _SAMPLING: "model", _ELICITATION: "action"}
_SAMPLING_TYPES = {
    "messages": "SamplingMessage",
    "modelPreferences": "ModelPreferences",
    "tools": "Tool",
    "toolChoice": "ToolChoice",
}


class _Written(NamedTuple):
    """A tool that the adapter's `asking` has written out."""

    resolvers: dict[str, str]
    """Their names there, by the key of the question."""
    form: str = ""
    report: str = "json.dumps(answers)"


_WRITTEN = {
    "ask_model": _Written(
        {"answer": "_greeting"}, report="""f"The model sent {answers['answer']['content']['type']}.\""""
    ),
    "ask_roots": _Written({"answer": "_roots"}, report="""f"Roots: {len(answers['answer']['roots'])}.\""""),
    "ask_user": _Written(
        {"answer": "_visitor"}, "Visitor", """f"The user chose to {answers['answer']['action']}.\""""
    ),
    "ask_form": _Written({"order": "_order"}, "Order"),
    "ask_choice": _Written({"choice": "_choice"}, "Choice"),
    "ask_both": _Written({"sample": "_description", "roots": "_roots"}),
}


def tool(name: str, item: Json, head: str, usage: Usage) -> str:
    if unknown := {ask["method"] for ask in item["asks"].values()} - _MARKS.keys():
        raise CannotWrite(f"{name} asks for {min(unknown)}")
    written = _WRITTEN.get(name, _Written({}))
    if not written.resolvers and (singles_out("asking", name) or singles_out("questions", name)):
        raise CannotWrite(f"the adapter has code of its own for {name}")
    report = f"return {written.report}"
    if written.form:
        forms = {
            key: call("_filled", call("await ctx.elicit", ask["params"]["message"], Code(written.form)))
            for key, ask in item["asks"].items()
        }
        returns, body = "str", [f"answers = {literal(forms)}", report]
    else:
        returns, body = "Answer", _by_era(usage, _round(item, report), [*_requests(item), report])
    by_hand = block(f"{head}\nasync def {name}(ctx: Context) -> {returns}", *checks(name, item, usage), *body)
    if not written.resolvers:
        return by_hand
    resolving = _with_resolvers(name, item, head, written, usage)
    return block('if hasattr(api, "Sample")', "", resolving, "") + "\n" + block("else", "", by_hand)


def checks(name: str, item: Json, usage: Usage) -> list[str]:
    """Statements that raise unless the client has what a tool needs."""
    if not (wanted := item.get("requires", {}).get("capabilities")):
        return _revision_check(item)
    has: str = call("declares", Code("ctx"), wanted)
    if "url" in wanted.get("elicitation", {}):
        has = f"({has} and {call('_has_modes', Code('ctx'), wanted)})"
    # This tool asks even on a stateless server, which knows nothing of its client.
    knows = "ctx.session.client_params and " * (name == "ask_roots" and not usage.modern)
    complaint = f"The client did not declare {' and '.join(wanted)}."
    error = call(
        "protocol_error", code=_MISSING_CAPABILITY, message=complaint, data={"requiredCapabilities": wanted}
    )
    refusal = _by_era(usage, [f"raise {error}"], [raising(complaint)])
    return [*_revision_check(item), block(f"if {knows}not {has}", *refusal)]


def _revision_check(item: Json) -> list[str]:
    requires = item.get("requires", {})
    signs = {"since": "<", "until": ">"}
    outside = [f'revision(ctx) {sign} "{requires[end]}"' for end, sign in signs.items() if end in requires]
    refusal = "raise " + call(
        "protocol_error", code=_INVALID_PARAMS, message="The revision lacks what this item needs."
    )
    return [block(f"if {' or '.join(outside)}", refusal)] if outside else []


def _by_era(usage: Usage, modern: list[str], legacy: list[str]) -> list[str]:
    """Each list of statements ends by returning or raising."""
    if usage.modern and usage.legacy:
        return [block(f'if revision(ctx) >= "{V2026_07_28}"', *modern), *legacy]
    return modern if usage.modern else legacy


def _round(item: Json, report: str) -> list[str]:
    asks, state = item["asks"], declaration().server["requestState"]
    answered = (f'"{_MARKS[ask["method"]]}" in answers.get("{key}", ())' for key, ask in asks.items())
    return [
        "given = ctx.input_responses or {}",
        f"answers = {{key: wire(given[key]) for key in {literal(list(asks))} if key in given}}",
        block(f"if ctx.request_state == {literal(state)} and {' and '.join(answered)}", report),
        f"return {typed('InputRequiredResult', {'inputRequests': asks, 'requestState': state})}",
    ]


def _requests(item: Json) -> list[str]:
    lines = [f"answers = {literal({key: _request(ask) for key, ask in item['asks'].items()})}"]
    if "concludes" in item:
        page = item["concludes"]["params"]["elicitationId"]
        lines.append(
            call("await ctx.session.send_elicit_complete", page, related_request_id=Code("ctx.request_id"))
        )
    return lines


def _request(ask: Json) -> Code:
    def send(method: str, *arguments: Json, **options: Json) -> Code:
        return call("await ask", Code("ctx"), Code(f"ctx.session.{method}"), *arguments, **options)

    if ask["method"] == _ROOTS:
        return Code("wire(await ctx.session.list_roots())")
    params = ask["params"]
    if ask["method"] == _SAMPLING:
        return send("create_message", **_sampling_options(params))
    if params.get("mode") == "url":
        return send("elicit_url", **parameters(params, (name for name in params if name != "mode")))
    # Releases differ in the name of the schema's parameter.
    return send("elicit", params["message"], params["requestedSchema"], **parameters(params, ["_meta"]))


def _sampling_options(params: Json) -> dict[str, Json]:
    def converted(kind: str, value: Json) -> Json:
        return [typed(kind, one) for one in value] if isinstance(value, list) else typed(kind, value)

    objects = {
        name: converted(kind, params[name]) for name, kind in _SAMPLING_TYPES.items() if name in params
    }
    return parameters(params | objects, params)


def _with_resolvers(name: str, item: Json, head: str, written: _Written, usage: Usage) -> str:
    resolvers, signature, answers = [], [], {}
    for key, ask in item["asks"].items():
        resolver = written.resolvers[key]
        code, kind = _resolver(resolver, ask, item, written.form)
        resolvers.append(code)
        if usage.modern:
            resolvers.append(f'{resolver}.__module__ = "asking"  # The key of its question is made of this.')
        signature.append(Code(f"{key}: Annotated[{kind}, api.Resolve({resolver})]"))
        answers[key] = call("_filled" if written.form else "wire", Code(key))
    # In the adapter, only the handler with two questions is asynchronous.
    start = call(f"{'async ' * (len(answers) > 1)}def {name}", *signature)
    handler = block(f"{head}\n{start} -> str", f"answers = {literal(answers)}", f"return {written.report}")
    return "\n\n".join([*resolvers, handler])


def _resolver(name: str, ask: Json, item: Json, form: str) -> tuple[str, str]:
    """Its code, and the type of what it gives."""
    if ask["method"] == _ROOTS:
        return block(f"def {name}() -> api.ListRoots", "return api.ListRoots()"), "types.ListRootsResult"
    if ask["method"] == _SAMPLING:
        options = _sampling_options({key: one for key, one in ask["params"].items() if key != "_meta"})
        sample = block(f"def {name}() -> api.Sample", f"return {call('api.Sample', **options)}")
        return sample, "types.CreateMessageResult"
    message, kind = literal(ask["params"]["message"]), f"api.ElicitationResult[{form}]"
    if not (check := _revision_check(item)):
        return block(f"def {name}() -> api.Elicit[{form}]", f"return api.Elicit({message}, {form})"), kind
    question = block("async def _question(ctx: Context) -> str", *check, f"return {message}")
    start = f"def {name}(question: Annotated[str, api.Resolve(_question)]) -> api.Elicit[{form}]"
    return question + "\n\n" + block(start, f"return api.Elicit(question, {form})"), kind
