"""Cases about a client's authorization: a scene, and a story of what happens in it."""

from collections.abc import Iterable, Iterator
from itertools import product

from hypothesis import strategies as st

from hypothesis_mcp.case import Case, Pause, Send
from hypothesis_mcp.case.auth_habits import Habit, Setting, Standing
from hypothesis_mcp.case.auth_steps import CALLS, SERVE, Event, Scene
from hypothesis_mcp.case.calls import CLOSE, CONNECT
from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec.revisions import V2025_03_26, is_modern

Part = Habit | Setting
Story = tuple[Json, ...]

_CALL, _LIST, _PROMPT, _AGAIN = ({"op": op} for op in ("tools/call", "tools/list", "prompts/get", CONNECT))
_EXPIRY = {"event": Event.EXPIRY}
_A_SECOND = Pause(1100)
_PLAIN: Story = (_CALL, {"op": CLOSE})
# A client may notice that its token has expired by the clock, or only by a 401.
_RENEWALS: tuple[Story, ...] = (
    (_CALL, _EXPIRY, _CALL, _EXPIRY, _CALL),
    (_CALL, _EXPIRY, _AGAIN, _CALL),
    (_CALL, _AGAIN, _CALL, _EXPIRY, _CALL),
)
_BY_THE_CLOCK: tuple[Story, ...] = (
    (_CALL, _A_SECOND, _EXPIRY, _CALL, _A_SECOND, _EXPIRY, _CALL),
    (_CALL, _A_SECOND, _EXPIRY, _AGAIN, _CALL),
    (_CALL, _AGAIN, _A_SECOND, _EXPIRY, _CALL),
)
# A client deals with the parts of each of these in one place, so every combination of them is played.
_RELATED = (
    ("challenge", "resource metadata"),
    ("challenge", "challenged scopes"),
    ("path", "resource metadata"),
    ("path", "resource"),
    ("issuer", "server metadata"),
    ("issuer", "named issuer"),
    ("challenged scopes", "supported scopes", "issuer scopes"),
    ("scope", "challenged scopes", "supported scopes"),
    ("credentials", "document", "documents"),
    ("credentials", "client authentication", "secrets"),
    ("authentication", "client authentication"),
    ("credentials", "redirect"),
)
# What a later authorization may do differently from the first.
_MET_AGAIN = ("refresh", "credentials", "client authentication", "issuer", "endpoints", "guard", "session")


def _of(*groups: str) -> list[Part]:
    return [one for one in (*Habit, *Setting) if one.group in groups and one is not Habit.UNGUARDED]


def auth_case(revision: str, parts: Iterable[Part | None], story: Story = _PLAIN) -> Case | None:
    """None if the parts do not go together. On 2025-03-26 the server has no resource metadata."""
    own = [*filter(None, parts), *[Habit.NO_RESOURCE_METADATA] * (revision == V2025_03_26)]
    habits = [one for one in Habit if one in own]
    settings = [one for one in Setting if one in own]
    is_doubled = len({one.group for one in own}) < len({*own})
    if is_doubled or not Scene(frozenset(habits), frozenset(settings)).is_coherent:
        return None
    opening = {"op": CONNECT, "auth": settings} | ({"server": habits} if habits else {})
    steps = tuple(one if isinstance(one, Pause) else Send.json(one) for one in (opening, *story))
    return Case(revision, steps, False, " and ".join([*habits, *settings]), transport="http", role="client")


def unguarded(revision: str) -> Case:
    """A call that needs no token."""
    case = auth_case(revision, [Habit.UNGUARDED], (_LIST,))
    assert case is not None
    return case


def sweep_auth(revision: str, *, thorough: bool) -> Iterator[Case]:
    """Without `thorough`, only the usual scene and what is particular to the revision."""
    scenes = [*_basics(revision), *(_combinations() if thorough else ()), *(_stories() if thorough else ())]
    return iter(dict.fromkeys(filter(None, (auth_case(revision, *one) for one in scenes))))


def sweep_auth_over_sse(revision: str) -> Iterator[Case]:
    """An SDK's two HTTP transports share the flow, but each starts it, and retries, in its own code."""
    groups = ("challenged scopes", "resource metadata", "guard", "refusal", "headers")
    scenes = [((one,), _PLAIN) for one in (None, *_of(*groups))]
    scenes += [((one,), story) for one in (None, Habit.METADATA_ELSEWHERE) for story in _RENEWALS]
    scenes += [((Habit.SHORT_LIVED,), _BY_THE_CLOCK[0])]
    return iter(() if is_modern(revision) else filter(None, (auth_case(revision, *one) for one in scenes)))


def _basics(revision: str) -> Iterator[tuple[Iterable[Part | None], Story]]:
    yield (), _PLAIN
    yield (), _RENEWALS[0]
    if revision == V2025_03_26:
        yield from (
            (parts, _PLAIN) for parts in product([None, *_of("path")], [None, Habit.NO_SERVER_METADATA])
        )
        yield from (((one, Habit.NO_SERVER_METADATA), _PLAIN) for one in _of("missing"))


