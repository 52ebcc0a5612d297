"""Read a trace's requests to the reference: which item each uses, and what the model says that it must answer."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from urllib.parse import unquote

from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, parse, put, same, walk
from hypothesis_mcp.spec.methods import declares
from hypothesis_mcp.spec.revisions import V2025_06_18
from hypothesis_mcp.spec.tasks_extension import created_in
from hypothesis_mcp.uri_template import variables_of
from mcp_skew.oracle.classify import is_doubtful
from mcp_skew.oracle.embedded import fit
from mcp_skew.oracle.exchange import Exchange, same_call
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.traits import Circumstance, InputDefect
from mcp_skew.oracle.value_traits import ValueTrait, traits_of
from mcp_skew.reference import answers, templates
from mcp_skew.reference.answers import Answer
from mcp_skew.reference.arguments import has_canonical_formats, has_unnamed_members
from mcp_skew.reference.declaration import Declaration, declaration

_LONG_EXPONENT = re.compile(rb"(?<=\d)[eE]\+?\d{3,}")
# A request for something that the probe did not see listed may still be for an item of the reference.
_UNLISTED = {
    InputDefect.UNKNOWN_TOOL,
    InputDefect.UNKNOWN_PROMPT,
    InputDefect.UNKNOWN_RESOURCE,
    InputDefect.ODD_URI,
}
# An SDK may keep these from a handler that could take them for a path: a parent, a root, a drive, or NUL.
_LIKE_A_PATH = re.compile(r"(^|[/\\])\.\.?([/\\]|$)|^[/\\]|^[A-Za-z]:|\x00")
# A common limit on the length of a URL, which an SDK may set to guard its matcher.
_LONGEST_SAFE_URI = 2048
_NUMBER_KINDS = {ValueTrait.LARGE: "integer", ValueTrait.OVERFLOW: "number"}


@dataclass(frozen=True)
class Use:
    """One request for an item."""

    exchange: Exchange
    place: str
    item: Json
    answer: Answer | None = None
    """None for a tool that asks the client, and where `excuse` is set."""
    traits: frozenset[ValueTrait] = frozenset()
    may_be_refused: bool = False
    excuse: str = ""
    """Why its answer is not known."""


def _requests(view: ServerView, method: str) -> Iterator[Exchange]:
    """Those that are answered and valid, though a number in one may be too large for a double."""
    for x in (x for x in view.sent(method) if x.replies and x.cancelled_at is None and not x.refused):
        defects = set(x.input.defects)
        if defects == {InputDefect.DOUBTFUL} and x.result is not ABSENT:
            data = _LONG_EXPONENT.sub(b"", x.data)
            if not is_doubtful(data, parse(data)) and not view.defects_in_params(x):
                yield x
        elif defects <= _UNLISTED and x in view.answered(method) and not x.may_be_rejected:
            yield x


def _with_fractions(value: Json) -> Json:
    """For a validator, which takes no infinity: it stands for a number that is no integer."""
    for path, one in list(walk(value)):
        value = put(value, path, 0.5) if isinstance(one, float) and math.isinf(one) else value
    return value


def _has_rounded_integer(schema: Json, arguments: Json) -> bool:
    """True if an integer that no double equals is in a place that takes any number, and nothing else."""
    inexact = (
        path for path, one in walk(arguments) if type(one) is int and abs(one) < 2**1000 and float(one) != one
    )
    return any(
        not fit(schema, put(arguments, path, 0.5)).flaws and fit(schema, put(arguments, path, "a")).flaws
        for path in inexact
    )


def meets_requirements(view: ServerView, call: Exchange, tool: Json) -> bool:
    return has_requirements(view.revision, call.declared, tool)


def has_requirements(revision: str, declared: Json, item: Json) -> bool:
    """Whether a client that has declared these capabilities has what an item of the reference needs."""
    needs = item.get("requires", {})
    if not needs.get("since", "") <= revision <= needs.get("until", revision):
        return False
    wanted = [
        ".".join(map(str, path)) for path, one in walk(needs.get("capabilities", {})) if path and not one
    ]
    # With neither mode named, a client is taken to support forms.
    has_forms = get(declared, "elicitation") == {} and revision >= V2025_06_18
    return all(declares(declared or {}, one) or (one == "elicitation.form" and has_forms) for one in wanted)


@lru_cache(maxsize=1)
def tool_uses(view: ServerView, declared: Declaration) -> list[Use]:
    """Several rules in a row ask for those of one trace."""
    return list(_tool_uses(view, declared))


def _tool_uses(view: ServerView, declared: Declaration) -> Iterator[Use]:
    for x in _requests(view, "tools/call"):
        if (tool := declared.tools.get(name := x.param("name"))) is None or x.param("task") is not ABSENT:
            continue
        if created_in(x.result) is not ABSENT:
            continue
        params, schema = x.param(), tool.get("inputSchema", {"type": "object", "properties": {}})
        arguments = params.get("arguments", {})
        given = params.get("_meta", {}) if name == "about_request" else arguments
        traits, excuse = traits_of(given), ""
        if fit(schema, _with_fractions(arguments)).flaws or not has_canonical_formats(schema, arguments):
            excuse = "the arguments do not fit the declared types, or may be rewritten"
        elif any(
            _NUMBER_KINDS[one] not in declared.server.get("numbers", {})
            for one in traits & _NUMBER_KINDS.keys()
        ):
            excuse = "the language has no type for so large a number"
        elif ValueTrait.OVERFLOW in traits and name == "about_request":
            excuse = "the tool answers in JSON text, which has no infinity"
        elif ValueTrait.LARGE in traits and _has_rounded_integer(schema, arguments):
            excuse = "an integer that is given for a number may be rounded to a double"
        elif Circumstance.STRAY_CANCEL in x.circumstances and name == "nap" and x.code is not ABSENT:
            excuse = "a cancellation of another id may have stopped it, which has a rule of its own"
        elif get(declaration().tools[name], "execution", "taskSupport") == "required":
            excuse = "the tool runs only as a task"
        elif not meets_requirements(view, x, tool):
            excuse = "the client lacks what the tool needs"
        answer = None if excuse else answers.of_tool(name, tool, params)
        yield Use(
            x,
            f"tool:{name}",
            tool,
            answer,
            traits,
            not excuse and has_unnamed_members(schema, arguments),
            excuse,
        )


def _unless_asking(view: ServerView, use: Use) -> Use:
    """A prompt or template that asks for the roots has its answer only in the retry that gives them."""
    x = use.exchange
    if "asks" not in use.item:
        return use
    earlier = (one for one in reversed(view.results(str(x.method))) if one.at < x.at)
    state = next(
        (
            one.result
            for one in earlier
            if same_call(one.param(), x.param()) and same(one.param("uri"), x.param("uri"))
        ),
        ABSENT,
    )
    is_retry = x.param("requestState") is not ABSENT and get(state, "requestState") == x.param("requestState")
    roots = x.param("inputResponses", "roots", "roots")
    has_roots = isinstance(roots, list) and all(str(get(one, "uri")).startswith("file:///") for one in roots)
    if is_retry and has_roots and meets_requirements(view, x, use.item):
        return use
    is_first = x.param("inputResponses") is ABSENT
    return replace(use, answer=None, excuse="" if is_first else "the retry is one that a server may refuse")


def prompt_uses(view: ServerView, declared: Declaration) -> Iterator[Use]:
    for x in _requests(view, "prompts/get"):
        if prompt := declared.prompts.get(name := x.param("name")):
            arguments, own = x.param().get("arguments", {}), prompt.get("arguments", ())
            if all(one["name"] in arguments for one in own if one.get("required")):
                unnamed = bool(arguments.keys() - {one["name"] for one in own})
                answer = answers.of_prompt(name, prompt, arguments)
                yield _unless_asking(
                    view, Use(x, f"prompt:{name}", prompt, answer, traits_of(arguments), unnamed)
                )


def resource_uses(view: ServerView, declared: Declaration) -> Iterator[Use]:
    for x in _requests(view, "resources/read"):
        uri = x.param("uri")
        for resource in (one for one in declared.resources.values() if one["uri"] == uri):
            yield Use(x, f"resource:{uri}", resource, answers.of_resource(resource))
        for name, template in declared.templates.items():
            if (given := templates.variables_in(template["uriTemplate"], uri)) is not None:
                yield _unless_asking(view, _template_use(x, name, template, given))


def _template_use(x: Exchange, name: str, template: Json, given: templates.Variables) -> Use:
    form, uri = template["uriTemplate"], x.param("uri")
    values = [value for _, value in walk(given) if isinstance(value, str)]
    is_partial, is_escaped = len(given) < len(variables_of(form)), unquote(uri) != uri
    unusual = {
        ValueTrait.ESCAPED: is_escaped,
        ValueTrait.RESERVED: not is_escaped and not all(re.fullmatch(r"[\w.~-]*", one) for one in values),
        ValueTrait.LEFT_OUT: is_partial,
        ValueTrait.EMPTY: "" in values,
    }
    traits = frozenset(trait for trait, holds in unusual.items() if holds)
    are_needed = not templates.are_optional(form)
    excuses = {
        "the handler needs a variable that is left out or empty": are_needed and (is_partial or "" in values),
        "a segment is only dots, which a parser may drop": re.search(r"/\.\.?(/|$)", uri),
        "a value holds a character that could as well end it": any(
            templates.holds_delimiter(form, one) for one in values
        ),
        "an SDK may refuse so long a URI": len(uri) > _LONGEST_SAFE_URI and x.code in (-32002, -32602),
        # A URI is not shrunk value by value, so the cause could not be told.
        "the values are unusual in several ways": len(traits) > 1,
    }
    if excuse := next((reason for reason, holds in excuses.items() if holds), ""):
        return Use(x, f"resource:{form}", template, excuse=excuse)
    answer = answers.of_template(name, template, uri)
    return Use(x, f"resource:{form}", template, answer, traits, any(map(_LIKE_A_PATH.search, values)))


def completion_uses(view: ServerView, declared: Declaration) -> Iterator[Use]:
    for x in _requests(view, "completion/complete"):
        # Earlier revisions have no context, so a server may read it or not.
        if view.revision < V2025_06_18 and x.param("context") is not ABSENT:
            continue
        if answer := answers.of_completion(declared, x.param()):
            is_prompt = x.param("ref", "type") == "ref/prompt"
            place = f"prompt:{x.param('ref', 'name')}" if is_prompt else f"resource:{x.param('ref', 'uri')}"
            traits = traits_of([x.param("argument", "value"), x.param("context") or {}])
            is_declared = answers.completes_declared_argument(declared, x.param())
            yield Use(x, place, {}, answer, traits, may_be_refused=not is_declared)


def is_meant_to_fail(exchange: Exchange, declared: Declaration) -> bool:
    """True for a request whose handler raises on purpose."""
    uri, name = exchange.param("uri"), exchange.param("name")
    if exchange.input.message is ABSENT and exchange.reply.get("id") is not None:
        # A lenient parser has read a request in bytes that are not JSON.
        items = (*declared.resources.items(), *declared.prompts.items(), *declared.tools.items())
        return any("raises" in one and encode(one.get("uri", key)) in exchange.data for key, one in items)
    if exchange.method == "resources/read":
        return any("raises" in one and one["uri"] == uri for one in declared.resources.values())
    own = {"prompts/get": declared.prompts, "tools/call": declared.tools}.get(str(exchange.method), {})
    return isinstance(name, str) and "raises" in own.get(name, {})
