"""Find where targets differ though no rule condemns either.

Each outcome is normalised without looking at any other, so agreement is transitive and targets can
be grouped by equality. Rules never see this form: they judge the raw transcript.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256

from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, json_type, parse
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import LISTS, METHODS
from hypothesis_mcp.spec.shapes import properties
from mcp_skew.model.finding import Failure, Group
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.oracle.classify import Input, InputDefect
from mcp_skew.oracle.registry import View, show
from mcp_skew.oracle.server_view import ServerView

RULE = "targets-differ"
STATEMENT = "Targets answer the same input differently, and no rule condemns either."

# A matter of taste, of wording, or bound to differ between releases.
_IGNORED = {
    "_meta",
    "title",
    "description",
    "icons",
    "serverInfo",
    "instructions",
    "annotations",
    "nextCursor",
}
_IGNORED |= {"ttlMs", "cacheScope", "supportedVersions", "protocolVersion", "requestState", "task"}
# Generated from a signature, in a style that is each SDK's own. Only their presence is compared.
_OPAQUE = {"inputSchema", "outputSchema", "requestedSchema"}
# The author's own data, compared as a whole.
_WHOLE = {"structuredContent", "text"}
# What an SDK derives from a handler, or adds of its own accord, and no peer may count on.
_OFFERED_AT_WILL = {"outputSchema", "structuredContent", "taskSupport", "mimeType", "total"}
_IDENTITY = {"tools": "name", "prompts": "name", "resources": "uri", "resourceTemplates": "uriTemplate"}
_ALIKE = {InputDefect.BAD_META: InputDefect.INVALID_PARAMS}
_ABSENT = "absent"
_FRAMING = {
    InputDefect.NOT_JSON,
    InputDefect.DOUBTFUL,
    InputDefect.BAD_ENVELOPE,
    InputDefect.BAD_ID,
    InputDefect.BATCH,
    InputDefect.AMBIGUOUS,
    InputDefect.EARLY,
}


@dataclass(frozen=True)
class Outcome:
    method: str | None
    input: str
    """The class of the input. Targets that list different things may not agree on it."""
    kind: str
    """A result, a tool error, an error with its code, or no reply."""
    members: tuple[tuple[tuple[str, ...], str], ...] = ()

    @property
    def is_transport_neutral(self) -> bool:
        """False for input that is not a request, which each transport refuses in its own way."""
        return self.input not in _FRAMING


def outcome(view: View) -> Outcome | None:
    """The outcome of a case of one input with at most one fault. Others mix too many causes to compare."""
    if (
        not isinstance(view, ServerView)
        or len(view.exchanges) != 1
        or view.trace.ended
        or view.truncated
        or view.has_header_override
        or view.left
    ):
        return None
    exchange = view.exchanges[0]
    input = exchange.input
    if (
        len(input.defects) > 1
        or input.only(InputDefect.MIXED_ERA)
        or input.kind not in ("request", "invalid")
    ):
        return None
    if view.revision != view.trace.setup.revision or (input.defects and exchange.code in (-32601, -32021)):
        return None
    if exchange.method == "subscriptions/listen" and not exchange.replies:
        return None
    what = (
        str(_ALIKE.get(input.defects[0], input.defects[0])) if input.defects else f"a valid {exchange.method}"
    )
    if not input.defects and exchange.method in ("tools/call", "prompts/get"):
        what = _call(input, view)
    if not exchange.replies:
        return Outcome(exchange.method, what, f"HTTP {exchange.status}" if exchange.refused else "no reply")
    if "error" in exchange.reply:
        return Outcome(exchange.method, what, f"error {show(exchange.code)}")
    if not isinstance(exchange.result, dict):
        return Outcome(exchange.method, what, "a result that is not an object")
    # Where the fault is not the tool's to notice, a tool error shows only that it was overlooked.
    if get(exchange.result, "isError") is True and {*input.defects} <= {
        InputDefect.UNKNOWN_TOOL,
        InputDefect.BAD_ARGUMENTS,
    }:
        return Outcome(exchange.method, what, "a tool error")
    return Outcome(
        exchange.method,
        what,
        "a result",
        () if input.defects else tuple(dict(_members(exchange.result, ())).items()),
    )


def _call(input: Input, view: ServerView) -> str:
    """What is done with an undeclared argument is a habit of the SDK, whichever handler is named."""
    name, arguments = input.param("name"), input.param("arguments")
    declared = properties(view.revision_profile.catalog.arguments(str(input.method), name))
    if isinstance(arguments, dict) and arguments.keys() - declared.keys():
        return f"a {input.method} with an undeclared argument"
    return f"a valid {input.method} of {show(name)}"


def _members(value: Json, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    name = path[-1] if path else ""
    if value is None or value is False or name in _IGNORED:
        return
    if name in _OPAQUE:
        yield path, "present"
    elif name in _WHOLE:
        inner = parse(value.encode(errors="replace")) if isinstance(value, str) else ABSENT
        yield path, _told_apart(inner if isinstance(inner, dict | list) else value)
    elif path == ("inputRequests",) and isinstance(value, dict):
        # Their keys are the server's own, and opaque to the client.
        yield from _members(sorted(value.values(), key=lambda one: str(get(one, "method"))), path)
    elif isinstance(value, dict):
        # An empty capability says that the feature is there; other empty objects say nothing.
        if len(path) == 2 and path[0] == "capabilities" and name != "experimental":
            yield path, "declared"
        for key, member in value.items():
            yield from _members(member, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            label = get(item, _IDENTITY[name]) if name in _IDENTITY and len(path) == 1 else index
            yield (*path, f"[{show(label)}]"), "present"
            yield from _members(item, (*path, f"[{show(label)}]"))
    else:
        yield path, _told_apart(value)


def _told_apart(value: Json) -> str:
    """A value as short text that no other value has: a digest stands for whatever is cut off."""
    data = encode(_sorted(value))
    text = show(data)
    return text if text.encode() == data else f"{text} sha256:{sha256(data).hexdigest()[:12]}"


def _sorted(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_sorted(item) for item in value]
    return int(value) if json_type(value) == "integer" else value


def _general(path: tuple[str, ...]) -> str:
    return "/" + "/".join("*" if part.startswith("[") else part for part in path)


def describe(one: Outcome, key: str) -> str:
    """An outcome, with its values at the place that a difference's key names, if it names one."""
    where = key.rpartition(" ")[2]
    if one.kind != "a result" or not where.startswith("/"):
        return one.kind
    values = dict.fromkeys(value for path, value in one.members if _general(path) == where)
    return f"{where} is {' and '.join(values) or _ABSENT}"


