"""Fuzzing and differential testing for Model Context Protocol SDKs and servers."""
