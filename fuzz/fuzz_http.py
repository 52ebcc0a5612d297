#!/usr/bin/env python3
"""Fuzz the installed `mcp` through its HTTP app. Takes libFuzzer's flags; see docs/how-to/fuzz.md."""

from mcp_skew.inprocess.target import main

if __name__ == "__main__":
    main("mcp", "http")
