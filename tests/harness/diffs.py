"""The report of a diff that has one of each kind of finding, in no useful order."""

from dataclasses import replace

from harness.reports import finding, report, target
from mcp_skew.model.finding import Group, Status
from mcp_skew.model.identity import Grade, Verdict

OLD, NEW = "mcp==2.4.1", "mcp==1.30.0"
_SHOWN_BY = {Status.NEW: (NEW,), Status.FIXED: (OLD,), Status.UNCHANGED: (OLD, NEW)}


def fault(status, verdict=Verdict.VIOLATION, **more):
    text = f"{status} {verdict}"
    found = finding(text, verdict, **{"text": text} | more)
    exchanges = {name: (("got", "bad" if name in _SHOWN_BY[status] else "good"),) for name in (OLD, NEW)}
    return replace(found, status=status, targets=_SHOWN_BY[status], exchanges=exchanges)


def change(grade):
    found = finding(grade, Verdict.CHANGE, text=f"{grade} change", rule="targets-differ")
    return replace(
        found,
        failure=replace(found.failure, grade=grade),
        status=Status.NEW,
        targets=(OLD, NEW),
        groups=(Group((OLD,), "a result"), Group((NEW,), "error 0")),
        exchanges={OLD: (("got", "a result"),), NEW: (("got", "error 0"),)},
    )


def diff(*findings, fail_on="breaking", **more):
    findings = findings or (
        fault(Status.UNCHANGED),
        *map(change, reversed(Grade)),
        fault(Status.FIXED),
        fault(Status.NEW, Verdict.WARNING),
        fault(Status.NEW),
    )
    more = {"targets": (target(OLD), target(NEW)), "sides": (OLD, NEW)} | more
    return report(*findings, fail_on=fail_on, **more)
