"""Where an input came from."""

from enum import StrEnum
from typing import Final, NamedTuple


class Engine(StrEnum):
    PROBE = "probe"
    """The requests with which the harness learns what a target offers."""
    SWEEP = "sweep"
    HYPOTHESIS = "hypothesis"
    """Draws from the strategies, which nothing guides."""
    STATEFUL = "stateful"
    ATHERIS = "atheris"
    """Mutation in process, guided by coverage."""
    OUTCOMES = "outcomes"
    """Mutation against real processes, guided by new outcomes."""
    STATE = "state"
    """An input that a fuzz state holds, with no record of its engine."""


CHOOSABLE: Final = (Engine.SWEEP, Engine.HYPOTHESIS, Engine.STATEFUL, Engine.ATHERIS, Engine.OUTCOMES)


class Sighting(NamedTuple):
    """Of two, the lesser came first."""

    at: tuple[float, ...]
    """In a run, the number of the batch and the place in it. In a fuzzing job, the time of day."""
    engine: Engine
