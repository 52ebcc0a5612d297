"""Reports and targets that no run produced."""

from dataclasses import replace

from hypothesis_mcp.case import messages
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.finding import Failure, Finding
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.report import Counts, Report, Scope, TargetReport
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport, Variant
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.targets.prepared import command

REVISION = "2025-06-18"
NAME = "mcp==1.9.3"


def finding(
    key,
    verdict=Verdict.VIOLATION,
    methods=("ping",),
    transport="stdio",
    text="Wrong",
    rule="id-echoed",
    **more,
):
    cause = Cause(rule, verdict, key, transport=transport, **more)
    failure = Failure(cause, methods[0], text, text, text, "https://spec.invalid/basic#ids")
    case = messages.single(REVISION, messages.envelope("ping", id=text))
    return Finding(failure, case, (NAME,), methods, (REVISION,), 1, exchanges={NAME: (("got", text),)})


def target(name=NAME, revisions=(REVISION,), exercised=("id-echoed", "server-survives"), **more):
    counts = Counts()
    for revision in revisions if exercised else ():
        counts.note_exercised(Scope(Role.SERVER, Transport.STDIO, revision), set(exercised))
    counts.exercised.update(exercised)
    return TargetReport(name, revisions=revisions, counts=counts, **more)


def probed(revisions=(REVISION,), origin=None, transport=Transport.STDIO, **more):
    variant = Variant(NAME, Role.SERVER, transport, DEFAULT_MODE)
    profile = Profile(dict.fromkeys(revisions, RevisionProfile()))
    prepared = replace(command(NAME, ["unused"]), origin=origin)
    return ProbedTarget(variant, prepared, VENDORED, 1.0, profile=profile, **more)


def report(*findings, targets=None, **more):
    return Report(0, targets or (target(),), findings, **more)
