"""Prepare a target, and look into the environment that it got."""

from mcp_skew.targets import parse_target, prepare
from mcp_skew.targets.cache import frozen_in
from mcp_skew.targets.python.install import python_in


def build(text, **options):
    return prepare(parse_target(str(text)), **options)


def python_of(prepared):
    return python_in(prepared.sdk.path)


def pins_of(prepared):
    return frozen_in(prepared.sdk.path).read_text().split()
