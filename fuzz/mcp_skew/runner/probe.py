"""Learn what a target speaks and lists, or why it does not start."""

from dataclasses import replace
from urllib.parse import urlsplit

from hypothesis_mcp.case import Case, Send, messages
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, Json, get, items
from hypothesis_mcp.spec.methods import LISTS, METHODS, declares
from hypothesis_mcp.spec.revisions import LEGACY, E, is_modern
from mcp_skew.model.profile import Offer, Profile
from mcp_skew.runner.case_runner import Bench, Subject, Trial
from mcp_skew.runner.diagnosis import diagnose
from mcp_skew.runner.tool_probe import observe
from mcp_skew.targets import DidNotStart
from mcp_skew.targets.addresses import is_loopback

MAX_PAGES = 50
MAX_ITEMS = 500


def probe(bench: Bench, *, generating: bool = True) -> Subject:
    """Fill in the bench's profile, and return its subject. Raises TargetError if nothing is spoken."""
    subject = bench.subject
    offers: dict[str, Offer] = {}
    proposed = set()
    first = None
    for revision in sorted(
        subject.spec.revisions, key=lambda r: (r != LEGACY[-1], is_modern(r), r == LEGACY[0], r)
    ):
        # The first revision has another HTTP transport, yet some servers had this one before a later revision.
        if revision == LEGACY[0] and subject.transport == "http" and offers:
            continue
        if is_modern(revision):
            capabilities = _discover(bench, revision, legacy=bool(offers) and subject.transport == "stdio")
        else:
            trial = _ask(bench, revision, messages.initialize(revision), opened=False)
            first = first or trial
            # Even a modern server has to refuse `initialize` aloud, so one that says nothing has not started.
            if first.transcript.ended and not first.dialogue.responses:
                break
            version = get(_result(trial), "protocolVersion")
            proposed.update([version] if isinstance(version, str) else [])
            capabilities = get(_result(trial), "capabilities") if version == revision else ABSENT
            capabilities = None if version == revision and capabilities is ABSENT else capabilities
        if capabilities is not ABSENT:
            offers[revision] = Offer(capabilities)
            bench.subject = replace(subject, profile=Profile(offers))
            offers[revision] = _explore(bench, revision, capabilities)
    if not offers:
        bench.hang_up()
        assert first is not None
        raise DidNotStart(diagnose(first, proposed, subject.prepared))
    url = subject.prepared.url
    bench.subject = replace(
        subject,
        profile=Profile(offers, frozenset(proposed), not url or is_loopback(urlsplit(url).hostname or "")),
    )
    slow = None
    for revision, offer in offers.items():
        offers[revision] = replace(offer, catalog=observe(bench, revision, slow, generating))
        slow = list(offers[revision].catalog.slow)
    bench.hang_up()
    return bench.subject


def _ask(bench: Bench, revision: str, message: Json, *, opened: bool = True) -> Trial:
    case = Case(revision, (Send.json(message),), opened, transport=bench.subject.transport)
    return bench.shared(case, patience=1)


def _result(trial: Trial) -> Json:
    return trial.dialogue.exchanges[0].result if trial.dialogue.exchanges else ABSENT


def _discover(bench: Bench, revision: str, legacy: bool) -> Json:
    """The capabilities on a modern revision; None if it is spoken but they are unknown; else ABSENT."""
    for method in ("server/discover", "tools/list"):
        # A legacy server may stay mute. Under a legacy revision the barrier is one that it will answer.
        trial = _ask(
            bench, LEGACY[-1] if legacy else revision, messages.request(revision, method), opened=False
        )
        result = _result(trial)
        if method == "server/discover" and isinstance(result, dict) and result:
            versions = items(result, "supportedVersions")
            return result.get("capabilities") if revision in versions or not versions else ABSENT
        if get(result, "resultType") == "complete" and revision == E:
            return None
        if trial.transcript.ended:
            break
    return ABSENT


def _explore(bench: Bench, revision: str, capabilities: Json) -> Offer:
    offer = Offer(capabilities)
    offered = [m for m in LISTS if capabilities is None or declares(capabilities, METHODS[m].capability)]
    harmless = _ask(bench, revision, messages.harmless(revision))
    if (ended := harmless.transcript.ended) and ended.how == "unresponsive":
        # It may only be ignoring ping, which must not make every case look like a crash.
        offer = bench.subject.profile.offers[revision] = replace(
            offer, barrier=next(iter(offered), "tools/list")
        )
    found: dict[str, list[Json]] = {method: [] for method in LISTS}
    cursors: list[tuple[str, str]] = []
    listed = set()
    for method in offered:
        params: Json = ABSENT
        for _ in range(MAX_PAGES):
            page = _result(_ask(bench, revision, messages.request(revision, method, params)))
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
        offer, catalog=Catalog(tools, prompts, resources, templates, cursors), listed=frozenset(listed)
    )
