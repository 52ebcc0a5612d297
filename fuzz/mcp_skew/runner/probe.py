"""Learn what a target speaks and lists, or why it does not start."""

from dataclasses import replace
from urllib.parse import urlsplit

from hypothesis_mcp.case import Case, Send, messages
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, Json, get, items
from hypothesis_mcp.spec.methods import LISTS, METHODS, declares
from hypothesis_mcp.spec.revisions import LEGACY, V2026_07_28, is_modern
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.runner.case_runner import CaseResult, CaseRunner, ProbedTarget
from mcp_skew.runner.diagnosis import diagnose
from mcp_skew.runner.tool_probe import observe
from mcp_skew.targets import DidNotStart
from mcp_skew.targets.addresses import is_loopback

MAX_PAGES = 50
MAX_ITEMS = 500


def probe(runner: CaseRunner, *, generating: bool = True) -> ProbedTarget:
    """Fill in the bench's profile, and return its subject. Raises TargetError if nothing is spoken."""
    subject = runner.subject
    by_revision: dict[str, RevisionProfile] = {}
    proposed = set()
    first = None
    for revision in sorted(
        subject.spec.revisions, key=lambda r: (r != LEGACY[-1], is_modern(r), r == LEGACY[0], r)
    ):
        # The first revision has another HTTP transport, yet some servers had this one before a later revision.
        if revision == LEGACY[0] and subject.transport == "http" and by_revision:
            continue
        if is_modern(revision):
            capabilities = _discover(
                runner, revision, legacy=bool(by_revision) and subject.transport == "stdio"
            )
        else:
            played = _ask(runner, revision, messages.initialize(revision), opened=False)
            first = first or played
            # Even a modern server has to refuse `initialize` aloud, so one that says nothing has not started.
            if first.trace.ended and not first.view.responses:
                break
            version = get(_result(played), "protocolVersion")
            proposed.update([version] if isinstance(version, str) else [])
            capabilities = get(_result(played), "capabilities") if version == revision else ABSENT
            capabilities = None if version == revision and capabilities is ABSENT else capabilities
        if capabilities is not ABSENT:
            by_revision[revision] = RevisionProfile(capabilities)
            runner.subject = replace(subject, profile=Profile(by_revision))
            by_revision[revision] = _explore(runner, revision, capabilities)
    if not by_revision:
        runner.hang_up()
        assert first is not None
        raise DidNotStart(diagnose(first, proposed, subject.prepared))
    url = subject.prepared.url
    runner.subject = replace(
        subject,
        profile=Profile(
            by_revision, frozenset(proposed), not url or is_loopback(urlsplit(url).hostname or "")
        ),
    )
    slow = None
    for revision, revision_profile in by_revision.items():
        by_revision[revision] = replace(revision_profile, catalog=observe(runner, revision, slow, generating))
        slow = list(by_revision[revision].catalog.slow)
    runner.hang_up()
    return runner.subject


def _ask(runner: CaseRunner, revision: str, message: Json, *, opened: bool = True) -> CaseResult:
    case = Case(revision, (Send.json(message),), opened, transport=runner.subject.transport)
    return runner.shared(case, timeout_fraction=1)


def _result(played: CaseResult) -> Json:
    return played.view.exchanges[0].result if played.view.exchanges else ABSENT


def _discover(runner: CaseRunner, revision: str, legacy: bool) -> Json:
    """The capabilities on a modern revision; None if it is spoken but they are unknown; else ABSENT."""
    for method in ("server/discover", "tools/list"):
        # A legacy server may stay mute. Under a legacy revision the barrier is one that it will answer.
        played = _ask(
            runner, LEGACY[-1] if legacy else revision, messages.request(revision, method), opened=False
        )
        result = _result(played)
        if method == "server/discover" and isinstance(result, dict) and result:
            versions = items(result, "supportedVersions")
            return result.get("capabilities") if revision in versions or not versions else ABSENT
        if get(result, "resultType") == "complete" and revision == V2026_07_28:
            return None
        if played.trace.ended:
            break
    return ABSENT


def _explore(runner: CaseRunner, revision: str, capabilities: Json) -> RevisionProfile:
    revision_profile = RevisionProfile(capabilities)
    offered = [m for m in LISTS if capabilities is None or declares(capabilities, METHODS[m].capability)]
    harmless = _ask(runner, revision, messages.harmless(revision))
    if (ended := harmless.trace.ended) and ended.how == "unresponsive":
        # It may only be ignoring ping, which must not make every case look like a crash.
        revision_profile = runner.subject.profile.by_revision[revision] = replace(
            revision_profile, barrier=next(iter(offered), "tools/list")
        )
    found: dict[str, list[Json]] = {method: [] for method in LISTS}
    cursors: list[tuple[str, str]] = []
    listed = set()
    for method in offered:
        params: Json = ABSENT
        for _ in range(MAX_PAGES):
            page = _result(_ask(runner, revision, messages.request(revision, method, params)))
            if not isinstance(get(page, LISTS[method]), list) or len(found[method]) >= MAX_ITEMS:
                break
            found[method] += page[LISTS[method]]
            if not isinstance(cursor := page.get("nextCursor"), str):
                listed.add(method)
                break
            if (method, cursor) in cursors:
                break
            cursors.append((method, cursor))
            params = {"cursor": cursor}
    tools, prompts, resources, templates = found.values()
    return replace(
        revision_profile,
        catalog=Catalog(tools, prompts, resources, templates, cursors),
        listed=frozenset(listed),
    )
