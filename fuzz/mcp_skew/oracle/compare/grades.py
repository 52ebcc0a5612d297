"""Grade a difference by what a peer would suffer. Whatever no line here excuses is breaking."""

import re

from hypothesis_mcp.jsontext import ABSENT, Json, same
from mcp_skew.model.identity import Grade
from mcp_skew.model.web import Purpose
from mcp_skew.oracle.compare.deltas import INSIDE, Delta, Effect
from mcp_skew.oracle.compare.outcome import OutcomeKind, Part, Setting, Turn
from mcp_skew.oracle.compare.sites import Site
from mcp_skew.oracle.wording import loses_cause, loses_description, words

# An HTTP library writes these and another reads them, so no application sees them.
_PLUMBING = {"date", "server", "user-agent", "x-powered-by", "accept-encoding", "accept-language"}
_PLUMBING |= {"connection", "keep-alive", "content-length", "transfer-encoding", "sec-fetch-mode"}
# What a member that is left out stands for, where that is not nothing or false.
_DEFAULTS = {"resultType": "complete", "event": "message", "mode": "form"}
# A user is asked to authorize more often, or a server collects registrations.
_TROUBLE_FOR_USERS = {
    (Purpose.AUTHORIZATION, Effect.GAINED),
    (Purpose.REGISTRATION, Effect.GAINED),
    (Purpose.REFRESH, Effect.LOST),
}
_SILENT = (OutcomeKind.NO_REPLY, OutcomeKind.NO_RETURN, OutcomeKind.ENDED, OutcomeKind.NOT_CONNECTED)


def of_kinds(old: Turn, new: Turn) -> Grade:
    """For a turn that ends in another way."""
    if old.kind in (*_SILENT, OutcomeKind.UNSUPPORTED) and new.kind not in _SILENT:
        return Grade.COMPATIBLE
    if is_given_up(old, new):
        return Grade.COMPATIBLE
    # To serve what is still invalid is to lose a check, on which a peer may rely.
    if new.kind.is_success and not old.kind.is_success and new.input.is_valid:
        return Grade.COMPATIBLE
    return Grade.BREAKING


def is_given_up(old: Turn, new: Turn) -> bool:
    """True if a cancelled request no longer gets its result, which may depend on which message is quicker."""
    endings = (OutcomeKind.NO_REPLY, OutcomeKind.ERROR, OutcomeKind.TOOL_ERROR)
    return Setting.CANCELLED in new.input.tokens and old.kind is OutcomeKind.RESULT and new.kind in endings


def of_delta(site: Site, delta: Delta) -> Grade:
    if delta.effect is Effect.RESPELLED or site.part is Part.SPELLING or _spells_a_default(site, delta):
        return Grade.COSMETIC
    if site.part is Part.ERROR and site.inner[:2] == ("message", INSIDE):
        # An error's message is wording, even if it is a validator's report in JSON.
        return Grade.COSMETIC
    if site.is_header and site.name in _PLUMBING:
        return Grade.COSMETIC
    if site.part in (Part.OTHER_OUTPUT, Part.MORE_REPLIES) or site.inner[:1] == ("redirects",):
        # These are burdens on a peer, so it is their coming that hurts.
        return Grade.COMPATIBLE if delta.effect is Effect.LOST else Grade.BREAKING
    if site.part is Part.FLOW and not site.inner:
        return Grade.BREAKING if (site.topic, delta.effect) in _TROUBLE_FOR_USERS else Grade.COMPATIBLE
    if site.part is Part.FLOW and site.topic.endswith("metadata"):
        # Where a client looks matters only if it then finds something else, which shows in what follows.
        return Grade.COMPATIBLE
    if delta.effect is Effect.GAINED:
        return Grade.BREAKING if _is_a_demand(site, delta) else Grade.COMPATIBLE
    if delta.effect is Effect.LOST:
        # A list that fits on one page needs no cursor.
        return Grade.COMPATIBLE if site.role == "server" and site.name == "nextCursor" else Grade.BREAKING
    if isinstance(delta.old, str) and isinstance(delta.new, str):
        if site.is_wording:
            return Grade.BREAKING if loses_text(site, delta) else Grade.COSMETIC
        if site.identity[1:] in (("name",), ("version",)) or site.is_opaque:
            return Grade.COSMETIC
        if site.is_header and _parameters(delta.old) <= _parameters(delta.new):
            return Grade.COMPATIBLE
    if site.is_opaque and site.name in ("id", "progressToken", "requestId"):
        return Grade.COSMETIC
    if delta.effect is Effect.REORDERED and (site.name == "supportedVersions" or site.part is Part.LISTS):
        return Grade.COSMETIC
    is_declared = delta.old is False and delta.new is True and "capabilities" in site.inner
    is_filled = delta.old is None and not site.is_data
    return Grade.COMPATIBLE if is_declared or is_filled else Grade.BREAKING


