"""The JUnit report: a suite for each target, and a test for each rule or replayed case."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mcp_skew.model.finding import Finding, Status
from mcp_skew.model.pairs import Pair
from mcp_skew.model.report import Replayed, Report, TargetReport
from mcp_skew.report import handler_table
from mcp_skew.report.baseline_lines import baseline_lines
from mcp_skew.report.details import details, troubles_of
from mcp_skew.report.pair_grid import cell_text, reasons
from mcp_skew.report.text import few, inert

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_OURS = "mcp-skew"


def render(report: Report) -> str:
    root = Element("testsuites", name=_OURS)
    for target in report.targets:
        suite = SubElement(root, "testsuite", name=inert(target.name), time=f"{target.counts.seconds:.2f}")
        suite.extend(_tests(report, target))
        table = handler_table.rows(report, target) if target.origin else []
        if lines := [*target.notes, *map(str, table)]:
            SubElement(suite, "system-out").text = "\n".join(map(inert, lines))
    if report.pairs:
        SubElement(root, "testsuite", name="pairs").extend(_pair(one, report) for one in report.pairs)
    troubles = troubles_of(report)
    notes = "\n".join(line for line, _ in baseline_lines(report))
    if troubles or notes:
        suite = SubElement(root, "testsuite", name=_OURS)
        if troubles:
            suite.append(_test(_OURS, "completes", "error", troubles[0], "\n".join(troubles)))
        SubElement(suite, "system-out").text = inert(notes, keep="\n")
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    del root.attrib["skipped"]  # junit-10.xsd, which Jenkins validates against, allows it only on a suite.
    indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(root, encoding="unicode") + "\n"


def _test(target: str, name: str, outcome: str = "", message: str = "", text: str = "") -> Element:
    # Jenkins would split a version at its last dot, into a package and a class.
    test = Element("testcase", classname=inert(target).replace(".", "_"), name=inert(name))
    if outcome:
        SubElement(test, outcome, message=inert(message)).text = inert(text, keep="\n")
    elif text:
        SubElement(test, "system-out").text = inert(text, keep="\n")
    return test


def _tests(report: Report, target: TargetReport) -> Iterator[Element]:
    if target.cause is not None:
        yield _test(target.name, "starts", "error", target.cause.partition("\n")[0], target.cause)
        return
    if not report.tested_anything:
        yield _test(target.name, "is tested", "error", "nothing was tested", "\n".join(target.notes))
    if report.replays is not None:
        yield from (_replayed(one) for one in report.replays if one.target == target.name)
    else:
        yield from _rules(report, target)


def _rules(report: Report, target: TargetReport) -> Iterator[Element]:
    own = [one for one in report.findings + report.flaky if _is_listed(one, target, report)]
    failing = [one for one in report.failing if one in own]
    rules = {*target.counts.exercised, *target.not_verified}
    if report.sides:
        # Many changes share one rule, so each finding that fails a diff is a test of its own.
        for one in failing:
            yield _failure(target, one.id, [one], _describe(one, report))
        rules -= {one.rule for one in failing}
        own, failing = [one for one in own if one not in failing], []
    for rule in sorted(rules | {one.rule for one in own}):
        found = [one for one in own if one.rule == rule]
        text = "\n\n".join(_describe(one, report) for one in found)
        if failed := [one for one in found if one in failing]:
            yield _failure(target, rule, failed, text)
        elif rule in target.not_verified and not found:
            yield _test(target.name, rule, "skipped", f"not verified: {target.not_verified[rule]}")
        else:
            yield _test(target.name, rule, text=text)


def _is_listed(finding: Finding, target: TargetReport, report: Report) -> bool:
    """What is new in a diff is the new target's doing, though a change names both."""
    if report.sides and (finding.status is Status.NEW or finding in report.failing):
        return target.name == report.sides[1]
    return target.name in finding.targets


def _failure(target: TargetReport, name: str, failing: list[Finding], text: str) -> Element:
    message = "; ".join(f"{one.id}: {one.failure.summary}" for one in failing)
    return _test(target.name, name, "failure", message, text)


def _describe(finding: Finding, report: Report) -> str:
    title = f"{finding.verdict} {finding.id} ({finding.standing}): {finding.failure.summary}"
    return "\n".join([title, *(f"  {name:<10}{text}" for name, text in details(finding, report))])


def _pair(pair: Pair, report: Report) -> Element:
    name = f"with {pair.server} over {pair.transport}"
    if pair.unsupported:
        return _test(pair.client, name, "skipped", f"unsupported: {pair.unsupported}")
    failed = [one for one in pair.operations if one in pair.failed or report.fails_on(one)]
    lines = [
        f"{one.title}: the {side}: {id} {what}" for one in failed for side, id, what in reasons(one, report)
    ]
    if any(map(report.fails_on, failed)):
        return _test(pair.client, name, "failure", few(tuple(one.title for one in failed)), "\n".join(lines))
    return _test(pair.client, name, text="\n".join([cell_text(pair), *lines]))


def _replayed(one: Replayed) -> Element:
    lines = [f"{one.status}: {one.seen.detail}", *(f"{word:<6}{text}" for word, text in one.seen.exchange)]
    lines += (f"note  {note}" for note in one.notes)
    if one.failed:
        return _test(one.target, one.name, "failure", f"{one.status}: {one.why_it_fails}", "\n".join(lines))
    if one.status == "not applicable":
        return _test(one.target, one.name, "skipped", lines[0])
    return _test(one.target, one.name, text="\n".join(lines))
