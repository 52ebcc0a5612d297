"""Bounds on the work spent on one pair of schemas, which come from targets and may be anything at all."""

MAX_BYTES = 1_000_000
MAX_NESTING = 100
MAX_REFERENCES_IN_A_ROW = 50
MAX_ALTERNATIVES = 1_000
MAX_STEPS = 300_000
MAX_STEPS_FOR_WITNESSES = 100_000
MAX_STEPS_FOR_ONE_WITNESS = 15_000
MAX_WITNESS_BYTES = 16_384


class TooComplex(Exception):
    """A limit was reached. The message completes "the schema ..."."""


class Budget:
    """Counts steps and not time, so that the result is the same on every machine."""

    def __init__(self, steps: int = MAX_STEPS) -> None:
        self._steps = steps
        self._spent = 0
        self._limit = steps

    def allow(self, steps: int) -> None:
        """Let the next piece of work take no more than this, so that it leaves something for the rest."""
        self._limit = min(self._spent + steps, self._steps)

    def spend(self, steps: int = 1) -> None:
        self._spent += steps
        if self._spent > self._limit:
            raise TooComplex(f"takes more than {self._steps:,} steps to compare")