def _spells_a_default(site: Site, delta: Delta) -> bool:
    """True if one side leaves out a member of the protocol, and the other gives it its default."""
    if (
        site.is_data
        or site.is_unknown_member
        or site.part in (Part.ENVELOPE, Part.OTHER_OUTPUT)
        or not site.inner
    ):
        return False
    if isinstance(site.inner[-1], int):
        return False

    def says_nothing(value: Json) -> bool:
        # An empty capability says that the feature is there, and empty data is still data.
        may_be_empty = "apabilities" not in str(site.inner[:-1]) and site.name != "structuredContent"
        empties: list[Json] = [{}, [], ""] if may_be_empty or site.name == "experimental" else []
        defaults = [None, False, _DEFAULTS.get(site.name), *empties]
        return value is ABSENT or any(same(value, default) for default in defaults)

    return says_nothing(delta.old) and says_nothing(delta.new)


def _is_a_demand(site: Site, delta: Delta) -> bool:
    """True for an addition that a peer cannot ignore."""
    if site.part is Part.RESULT and site.inner == ("isError",):
        return True
    if site.part is Part.CALLBACKS:
        return site.topic == "stream-error"
    if site.part is Part.MESSAGES and not site.inner and site.role == "server":
        sent = delta.new if isinstance(delta.new, list) else [delta.new]
        return any("id" in message for message in sent)
    return False


def _parameters(header: str) -> set[str]:
    return {part.strip().lower() for part in re.split("[,;]", header)}


def loses_text(site: Site, delta: Delta) -> bool:
    """True if wording was emptied, or a model is no longer told what it was, rather than told in other words."""
    if not (isinstance(delta.old, str) and isinstance(delta.new, str) and site.is_wording):
        return False
    if not words(delta.new) or not site.model_reads:
        return bool(words(delta.old)) and not words(delta.new)
    return (loses_cause if site.is_tool_error else loses_description)(delta.old, delta.new)


def is_taste(site: Site, delta: Delta, grade: Grade) -> bool:
    """Whether each SDK may do as it likes here. Within one family, a peer may have come to rely on it."""
    is_presence = delta.effect in (Effect.GAINED, Effect.LOST)
    if grade is Grade.COSMETIC or site.is_wording or site.identity or not site.turn.input.is_valid:
        return True
    if site.part in (Part.MESSAGES, Part.CALLBACKS):
        return site.role == "client" or bool(site.inner) or not site.topic.startswith("notifications/")
    if site.part not in (Part.RESULT, Part.LISTS) or (site.part is Part.LISTS and is_presence):
        return True
    own = {
        "_meta",
        "annotations",
        "icons",
        "execution",
        "ttlMs",
        "cacheScope",
        "supportedVersions",
        "inputRequests",
    }
    if not own.isdisjoint(site.inner) or site.inner[:1] == ("capabilities",):
        return True
    is_block = site.inner[-2:-1] == ("content",)
    return is_presence and (
        is_block or site.name in ("structuredContent", "mimeType", "total") or site.is_opaque
    )
