"""Start and watch the atheris processes of `fuzz`. They run `mcp_skew.inprocess`."""
