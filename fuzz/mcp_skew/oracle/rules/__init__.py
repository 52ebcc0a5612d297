"""The rule book. Importing a module adds its rules."""

from mcp_skew.oracle.book import RULES, Judgement, Rule, apply
from mcp_skew.oracle.rules import capabilities, errors, messages, negotiation, shapes, survival

__all__ = [
    "RULES",
    "Judgement",
    "Rule",
    "apply",
    "capabilities",
    "errors",
    "messages",
    "negotiation",
    "shapes",
    "survival",
]
