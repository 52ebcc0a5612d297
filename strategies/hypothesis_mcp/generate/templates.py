"""URIs for a resource template: a fixed set for the sweep, and a strategy. Each is a true RFC 6570 expansion."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from string import ascii_lowercase

from hypothesis import strategies as st

from hypothesis_mcp.generate.compiler import TEXT
from hypothesis_mcp.uri_template import Values, Variable, expand, variables_of

# Each holds a character that some operator encodes and another leaves, or that a decoder may trip over.
_VALUES = (
    *("a/b", "a:b", "a+b", "a&b", "a=b", "a,b", "a?b", "a#b"),
    *("a b", "é世", "a%", "a%2Fb", "a.invalid", ""),
)
_LISTS: tuple[Sequence[str], ...] = (["a", "b", "c"], ["a/b", "c,d", "é &"], ["a", "", "a"], [])
# Later variables keep their plain values.
_MOST_VARIABLES = 6
# With more query variables than this, only the subsets with one of them, or all but one, are taken.
_MOST_FOR_EVERY_SUBSET = 4


def plain_values(template: str) -> dict[str, str]:
    """Another letter for each variable, so that it shows if two are swapped."""
    names = dict.fromkeys(one.name for one in variables_of(template))
    return {name: ascii_lowercase[index % len(ascii_lowercase)] for index, name in enumerate(names)}


def plain_expansion(template: str) -> str:
    return expand(template, plain_values(template))


def expansions(template: str) -> list[str]:
    """The plain one first; then digits, subsets of the query, lists, and each variable at each boundary value."""
    return list(dict.fromkeys(expand(template, values) for values in _assignments(template)))


def _assignments(template: str) -> Iterator[Values]:
    plain, variables = plain_values(template), variables_of(template)[:_MOST_VARIABLES]
    yield plain
    # A handler may declare a variable as a number.
    yield {name: str(number) for number, name in enumerate(plain, 1)}
    for left_out in _subsets([one.name for one in variables if one.is_in_query]):
        yield {name: value for name, value in plain.items() if name not in left_out}
    for one in variables:
        yield {name: value for name, value in plain.items() if name != one.name}
        for listed in _LISTS if one.exploded else ():
            yield {**plain, one.name: listed}
        yield from ({**plain, one.name: value} for value in _VALUES)


def _subsets(names: list[str]) -> Iterator[tuple[str, ...]]:
    count = len(names)
    for size in range(1, count + 1) if count <= _MOST_FOR_EVERY_SUBSET else (1, count - 1, count):
        yield from combinations(names, size)


def uris(template: str) -> st.SearchStrategy[str]:
    """Any text for each variable, a list for an exploded one, and any subset of those in the query."""
    text = TEXT | st.sampled_from(_VALUES)

    def value(one: Variable) -> st.SearchStrategy[str | list[str]]:
        return st.lists(text, max_size=4) | text if one.exploded else text

    variables = variables_of(template)
    required = {one.name: value(one) for one in variables if not one.is_in_query}
    optional = {one.name: value(one) for one in variables if one.name not in required}
    return st.fixed_dictionaries(required, optional=optional).map(lambda values: expand(template, values))
