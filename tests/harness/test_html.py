"""The HTML report, as a browser shows it."""

import re
import shlex
import subprocess
import sys
from dataclasses import replace
from itertools import count, pairwise

import pytest

from harness.browser import Tab, chromium
from harness.diffs import NEW, OLD, change, diff
from harness.reports import NAME, finding, report, target
from mcp_skew.model.finding import Group
from mcp_skew.model.identity import Grade, Verdict
from mcp_skew.model.report import Accepted, Baselined, Fuzzing, Observation, Origin, Replayed
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.report.files import write_report
from mcp_skew.report.html_exchanges import MOST_PANES

pytestmark = [pytest.mark.live, pytest.mark.xdist_group("browser")]

MARKUP = '</script></style></pre><img src=x onerror=alert(1)><script>alert(2)</script>"\' onfocus="alert(3)'
HOSTILE = f"{MARKUP} {{{{7*7}}}} <!-- &lt; \u202eexe.txt \ud800\x00\x1b[2J {'W' * 3000}"
RELEASES = tuple(f"mcp==1.{minor}.0" for minor in range(61))

# Lawful, but for the error code that it gives to prompts/list.
SERVER = """
import json, sys
for line in sys.stdin.buffer:
    id, method, reply = None, None, {"error": {"code": -32600, "message": "no"}}
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        message, reply["error"]["code"] = None, -32700
    if isinstance(message, dict) and isinstance(message.get("method"), str):
        if "id" not in message:
            continue
        if type(message["id"]) in (str, int):
            id, method = message["id"], message["method"]
    if method == "initialize":
        info = {"name": sys.argv[1], "version": "1"}
        reply = {"result": {"protocolVersion": "2024-11-05", "capabilities": {}, "serverInfo": info}}
    elif method == "ping":
        reply = {"result": {}}
    elif method is not None:
        reply["error"]["code"] = sys.argv[1] if method == "prompts/list" else -32601
    print(json.dumps({"jsonrpc": "2.0", "id": id, **reply}), flush=True)
"""


# Not for the session: while Playwright runs, no other test in this thread can start an event loop.
@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def tab(browser):
    return Tab(browser)


@pytest.fixture
def show(tab, tmp_path):
    numbers = count()

    def opened(run, within=tab):
        write_report(run, path := tmp_path / f"{next(numbers)}.html")
        return within.open(path)

    tab.mishaps.clear()
    yield opened
    assert tab.mishaps == []


def on(names, key, *args, **more):
    """A finding that these of the releases show."""
    exchanges = {name: (("sent", "ping"), ("got", "bad" if name in names else "good")) for name in RELEASES}
    found = finding(key, *args, text=key, **more)
    return replace(found, targets=tuple(names), exchanges=exchanges, replay=f"mcp-skew replay {found.id}")


def history(*findings, **more):
    return report(*findings, targets=tuple(map(target, RELEASES)), all_releases=True, **more)


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def rows(page):
    return texts(page, "#grid [data-entry]:visible a")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def test_a_bar_lies_under_the_releases_that_show_the_fault(show):
    fixed = replace(on(RELEASES[10:30], "fixed"), unjudged_on=RELEASES[:3])
    run = history(on(RELEASES[40:], "open"), fixed)
    page = show(replace(run, targets=run.targets[::-1]))
    assert rows(page) == ["fixed", "open"]
    assert texts(page, "#grid td .bar") == ["", "", "from 1.10.0", "fixed in 1.30.0", "", "from 1.40.0"]
    bar = page.locator("#grid td .past").bounding_box()
    centres = page.eval_on_selector_all(
        ".names th[title]", "all => all.map(one => one.getBoundingClientRect()).map(b => b.x + b.width / 2)"
    )
    assert [i for i, x in enumerate(centres) if 0 < x - bar["x"] < bar["width"]] == list(range(10, 30))
    assert page.locator("#grid td .open").count() == page.locator("#grid td .unknown").count() == 1
    page.click("#grid a:text-is('fixed')")
    assert "introduced in 1.10.0, fixed in 1.30.0" in page.inner_text("article:target")


def test_a_whole_history_fits_the_window_under_headings_that_stay(show):
    page = show(history(*(on(RELEASES[n:], f"{n} " + "long words " * 9) for n in range(60))))
    assert len(page.content()) < 400_000
    page.evaluate("scrollTo(0, 900)")
    assert not overflows(page)
    assert page.locator("#grid thead").bounding_box()["y"] == 0
    boxes = page.eval_on_selector_all(".names bdi", "all => all.map(b => b.getBoundingClientRect().toJSON())")
    assert len(boxes) == 61
    assert all(left["right"] <= right["left"] for left, right in pairwise(boxes))


