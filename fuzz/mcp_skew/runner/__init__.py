"""Probe one variant of a target, play cases on it, and judge them."""
