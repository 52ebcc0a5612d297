"""Bounds on the work spent on one pair of schemas, which come from targets and may be anything at all."""

MAX_BYTES = 1_000_000
MAX_NESTING = 100
MAX_REFERENCES_IN_A_ROW = 50
MAX_ALTERNATIVES = 1_000
MAX_STEPS = 300_000
MAX_WITNESS_BYTES = 16_384


class TooComplex(Exception):
    """A limit was reached. The message completes "the schema ..."."""


class Budget:
    """Counts steps and not time, so that the result is the same on every machine."""

    def __init__(self) -> None:
        self._left = MAX_STEPS

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooComplex(f"takes more than {MAX_STEPS:,} steps to compare")