def _combinations() -> Iterator[tuple[Iterable[Part | None], Story]]:
    yield from (((one,), _PLAIN) for one in (*Habit, *Setting))
    for groups in _RELATED:
        yield from ((parts, _PLAIN) for parts in product(*([None, *_of(group)] for group in groups)))
    for missing in (None, *_of("missing")):
        # Each of these makes a client try an address that has nothing.
        yield (missing, Habit.NO_POINTER, Habit.METADATA_AT_ROOT), _PLAIN
        yield (missing, Habit.ISSUER_PATH, Habit.OPENID_APPENDED), _PLAIN
    for one in (Habit.OPENID, Habit.ENDLESS_401, Habit.STEP_UP, Habit.TOKEN_REFUSED):
        # Each of these gives the caller's HTTP client another kind of error response.
        yield (Setting.OWN_HTTP_CLIENT, one), _PLAIN
    yield from (((path, Habit.NO_POINTER), _PLAIN) for path in _of("path"))
    yield from (((one, Habit.NO_REGISTRATION), _PLAIN) for one in _of("credentials"))
    yield from (
        ((one, Habit.OPENID), _PLAIN) for one in (Habit.NO_PKCE, Habit.FOREIGN_ISSUER, Habit.RICH_METADATA)
    )
    yield from (((one, Habit.CHALLENGED_SCOPES), _PLAIN) for one in _of("token", "credentials", "guard"))
    yield from (((one, Habit.ISS), _PLAIN) for one in _of("issuer"))
    yield (Habit.ODD_SECRETS, Setting.ASKS_FOR_POST), _PLAIN
    yield (Habit.NO_REGISTRATION, Habit.DOCUMENTS, Setting.DOCUMENT), _PLAIN
    yield (Habit.DENIED, Habit.WRONG_ISS), _PLAIN
    yield (Habit.NO_RESOURCE_METADATA, Habit.NO_SERVER_METADATA), _PLAIN


def _stories() -> Iterator[tuple[Iterable[Part | None], Story]]:
    others = (Habit.METADATA_ELSEWHERE, Habit.CHALLENGED_SCOPE, Habit.LEAN_TOKEN, *_of("headers"))
    yield from (((one,), story) for one in (None, *_of(*_MET_AGAIN), *others) for story in _RENEWALS)
    for one in (None, *_of("refresh", "client authentication"), Habit.OWN_ISSUER, Setting.MACHINE):
        yield from (((one, Habit.SHORT_LIVED), story) for story in _BY_THE_CLOCK)
    together = _CALL | {"times": 3}
    yield (), (_CALL, _EXPIRY, together)
    yield (Habit.SHORT_LIVED,), (_CALL, _A_SECOND, _EXPIRY, together)
    for event, one in product(Event, (None, Habit.ONLY_POST, Habit.LATE_GUARD)):
        yield (one,), (_CALL, {"event": event}, _CALL)
        yield (one,), (_CALL, {"event": event}, _AGAIN, _CALL)
    scopes = (None, *_of("challenged scopes", "supported scopes", "scope"))
    for refusal, one in product(_of("refusal"), (*scopes, Habit.NO_REFRESH_TOKEN, Habit.METADATA_ELSEWHERE)):
        yield (refusal, one), (_PROMPT, _CALL, _PROMPT)
    yield (Habit.STEP_UP, Habit.CHALLENGED_SCOPE), (_PROMPT, _AGAIN, _CALL)
    yield (Habit.STEP_UP, Habit.CHALLENGED_SCOPE), (_CALL, _EXPIRY, _CALL)
    yield (Habit.PRIVATE_LISTS,), (_LIST, {"event": Event.REVOCATION}, _PROMPT, _LIST)
    for failure in (
        Habit.REGISTRATION_500,
        Habit.DENIED,
        Habit.TOKEN_REFUSED,
        Habit.TOKEN_500,
        Habit.ENDLESS_401,
    ):
        yield (failure,), ({"op": SERVE}, _AGAIN, _CALL)


def auth_cases(revision: str) -> st.SearchStrategy[Case]:
    """A few habits and settings that a client can get through, and a short story."""
    habits = [one for one in Habit if one.standing <= Standing.UNUSUAL and one is not Habit.SHORT_LIVED]
    parts = st.lists(
        st.sampled_from([*habits, *Setting]), min_size=2, max_size=6, unique_by=lambda one: one.group
    )
    steps = st.sampled_from([*({"op": op} for op in CALLS), _AGAIN, *({"event": one} for one in Event)])
    stories = st.lists(steps, max_size=4).map(lambda middle: (_CALL, *middle, _CALL))
    drawn = st.builds(auth_case, st.just(revision), parts, stories)
    return drawn.filter(lambda one: one is not None)  # type: ignore[return-value]
