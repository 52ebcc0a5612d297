"""Hypothesis strategies for the Model Context Protocol. Only the names below are public."""

from hypothesis_mcp.case import Case, CaseError, HangUp, Http, Pause, Send
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.revisions import REVISIONS
from hypothesis_mcp.spec import Spec, SpecError
from hypothesis_mcp.strategies import Request, Result, cases, requests, results
from hypothesis_mcp.systematic import sweep

__all__ = [
    "REVISIONS",
    "Case",
    "CaseError",
    "Catalog",
    "HangUp",
    "Http",
    "Pause",
    "Request",
    "Result",
    "Send",
    "Spec",
    "SpecError",
    "cases",
    "requests",
    "results",
    "sweep",
]
