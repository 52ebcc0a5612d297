"""Programs that run inside an SDK's environment, never in the harness.

Each folder with a ``family.toml`` is one SDK family; ``runtime`` holds what they share.
"""