def test_releases_that_did_the_same_share_a_column(show):
    page = show(history(on(RELEASES[10:30], "a")))
    assert texts(page, "figcaption") == [
        "mcp 1.0.0 to 1.9.0, 1.30.0 to 1.60.0 does not show it",
        "mcp 1.10.0 to 1.29.0 shows it",
    ]
    assert texts(page, ".differs") == ["got good", "got bad"]
    left, right = (one.bounding_box() for one in page.locator("figure").all())
    assert left["y"] == right["y"]
    assert page.get_attribute("article dd a", "href") == "https://spec.invalid/basic#ids"
    assert page.inner_text(".command").startswith("mcp-skew replay id-echoed-")


def test_a_diff_reads_as_new_fixed_changed_and_unchanged(show):
    page = show(diff())
    changes = ["breaking change", "compatible change", "cosmetic change"]
    assert rows(page) == ["new violation", "new warning", "fixed violation", *changes, "unchanged violation"]
    assert texts(page, "#grid .names th[title]") == [f"old {OLD}", f"new {NEW}"]
    assert texts(page, "#sides") == [f"From {OLD} to {NEW}. The gate fails on 3 findings."]
    assert texts(page, "#grid tr:has(.fails) a") == ["new violation", "new warning", "breaking change"]
    assert texts(page, "article.breaking .badge") == ["✖ breaking", "+ new", "⇄ change"]
    assert {"Old", "New"} <= set(texts(page, "article.breaking dt"))
    assert not overflows(page)
    page.check("[name=state]")
    assert rows(page) == ["new violation", "new warning", "unchanged violation"]
    page.select_option("[name=status]", "unchanged")
    assert rows(page) == ["unchanged violation"]


def test_a_run_orders_its_changes_by_grade(show):
    changes = (replace(change(grade), status=None) for grade in reversed(Grade))
    page = show(report(finding("a"), *changes, targets=(target(OLD), target(NEW))))
    assert texts(page, "#grid [data-entry] .badge") == ["✖ breaking", "⇄ compatible", "~ cosmetic"]
    page.select_option("[name=grade]", "cosmetic")
    assert rows(page) == ["cosmetic change"]


def test_pins_with_gaps_make_no_range(show):
    page = show(report(on(RELEASES[:6:2], "a"), targets=tuple(map(target, RELEASES[:6:2]))))
    assert texts(page, "figcaption strong") == ["mcp==1.0.0, mcp==1.2.0, mcp==1.4.0"]


def test_a_version_number_makes_no_column_and_noise_only_a_few(show):
    stated = {name: (("got", f'{{"version":"{name[5:]}"}}'),) for name in RELEASES}
    noise = {name: (("got", f"at {number}"),) for number, name in enumerate(RELEASES)}
    page = show(
        history(
            replace(on(RELEASES, "a"), exchanges=stated), replace(on(RELEASES[50:51], "b"), exchanges=noise)
        )
    )
    assert texts(page, "article[data-entry='1'] figure p") == [
        "As on mcp==1.0.0; the others state their own version."
    ]
    captions = texts(page, "article[data-entry='2'] figcaption")
    assert len(captions) == MOST_PANES
    assert "mcp 1.50.0 shows it" in captions
    assert "mcp 1.7.0 to 1.49.0, 1.51.0 to 1.59.0 differ again" in page.inner_text("article[data-entry='2']")


def test_a_play_that_missed_the_fault_says_so(show):
    page = show(history(replace(on(RELEASES, "a"), fails_on=RELEASES[1:])))
    assert ["did not show the fault" in text for text in texts(page, "figure")] == [True, False]


def test_a_difference_between_transports_has_a_column_for_each(show):
    groups = (Group((NAME,), "a result over stdio"), Group((NAME,), "an error over http"))
    exchanges = {NAME: (("got", "yes"),), f"{NAME} over http": (("got", "no"),)}
    across = finding("across transports: x", Verdict.CHANGE, across_transports=True)
    page = show(report(replace(across, groups=groups, exchanges=exchanges)))
    assert texts(page, "#grid td b") == ["A/B"]
    assert texts(page, "figure") == [
        f"{NAME} A a result over stdio got yes",
        f"{NAME} B an error over http got no",
    ]


def test_the_method_grid_has_senders_changelog_items_and_findings(show):
    page = show(report(finding("a"), finding("b", methods=("no/such",))))
    ping = "#methods tr:has(th code:text-is('ping'))"
    assert texts(page, f"{ping} .senders") == ["either side"] * 4 + ["absent"]
    assert texts(page, f"{ping} .item a") == ["removed: major change 5"]
    assert page.get_attribute(f"{ping} .item a", "href").endswith("/2026-07-28/changelog#major-changes")
    assert [cell.locator(".chips a").count() for cell in page.locator(f"{ping} td").all()] == [0, 0, 1, 0, 0]
    assert texts(page, "#methods tbody tr:last-child a") == ["▲2"]


