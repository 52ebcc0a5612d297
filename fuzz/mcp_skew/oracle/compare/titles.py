"""Put a difference into words. The old side is what was, and the new side what is."""

from hypothesis_mcp.jsontext import ABSENT, Json, get
from hypothesis_mcp.spec.methods import METHODS
from mcp_skew.oracle.compare.deltas import Delta, Effect
from mcp_skew.oracle.compare.grades import loses_text
from mcp_skew.oracle.compare.outcome import InputClass, OutcomeKind, Part, Turn
from mcp_skew.oracle.compare.sites import Site
from mcp_skew.oracle.registry import show

_IN_A_TITLE = 60
# A long text is shown from this many words before its first difference.
_LEAD_IN = 6
_LONG_TEXT = 120
_HTTP = {
    "status": "the HTTP status",
    "endpoint": "the endpoint that it names",
    "redirects": "a redirect",
    "event": "the fields of its event",
    "emptyEvents": "an event with no data",
    "body": "the HTTP body",
    "stream": "the state of its stream",
}


def shown(value: Json) -> str:
    return "absent" if value is ABSENT else show(value)


def sides(old: Json, new: Json) -> tuple[str, str]:
    """Two values to stand side by side. Long texts lose what they begin with alike."""
    if isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) > _LONG_TEXT:
        olds, news = old.split(" "), new.split(" ")
        alike = next((i for i, pair in enumerate(zip(olds, news, strict=False)) if pair[0] != pair[1]), None)
        if (start := (min(len(olds), len(news)) if alike is None else alike) - _LEAD_IN) > 0:
            old, new = ("... " + " ".join(words[start:]) for words in (olds, news))
    return shown(old), shown(new)


def outcome_of(turn: Turn) -> str:
    """How a turn ended, with the reason that it gave."""
    reason = get(turn.value(Part.ERROR), "message")
    if turn.kind is OutcomeKind.TOOL_ERROR:
        reason = get(turn.value(Part.RESULT), "content", 0, "text")
    return f"{turn.label}: {show(reason)}" if isinstance(reason, str) and reason else turn.label


def _input(turn: Turn, input: InputClass) -> str:
    has_method = not input.is_valid and turn.method in METHODS
    return input.label + (f" ({turn.method})" if has_method else "")


def of_kinds(old: Turn, new: Turn, input: InputClass, role: str) -> str:
    if role == "client":
        return f"On {_input(old, input)}, the caller gets {new.label} instead of {old.label}"
    return f"The answer to {_input(old, input)} is {new.label} instead of {old.label}"


def _item(place: str) -> str:
    kind, _, name = place.partition(":")
    return f"the {kind} `{name}`"


def _subject(site: Site) -> str:
    turn = site.turn
    about = _item(turn.item) if turn.item and turn.input.is_valid else _input(turn, turn.input)
    if site.part is Part.LISTS:
        return f"the listing of {_item(site.item or '')}"
    if site.part is Part.CALLBACKS:
        return f"what the client hands to its {_callback(site)} callback"
    if site.part is Part.FLOW:
        return f"the client's {site.topic}"
    if site.part is Part.MESSAGES:
        return (
            f"the client's {site.topic}"
            if site.role == "client"
            else f"the server's {site.topic} for {about}"
        )
    if site.role == "client":
        return (
            f"the {'result' if site.part is Part.RESULT else 'exception'} that {turn.method} gives its caller"
        )
    if site.part is Part.RESULT:
        return f"the result of {about if turn.item and turn.input.is_valid else turn.method or about}"
    return f"{turn.label} for {about}" if site.part is Part.ERROR else f"the response to {about}"


def of_delta(site: Site, delta: Delta) -> str:
    title = _special(site, delta) or _general(site, delta)
    return title[0].upper() + title[1:]


