"""Every member that a server can send is set by some item of the reference, to a value that is not its default."""

import re

import pytest

from hypothesis_mcp.jsontext import ABSENT, get, put, same
from hypothesis_mcp.spec.methods import LISTS, is_notification
from hypothesis_mcp.spec.revisions import REVISIONS
from hypothesis_mcp.spec.schema import VENDORED
from hypothesis_mcp.spec.shapes import properties
from mcp_skew.reference import answers
from mcp_skew.reference.declaration import declaration

DATA = declaration()
# What a reader assumes of these members when they are absent.
DEFAULTS = {
    **dict.fromkeys(("isError", "required", "hasMore", "readOnlyHint", "idempotentHint"), False),
    **dict.fromkeys(("destructiveHint", "openWorldHint"), True),
    "ttlMs": 0,
    "cacheScope": "private",
    "taskSupport": "forbidden",
}
# No author sets these. The SDK does, and the comment says what makes it.
BY_THE_SDK = (
    r"/(resultType|protocolVersion|supportedVersions)$",  # Any request.
    r"/capabilities/(tools|prompts|resources|completions|logging|tasks)",  # The items and their handlers.
    r"^notifications/progress /progressToken",  # `count`.
    r"^(subscriptions/listen|notifications/subscriptions/acknowledged) ",  # A listen.
    r" /nextCursor$",  # The pages of the low-level mode.
    r"^tasks/.*/(taskId|status|createdAt|lastUpdatedAt|tasks)$",  # `errand`.
)
# The reference never cancels a request of its own, or asks for progress or a task from the client.
UNUSED = r"^notifications/cancelled |^(sampling|elicitation)/\w+ /(task|_meta/progressToken)"


def sent_by_the_reference():
    """Each result and message of the data, as (method, value)."""
    server = DATA.server
    shared = server["results"] | server["caching"]
    for method in ("initialize", "server/discover"):
        yield (
            method,
            server
            | shared
            | {"_meta": shared["_meta"] | {"io.modelcontextprotocol/serverInfo": server["serverInfo"]}},
        )
    for method, member in LISTS.items():
        yield method, shared | {member: [{"name": name} | one for name, one in DATA.items_of(method).items()]}
    for name, tool in DATA.tools.items():
        yield "tools/call", tool.get("result", {})
        params = {"arguments": next(iter(tool.get("examples", ())), {})}
        messages = [*answers.notifications_of(name, tool, params), *tool.get("announces", ())]
        messages += [*tool.get("asks", {}).values(), *([tool["concludes"]] if "concludes" in tool else [])]
        yield from ((one["method"], one.get("params", {})) for one in messages)
    task = DATA.tools["errand"]["task"]
    yield from (("tasks/get", shared | task), ("tasks/list", shared | {"tasks": [task]}))
    for name, prompt in DATA.prompts.items():
        yield "prompts/get", shared | getattr(answers.of_prompt(name, prompt, {"who": "a"}), "members", {})
    for resource in DATA.resources.values():
        yield "resources/read", shared | getattr(answers.of_resource(resource), "members", {})
    asked = {"ref": {"type": "ref/prompt", "name": "review"}, "argument": {"name": "line", "value": ""}}
    yield "completion/complete", shared | answers.of_completion(DATA, asked).members


def shapes_from_servers(schema):
    for method in schema.senders:
        if schema.has(method, "client") and not is_notification(method):
            yield method, schema.result(method)
        elif schema.has(method, "server") or schema.has(method, "embedded"):
            yield method, schema.params(method)


def kind_of(arm):
    """Equal for one definition wherever it is used."""
    return frozenset(properties(arm)), str(get(arm, "properties", "type"))


def members(shapes, shape, path, seen):
    """Each member below a shape, with the first path to it. A tool's own schema is not the protocol's."""
    for arm in shapes.arms(shape):
        if (kind := kind_of(arm)) in seen or path.endswith(("inputSchema", "outputSchema")):
            continue
        seen.update([kind] if properties(arm) else [])
        for name, member in properties(arm).items():
            yield (kind, name), f"{path}/{name}"
            yield from members(shapes, member, f"{path}/{name}", seen)
        for keyword in ("items", "additionalProperties"):
            if isinstance(inner := arm.get(keyword), dict) and inner and path.count("/*") < 4:
                yield from members(shapes, inner, f"{path}/*", seen)


def unset(revision, sent):
    schema, seen = VENDORED[revision], set()
    roots = dict(shapes_from_servers(schema))
    wanted = {
        key: path
        for method, shape in roots.items()
        for key, path in members(schema.shapes, shape, f"{method} ", seen)
    }
    for method, value in (pair for pair in sent if pair[0] in roots):
        for _, here, one in schema.shapes.positions(roots[method], value):
            arm = schema.shapes.arm_for(here, one)
            for name in one if isinstance(one, dict) else ():
                if not same(one[name], DEFAULTS.get(name, ABSENT)):
                    wanted.pop((kind_of(arm), name), None)
    return {path for path in wanted.values() if not re.search("|".join((*BY_THE_SDK, UNUSED)), path)}


@pytest.mark.parametrize("revision", REVISIONS)
def test_every_member_is_set(revision):
    assert unset(revision, list(sent_by_the_reference())) == set()


@pytest.mark.parametrize("replacement", [ABSENT, False])
def test_a_member_that_is_left_out_or_has_its_default_is_missed(replacement):
    sent = [
        (method, put(value, ("isError",), replacement) if method == "tools/call" else value)
        for method, value in sent_by_the_reference()
    ]
    assert unset(REVISIONS[-1], sent) == {"tools/call /isError"}
