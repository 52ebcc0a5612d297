"""What only Python targets have: uv, checkouts, users' scripts and requirements, and atheris."""