def _special(site: Site, delta: Delta) -> str | None:
    turn, is_new = site.turn, delta.effect is Effect.GAINED
    about = _item(turn.item) if turn.item else _input(turn, turn.input)
    if delta.effect is Effect.RESPELLED or site.part is Part.SPELLING:
        return "the same JSON is written in another way"
    if site.is_tool_error and delta.effect is Effect.ALTERED:
        if loses_text(site, delta):
            return f"{about} loses its error message: a model is told only {_brief(delta.new)}"
        return f"{about} words its error in another way"
    if site.part is Part.LISTS and not site.item:
        return f"the answer to {site.topic} gives its items in another order"
    if site.part is Part.LISTS and not site.inner:
        return f"{_item(site.item or '')} is {'new' if is_new else 'no longer listed'}"
    if site.part in (Part.MESSAGES, Part.CALLBACKS) and not site.inner:
        return f"on {_input(turn, turn.input)}, the {site.role} {_of_a_message(site, delta)}"
    if site.part is Part.FLOW and not site.inner:
        how = (
            "makes a further"
            if is_new
            else "no longer makes its"
            if delta.effect is Effect.LOST
            else "moves its"
        )
        return f"on {turn.input.label}, the client {how} {site.topic}"
    if site.is_unknown_member and delta.effect is not Effect.ALTERED:
        did = "now hands on" if is_new else "no longer hands on"
        return f"the client {did} members that the schema does not name, such as {site.shown}"
    if site.part is Part.MESSAGES and site.inner == ("stream",):
        return f"the server sends {site.topic} on the stream of {delta.new} instead of {delta.old}"
    if site.part is Part.ORDER:
        return f"messages come in another order on {about}"
    if site.part is Part.AFTER_EOF:
        return f"once its input is closed {delta.new}; before, {delta.old}"
    if site.part in (Part.OTHER_OUTPUT, Part.MORE_REPLIES):
        what = "a second reply" if site.part is Part.MORE_REPLIES else "output that answers nothing"
        return (
            f"the server {'no longer writes' if delta.effect is Effect.LOST else 'writes'} {what} on {about}"
        )
    return None


def _of_a_message(site: Site, delta: Delta) -> str:
    does = f"sends {site.topic}" if site.part is Part.MESSAGES else f"calls its {_callback(site)} callback"
    is_all = len(site.path) == 1
    match delta.effect:
        case Effect.GAINED:
            return f"now {does}" if is_all else f"{does} more often"
        case Effect.LOST:
            return f"no longer {does}" if is_all else f"{does} less often"
    return (
        f"{does} in another order" if delta.effect is Effect.REORDERED else f"{does} with {_brief(delta.new)}"
    )


def _callback(site: Site) -> str:
    return {"asked": "request", "notified": "notification", "stream-error": "error"}.get(
        site.topic, site.topic
    )


def _general(site: Site, delta: Delta) -> str:
    subject = _subject(site)
    what = site.shown.partition(" of ")[0] if site.inner else "its value"
    if site.part is Part.HTTP and not site.is_header:
        has_fields = site.topic in ("event", "challenge") and site.inner[1:]
        field = f"the {site.name} of its {site.topic}" if has_fields else None
        what = field or _HTTP.get(site.topic, "its head")
    elif site.part in (Part.ERROR, Part.ENVELOPE):
        what = what.removeprefix(f"/{site.part}")
    match delta.effect:
        case Effect.GAINED:
            return f"{subject} gains {what}: {_brief(delta.new)}"
        case Effect.LOST:
            return f"{subject} loses {what}, which was {_brief(delta.old)}"
        case Effect.REORDERED:
            return f"{subject} has {what} in another order"
    if loses_text(site, delta):
        return f"{subject} loses the text of {what}"
    if site.is_wording and isinstance(delta.old, str) and isinstance(delta.new, str):
        return f"{subject} has {what} reworded"
    return f"{subject} has {_brief(delta.new)} for {what} instead of {_brief(delta.old)}"


def _brief(value: Json) -> str:
    text = shown(value)
    return text if len(text) <= _IN_A_TITLE else f"{text[:_IN_A_TITLE]}..."
