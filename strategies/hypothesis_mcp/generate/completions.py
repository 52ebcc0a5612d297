"""Strategies for the members of `completion/complete`, as a user who is typing would send them."""

from hypothesis import strategies as st

from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.generate.compiler import TEXT
from hypothesis_mcp.generate.suggestions import usable
from hypothesis_mcp.jsontext import Json, encode, items
from hypothesis_mcp.spec.revisions import V2025_06_18


def real_values(item: Json, argument: str) -> list[str]:
    """A catalog's prompt or template may have them in `completes`, by argument."""
    return usable(one for one in items(item, "completes", argument) if isinstance(one, str))


def completions(revision: str, catalog: Catalog) -> list[st.SearchStrategy[Json]]:
    """One for each argument of each prompt and template."""
    by_item: dict[bytes, tuple[Json, list[str]]] = {}
    for asked in catalog.completions():
        by_item.setdefault(encode(asked["ref"]), (asked["ref"], []))[1].append(asked["argument"]["name"])
    found: list[st.SearchStrategy[Json]] = []
    for ref, names in by_item.values():
        item = catalog.prompt_named[ref["name"]] if "name" in ref else catalog.templates[ref["uri"]]
        real = {name: real_values(item, name) for name in names}
        whole = {name: _among(values) for name, values in real.items()}
        for name, values in real.items():
            prefixes = dict.fromkeys(value[:end] for value in values for end in range(len(value) + 1))
            argument = st.fixed_dictionaries({"name": st.just(name), "value": _among(list(prefixes))})
            others = st.fixed_dictionaries({}, optional={key: whole[key] for key in whole if key != name})
            context = st.fixed_dictionaries({"arguments": others})
            later = {"context": context} if revision >= V2025_06_18 else {}
            found.append(st.fixed_dictionaries({"ref": st.just(ref), "argument": argument}, optional=later))
    return found


def _among(texts: list[str]) -> st.SearchStrategy[str]:
    return st.sampled_from(texts) | TEXT if texts else TEXT
