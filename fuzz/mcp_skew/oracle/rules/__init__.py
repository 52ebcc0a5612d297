"""The rule book. Importing a module adds its rules."""

from mcp_skew.oracle.book import RULES, Judgement, Rule, apply
from mcp_skew.oracle.rules import (
    capabilities,
    conversations,
    errors,
    http_headers,
    http_replies,
    http_streams,
    lists,
    messages,
    negotiation,
    round_trips,
    shapes,
    subscriptions,
    survival,
    tasks,
)

__all__ = [
    "RULES",
    "Judgement",
    "Rule",
    "apply",
    "capabilities",
    "conversations",
    "errors",
    "http_headers",
    "http_replies",
    "http_streams",
    "lists",
    "messages",
    "negotiation",
    "round_trips",
    "shapes",
    "subscriptions",
    "survival",
    "tasks",
]
