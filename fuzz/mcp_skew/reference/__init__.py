"""What the reference server declares, and a pure model of what it answers.

docs/reference/reference-server.md explains both.
"""
