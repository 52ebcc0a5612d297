"""Draw cases from Hypothesis outside a test, the same ones for the same seed."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.internal.conjecture import providers
from hypothesis.strategies import SearchStrategy

from mcp_skew.targets import cache

T = TypeVar("T")

# Hypothesis remembers all that it draws within one test, so a long search is many short ones.
_BATCH = 50


def draw(strategy: SearchStrategy[T], *seed: object) -> Iterator[T]:
    """An endless stream of values, fixed by the parts of the seed."""
    batch = 0
    while True:
        digest = hashlib.sha256(repr((*seed, batch)).encode()).digest()
        # The first value of each batch is the same least one.
        yield from _batch(strategy, int.from_bytes(digest[:8]))[1:]
        batch += 1


def _batch(strategy: SearchStrategy[T], seed: int) -> list[T]:
    drawn: list[T] = []

    with searching(max_examples=_BATCH, phases=[Phase.generate]) as settings:

        @hypothesis.seed(seed)
        @settings
        @hypothesis.given(strategy)
        def collect(value: T) -> None:
            drawn.append(value)

        collect()
    return drawn


@contextmanager
def searching(**options: Any) -> Iterator[hypothesis.settings]:
    """The settings for a Hypothesis test that is there to make inputs, and is not meant to fail."""
    set_hypothesis_home_dir(cache.root() / "hypothesis")  # Not in the user's folder.
    with _without_local_constants():
        yield hypothesis.settings(
            database=None,
            deadline=None,
            derandomize=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
            **options,
        )


@contextmanager
def _without_local_constants() -> Iterator[None]:
    """Hypothesis also draws literals from whichever source files are imported, which no seed fixes."""
    if not all(hasattr(providers, name) for name in ("_get_local_constants", "Constants", "CONSTANTS_CACHE")):
        # There is no public switch. If this one goes, a search is still sound, only less repeatable.
        yield
        return
    original = providers._get_local_constants
    providers._get_local_constants = providers.Constants  # type: ignore[attr-defined]
    providers.CONSTANTS_CACHE.cache.clear()
    try:
        yield
    finally:
        providers._get_local_constants = original
        providers.CONSTANTS_CACHE.cache.clear()
