"""Drop the failures that chance can explain, for the rules that cannot tell from one trace.

A tool that tosses a coin can pass for one that treats two forms of a request differently, and a pause for garbage
collection for slow matching. Such a rule says how often its failure has to show again, with no miss.
"""

from dataclasses import replace
from typing import Final

from mcp_skew.model.identity import Cause
from mcp_skew.oracle.rules import RULES
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.triage.suspects import Example, Suspect

UNSTEADY: Final = "it did not show each time that the case was played again"


def repeats_for(cause: Cause) -> int:
    return RULES[cause.rule].repeats if cause.rule in RULES else 0


async def steady_part(runner: CaseRunner, suspect: Suspect) -> Suspect | None:
    """The suspect with only the examples and places that repeat as its rule demands. None if none does."""
    if not (repeats := repeats_for(suspect.cause)):
        return suspect

    async def is_steady(example: Example) -> bool:
        for _ in range(repeats):
            # On one connection, so that an answer which goes round a cycle is met at another point of it.
            if not (await runner.play(example.case, careful=True)).showing(suspect.cause):
                return False
        return True

    seen = {one.case: one for one in (*suspect.examples, *suspect.places.values())}
    steady = {case: one for case, one in seen.items() if await is_steady(one)}
    examples = [one for one in suspect.examples if one.case in steady] or [*steady.values()][:1]
    places = {where: one for where, one in suspect.places.items() if one.case in steady}
    return replace(suspect, examples=examples, places=places) if examples else None
