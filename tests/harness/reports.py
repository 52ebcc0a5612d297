"""Reports built by hand."""

from hypothesis_mcp.case import messages
from mcp_skew.model.finding import Failure, Finding
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.report import Report, TargetReport
from mcp_skew.search.screening import Counts

REVISION = "2025-06-18"
NAME = "mcp==1.9.3"


def finding(
    key, verdict=Verdict.VIOLATION, methods=("ping",), transport="stdio", text="Wrong", rule="id-echoed"
):
    cause = Cause(rule, verdict, key, transport=transport)
    failure = Failure(cause, methods[0], text, text, text, "https://spec.invalid/basic#ids")
    case = messages.single(REVISION, messages.envelope("ping", id=text))
    return Finding(failure, case, (NAME,), methods, (REVISION,), 1, exchanges={NAME: (("got", text),)})


def target(name=NAME, revisions=(REVISION,), exercised=("id-echoed", "server-survives"), **more):
    return TargetReport(name, revisions=revisions, counts=Counts(exercised=set(exercised)), **more)


def report(*findings, targets=None, **more):
    return Report(0, targets or (target(),), findings, **more)