def test_filters_narrow_both_grids_and_the_findings(show):
    known = on(RELEASES[50:], "known", Verdict.WARNING)
    page = show(
        history(
            on(RELEASES[:5], "old", Verdict.CRASH),
            on(RELEASES, "web", transport="http"),
            known,
            baseline=Baselined("b.toml", {known.id: Accepted(known.id)}),
        )
    )
    for name, label, left in [
        ("verdict", "crash", ["old"]),
        ("transport", "http", ["web"]),
        ("target", RELEASES[1], ["old", "web"]),
    ]:
        page.select_option(f"[name={name}]", label=label)
        assert rows(page) == left
        page.select_option(f"[name={name}]", "")
    page.check("[name=state]")
    assert rows(page) == ["web", "known"]
    page.check("[name=baseline]")
    assert rows(page) == texts(page, "article:visible h3 bdi") == ["web"]
    assert texts(page, ".chips a:visible") == ["▲2"]
    page.fill("[name=text]", "KNOWN ping")
    assert page.is_visible("#nothing")
    page.uncheck("[name=baseline]")
    page.press("[name=text]", "Enter")
    assert rows(page) == ["known"]
    page.click("[type=reset]")
    page.wait_for_selector("output:text-is('3 of 3 shown')")


def test_the_page_is_complete_without_its_script(show, browser):
    page = show(history(on(RELEASES[:5], "a")), Tab(browser, java_script_enabled=False))
    assert rows(page) == texts(page, "article:visible h3 bdi") == ["a"]
    assert not page.is_visible("#filters")
    page.close()


def test_what_is_missing_from_a_run_is_said(show):
    gap = {"not_verified": {"http-origin": "holds only over http", "http-replay": "holds only over http"}}
    shaky = replace(finding("f", text="Shaky"), standing="flaky")
    shaky = replace(shaky, failure=replace(shaky.failure, cause=replace(shaky.failure.cause, role="client")))
    run = report(
        replace(finding("a"), standing="unconfirmed"),
        targets=(
            target(**gap),
            target("mine", tools_left_alone=("erase",), **gap),
            target("dead", cause="ImportError\n  at line 1"),
        ),
        flaky=(shaky,),
        interrupted=True,
        fuzz=Fuzzing(1200, 30, 4.0, 5, 0, 1.0, ()),
    )
    page = show(run)
    assert texts(page, ".notice") == [
        "Interrupted, so this report is incomplete.",
        "dead did not start ImportError at line 1",
    ]
    assert "1,200 executions" in page.inner_text("#fuzzing")
    assert texts(page, "#grid .tag") == ["unconfirmed", "client"]
    assert texts(page, "#grid .flaky td .bar") == ["seen, but not confirmed", "not judged", "did not start"]
    assert texts(page, "#unverified tbody tr") == [
        "Everything did not start dead",
        "http-origin, http-replay holds only over http all that started",
        "erase a tool that is not marked read-only (see --allow-tool) mine",
    ]


def test_a_clean_run_is_not_mistaken_for_one_that_tested_nothing(show):
    assert show(report()).inner_text("#totals").startswith("No findings")
    assert texts(show(report(targets=(target(cause="No"),))), "#totals") == ["Nothing was tested."]


def test_a_replay_puts_what_contradicts_its_saved_case_first(show):
    seen = Observation("fails", "it died", exchange=(("then", "it exited"),))
    broke = Replayed(
        "./mine -x", "a b.json", SavedCase.of(finding("a", text="Broke")), seen, "regressed", True
    )
    skipped = Replayed(
        NAME,
        "c.json",
        SavedCase(finding("c").case),
        Observation("not applicable", "no tool"),
        "not applicable",
        False,
    )
    fine = replace(broke, target=NAME, seen=Observation("passes"), status="passes", failed=False)
    own = target(broke.target, origin=Origin("cmd", broke.target))
    page = show(report(targets=(target(), own), replays=(skipped, fine, broke)))
    assert rows(page) == ["Broke", "c"]
    assert texts(page, "#grid td .bar") == ["passes", "! regressed", "not applicable", "not run"]
    assert texts(page, ".command") == [
        "mcp-skew replay 'a b.json' --cmd './mine -x'",
        f"mcp-skew replay c.json --target {NAME}",
    ]
    assert texts(page, "#unverified tbody tr") == [f"c no tool {NAME}"]