@dataclass(frozen=True)
class Difference:
    failure: Failure
    groups: tuple[Group, ...]


def differences(
    outcomes: Mapping[str, Outcome],
    revision: str,
    *,
    same_items: bool,
    families: Mapping[str, str] | None = None,
) -> Iterator[Difference]:
    """Compare one case's outcomes, by target name.

    With `same_items`, the targets are meant to list the same things, so one that is missing counts.
    `families` names each target's SDK family; without it they are all of one.
    """
    for input in dict.fromkeys(one.input for one in outcomes.values()):
        alike = {name: one for name, one in outcomes.items() if one.input == input}
        if len(alike) < 2:
            continue
        method = next(iter(alike.values())).method
        kinds = {name: one.kind for name, one in alike.items()}
        if len(set(kinds.values())) > 1:
            # One way of refusing in place of another is one habit, whatever the input.
            refusals = all("error" in kind for kind in kinds.values())
            key = " | ".join(["" if refusals else input, *sorted(set(kinds.values()))])
            yield _difference(method, revision, key, f"Targets differ on {input}", kinds)
        served = {name: dict(one.members) for name, one in alike.items() if one.kind == "a result"}
        yield from _member_differences(served, method, revision, same_items, families or {})


def differences_across_transports(outcomes: Mapping[str, Outcome], revision: str) -> Iterator[Difference]:
    """Compare one case's outcomes on one target, by the name of each of its variants."""
    for one in differences(outcomes, revision, same_items=True):
        summary = one.failure.summary.replace("Targets differ", "Transports differ")
        summary = summary.replace("Results differ", "Transports differ")
        cause = replace(
            one.failure.cause, key=f"across transports: {one.failure.cause.key}", across_transports=True
        )
        yield replace(one, failure=replace(one.failure, summary=summary, cause=cause))


def _member_differences(
    served: Mapping[str, Mapping[tuple[str, ...], str]],
    method: str | None,
    revision: str,
    same_items: bool,
    families: Mapping[str, str],
) -> Iterator[Difference]:
    explained: list[tuple[str, ...]] = []
    for path in sorted({path for members in served.values() for path in members}):
        if any(path[: len(parent)] == parent for parent in explained):
            continue
        values = {name: members.get(path, _ABSENT) for name, members in served.items()}
        if len(set(values.values())) < 2:
            continue
        explained.append(path)
        if method in LISTS and len(path) == 2 and not same_items:
            continue
        where = _general(path)
        kinds = {(families.get(name), value) for name, value in values.items()}
        if _is_style(path, values) and len(kinds) == len({family for family, _ in kinds}):
            continue
        # Both eras declare the same capabilities, through different methods.
        key = where if path[0] == "capabilities" else f"{method} {where}"
        if method in LISTS and len(path) > 2:
            values = {name: f"{value} for {path[1][1:-1]}" for name, value in values.items()}
        elif method in LISTS:
            values = {name: f"{path[-1].strip('[]')} is {value}" for name, value in values.items()}
        yield _difference(method, revision, key, f"Results differ at {where}", values)


def _is_style(path: tuple[str, ...], values: Mapping[str, str]) -> bool:
    """Whether each SDK may do as it likes here. Within one family a peer may have come to rely on it."""
    optional = path[-1] in _OFFERED_AT_WILL or path[0] == "capabilities" or path[-2:-1] == ("content",)
    return optional and len(set(values.values()) - {_ABSENT}) == 1


def _difference(
    method: str | None, revision: str, key: str, summary: str, did: Mapping[str, str]
) -> Difference:
    groups = tuple(
        Group(
            tuple(name for name in did if did[name] == what),
            what,
            what[6:] if what.startswith("error ") else None,
        )
        for what in dict.fromkeys(did.values())
    )
    observed = "; ".join(f"{', '.join(group.targets)}: {group.outcome}" for group in groups)
    known = method in METHODS and METHODS[method].senders(revision)
    cite = Clause.on(revision, METHODS[str(method)].page if known else "basic/index#schema").url
    cause = Cause(RULE, Verdict.CHANGE, key)
    return Difference(
        Failure(cause, method, summary, "the same outcome on each target", observed, cite), groups
    )
