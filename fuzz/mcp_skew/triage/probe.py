"""Learn what a target speaks and lists, or why it does not start."""

from collections.abc import Iterable
from dataclasses import replace

from hypothesis_mcp import messages
from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, Json, get, items
from hypothesis_mcp.methods import LISTS, METHODS, declares
from hypothesis_mcp.revisions import LEGACY, is_modern
from mcp_skew.oracle.book import show
from mcp_skew.oracle.tracebacks import last_exception
from mcp_skew.profile import Offer, Profile
from mcp_skew.targets import TargetError
from mcp_skew.transcript import Ended
from mcp_skew.triage.bench import Bench, Subject, Trial

MAX_PAGES = 50
MAX_ITEMS = 500
_STDERR_LINES = 12


def probe(bench: Bench) -> Subject:
    """Fill in the bench's profile, and return its subject. Raises TargetError if nothing is spoken."""
    offers: dict[str, Offer] = {}
    proposed = set()
    first = None
    for revision in sorted(bench.subject.spec.revisions, key=lambda r: (r != LEGACY[-1], r)):
        if is_modern(revision):
            capabilities = _discover(bench, revision, legacy=bool(offers))
        else:
            trial = _ask(bench, revision, messages.initialize(revision), opened=False)
            first = first or trial
            if (ended := first.transcript.ended) and ended.how == "exited" and not first.dialogue.lines:
                break
            version = get(_result(trial), "protocolVersion")
            proposed.update([version] if isinstance(version, str) else [])
            capabilities = get(_result(trial), "capabilities") if version == revision else ABSENT
            capabilities = None if version == revision and capabilities is ABSENT else capabilities
        if capabilities is not ABSENT:
            offers[revision] = Offer(capabilities)
            bench.subject = replace(bench.subject, profile=Profile(offers))
            offers[revision] = _explore(bench, revision, capabilities)
    bench.hang_up()
    if not offers:
        raise TargetError(_diagnosis(first, proposed))
    bench.subject = replace(bench.subject, profile=Profile(offers, frozenset(proposed)))
    return bench.subject


def _ask(bench: Bench, revision: str, message: Json, *, opened: bool = True) -> Trial:
    return bench.shared(Case(revision, (Send.json(message),), handshake=opened), patience=1)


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
        if (
            get(result, "resultType") == "complete"
            and not revision > bench.subject.spec.revisions[len(LEGACY)]
        ):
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


def _diagnosis(first: Trial | None, proposed: Iterable[str]) -> str:
    if versions := sorted(proposed):
        return f"it speaks no revision that is known here; it offered {show(versions)}"
    assert first is not None
    ended: Ended | None = first.transcript.ended
    if ended is None:
        reply = first.dialogue.exchanges[0].reply
        return f"it accepts neither initialize nor server/discover; initialize got {show(reply)}"
    cause = f"{ended} before its first reply" if ended.how == "exited" else "it started but never answered"
    if exception := last_exception(ended.stderr):
        cause += f": {exception}"
    if first.dialogue.lines:
        cause += f"\nIts output began: {show(first.dialogue.lines[0].data)}"
    tail = ended.stderr.strip().splitlines()[-_STDERR_LINES:]
    return (
        "\n".join([cause, "The end of its stderr:", *(f"  {line[:300]}" for line in tail)])
        if len(tail) > 1
        else cause
    )