def saying(words, address, columns):
    """A run and a replay with the words in every place that holds text from outside."""
    names = tuple(f"{words}{number}" for number in range(columns))
    found = finding("a", methods=(words,), text=words)
    found = replace(
        found,
        failure=replace(found.failure, cite=address, summary=f"Bad: {words}"),
        targets=names,
        exchanges=dict.fromkeys(names, (("got", words),)),
        replay=words,
    )
    run = report(
        found,
        replace(finding("b", Verdict.CHANGE), groups=(Group(names[:1], words), Group(names[1:], "other"))),
        targets=(
            *(
                target(name, notes=(words,), not_verified={words: words}, tools_left_alone=(words,))
                for name in names
            ),
            target(words, cause=words),
        ),
        problems=(words,),
        baseline=Baselined(
            words, {found.id: Accepted(found.id, reason=words, link=address)}, (Accepted(words),)
        ),
        fuzz=Fuzzing(1, 1, 1, 1, 1, 1, ({"exception": words, "case": words},)),
    )
    seen = Observation("fails", words, exchange=(("got", words),))
    replays = (Replayed(names[0], words, SavedCase.of(found), seen, "regressed", True),)
    return run, report(targets=run.targets, replays=replays)


@pytest.mark.parametrize("columns", [2, 8])
def test_hostile_text_stays_text(show, columns):
    def skeleton(page):
        # A bar has a caption only if the words fit.
        elements = "*:not(.bar > span)"
        return page.eval_on_selector_all(
            elements, "all => all.map(e => [e.tagName, ...e.getAttributeNames()])"
        )

    plain = saying("plain", "no address", columns)
    for harmless, hostile in zip(plain, saying(HOSTILE, "javascript:alert(4)", columns), strict=True):
        expected = skeleton(show(harmless))
        page = show(hostile)
        assert skeleton(page) == expected
        assert page.inner_text("figure code").startswith(
            MARKUP + r" {{7*7}} <!-- &lt; \u202eexe.txt \ud800\x00\x1b[2J WWW"
        )
        assert not re.search("[\u202e\x00\x1b\ufffd]", page.content())
        assert not overflows(page)


def test_only_a_plain_web_address_is_a_link(show):
    good = "https://tracker.invalid/issues/1?a=b&c#d"
    bad = (
        " javascript:alert(1)",
        "data:text/html,x",
        "//a.invalid",
        "https://a.invalid@b.invalid",
        good + '"x',
    )
    found = [finding(address) for address in (good, *bad)]
    accepted = {one.id: Accepted(one.id, link=one.failure.cause.key) for one in found}
    page = show(report(*found, baseline=Baselined("b.toml", accepted)))
    links = page.eval_on_selector_all("dd:first-of-type a", "all => all.map(a => a.href)")
    assert links == [good]


def test_the_policy_stops_markup_that_got_through(tab, tmp_path):
    write_report(report(finding("a")), path := tmp_path / "tampered.html")
    extra = "<script>document.title = 'ran'</script><style>main { display: none }</style>"
    path.write_text(path.read_text(encoding="utf-8").replace("<main>", extra + "<main>"), encoding="utf-8")
    page = tab.open(path)
    assert page.title() == "mcp-skew report"
    assert page.is_visible("#filters")


CONTRAST = """() => {
  const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const light = (colours) => {
    for (const colour of colours) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(v => ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
  const worded = [...document.querySelectorAll("body *:not(script, option)")]
    .filter(e => [...e.childNodes].some(node => node.nodeType == 3 && node.data.trim()));
  const ratios = worded.map(e => light([getComputedStyle(e).color]) / light(behind(e)));
  return [light(behind(document.body)), Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio)))];
}"""


def test_all_text_has_enough_contrast_in_light_and_dark(show):
    spans = {"past": RELEASES[10:30], "open": RELEASES[30:]}
    page = show(history(*(on(names, key, verdict) for verdict in Verdict for key, names in spans.items())))
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        paper, least = page.evaluate(CONTRAST)
        assert (paper > 0.5) == (scheme == "light")
        assert least >= 4.5


def test_a_servers_markup_reaches_a_real_report_as_text(tab, tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_SKEW_CACHE", str(tmp_path / "cache"))
    (script := tmp_path / "server.py").write_text(SERVER)
    command = shlex.join([sys.executable, "-S", str(script), MARKUP])
    path = tmp_path / "real.HTML"
    argv = ["run", "--cmd", command, "--cases", "0", "--workers", "1", "--report", str(path)]
    # Playwright's event loop is running in this thread.
    done = subprocess.run(
        [sys.executable, "-m", "mcp_skew", *argv], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 1, done.stderr
    tab.mishaps.clear()
    page = tab.open(path)
    assert any("<img src=x onerror=alert(1)>" in text for text in texts(page, "figure code"))
    assert (page.locator("img").count(), page.locator("script").count(), tab.mishaps) == (0, 1, [])
