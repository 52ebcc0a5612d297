"""The rules. Each module of this package registers its own when it is imported."""

from importlib import import_module
from pkgutil import iter_modules

from mcp_skew.oracle.registry import RULES, Judgement, Rule, View, apply, view_of

__all__ = ["RULES", "Judgement", "Rule", "View", "apply", "view_of"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
