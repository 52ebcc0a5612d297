"""The models, in memory, as targets of the searches."""

from random import Random

from clients.target import runner_of
from mcp_skew.search.stateful.steering import Steering
from mcp_skew.transport.connection import run_virtual
from model.http_front import Front
from model.http_target import runner_on
from model.target import probed

LAWFUL = {
    "a server on stdio": probed,
    "a server on HTTP": lambda: runner_on(Front()),
    "a server with JSON replies": lambda: runner_on(Front(sse=False)),
    "a client on stdio": runner_of,
    "a client on HTTP": lambda: runner_of(transport="http"),
}


def wait(work):
    return run_virtual(work())


def conversations(runner, batches, seed=0):
    """What the machine has played, with its steering."""
    played = []
    steering = Steering(runner, wait, Random(seed), lambda *_: True, lambda one, _: played.append(one))
    for _ in range(batches):
        steering.search(seconds=3600)
    return [one for one in played if one.case.sends]


def broken(played):
    """The rules. A silence that was not waited for in full is only a suspicion, which a job would clear."""
    failures = ((one, failure) for one in played for failure in one.judgement.failures)
    return {
        failure.cause.rule
        for one, failure in failures
        if not (failure.is_absence and one.trace.wait_cut_short)
    }
