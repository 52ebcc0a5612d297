"""Keep a target that dies at every turn from spending the whole run on restarts.

Only a kind of input that has killed it several times in a row is thinned out, ever more as the
run of deaths goes on. One survival puts that kind back in full, and every other kind is untouched.
"""

from hypothesis_mcp.case import Case
from hypothesis_mcp.spec.methods import METHODS, SUBJECTS
from mcp_skew.runner.case_runner import CaseRunner

_FREE_DEATHS = 3
# The most cases that are left out between two that are played: after a fork, and after a cold start.
_LONGEST_GAP = {True: 16, False: 64}


class Restarts:
    def __init__(self, runner: CaseRunner) -> None:
        self._runner = runner
        self._deaths: dict[object, int] = {}
        self._gaps: dict[object, int] = {}

    def spare(self, case: Case) -> bool:
        """Whether to leave this case out."""
        if not self._deaths or not self._gaps.get(kind := self._kind(case)):
            return False
        self._gaps[kind] -= 1
        return True

    def note(self, case: Case, *, died: bool) -> None:
        if died:
            kind = self._kind(case)
            deaths = self._deaths[kind] = self._deaths.get(kind, 0) + 1
            if deaths >= _FREE_DEATHS:
                self._gaps[kind] = min(2 ** (deaths - _FREE_DEATHS), _LONGEST_GAP[self._runner.forks])
        elif self._deaths:
            self._deaths.pop(self._kind(case), None)

    def _kind(self, case: Case) -> object:
        if (known := self._runner.kind(case)) is not None:
            return known
        inputs = [exchange.input for step in case.sends for exchange in self._runner.inputs(step, case)]
        return tuple(
            (
                input.method if input.method in METHODS else None,
                input.defects,
                None if input.defects or input.method not in SUBJECTS else str(input.param("name")),
            )
            for input in inputs
        )
