"""Keep mutated inputs as harmless as generated ones. No I/O happens here.

A mutation knows nothing of what a value means. It could make a real host of an invented one, or give a tool
that has effects an argument that nobody chose.
"""

from collections.abc import Iterable, Iterator

from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.generate.suggestions import may_name_a_host
from hypothesis_mcp.jsontext import ABSENT, encode, get, parse, walk
from mcp_skew.model.variant import Role
from mcp_skew.runner.target import ProbedTarget

# Another value could take a request to another server, or make two of it.
_ROUTING_HEADERS = ("host", "content-length", "transfer-encoding")


def tools_with_effects(targets: Iterable[ProbedTarget]) -> frozenset[str]:
    """The names, in lower case, of the tools of a user's servers that are not marked read-only."""
    profiles = (one.profile for one in targets if one.prepared.is_user_server)
    catalogs = (known.catalog for profile in profiles for known in profile.by_revision.values())
    handlers = (handler for catalog in catalogs for handler in catalog.handler_at.values())
    return frozenset(handler.name.casefold() for handler in handlers if not handler.is_read_only)


class Guard:
    def __init__(self, target: ProbedTarget, generated: Iterable[Case], with_effects: frozenset[str]) -> None:
        self._is_users, self._is_client = target.prepared.is_user_server, target.variant.role is Role.CLIENT
        self._with_effects = with_effects
        steps = (
            {step for case in generated for step in case.sends}
            if self._is_users or self._is_client
            else set()
        )
        self._texts = {text for step in steps for text in _texts(step)}
        self._calls = {_call(step) for step in steps if self._is_users}
        self._headers = {pair for step in steps if step.http for pair in step.http.headers}

    def allows(self, case: Case, parent: Case) -> bool:
        """The steps that a case has from its parent have been allowed before."""
        if not (self._is_users or self._is_client):
            return True  # A reference server only computes on its input.
        return all(self._allows(step) for step in case.sends if step not in parent.steps)

    def _allows(self, step: Send) -> bool:
        # All that a reference client could fetch is a schema.
        if self._is_client:
            return not (b"$ref" in step.data or b"$schema" in step.data) or self._names_no_host(step)
        headers = step.http.headers if step.http else ()
        if any(pair[0].lower() in _ROUTING_HEADERS and pair not in self._headers for pair in headers):
            return False
        if not step.newline or not step.is_canonical:
            # There is no telling what a lenient parser makes of it, or what the next step adds.
            return step.newline and not self._with_effects and self._names_no_host(step)
        is_named = any(text.strip().casefold() in self._with_effects for text in _texts(step))
        return (not is_named or _call(step) in self._calls) and self._names_no_host(step)

    def _names_no_host(self, step: Send) -> bool:
        return not any(may_name_a_host(text) for text in _texts(step) if text not in self._texts)


def _texts(step: Send) -> Iterator[str]:
    if step.message is ABSENT:
        yield step.data.decode(errors="ignore")
    yield from (value for _, value in (step.http.headers if step.http else ()) if value)
    for value in (step.message, *map(parse, step.answers)):
        for path, part in walk(value):
            yield from (one for one in (*path[-1:], part) if isinstance(one, str))


def _call(step: Send) -> tuple[bytes, ...]:
    """All that a tool is given, if the step is a call. Any other message stands for itself."""
    message, params = step.message, get(step.message, "params")
    if get(message, "method") == "tools/call" and get(params, "name") is not ABSENT:
        given = [params["name"], params.get("arguments", {}), params.get("inputResponses")]
        return encode(given), *step.answers
    return (b"" if message is ABSENT else encode(message),)
