"""Coverage-guided fuzzing. This runs inside an SDK's environment, in one process with the server."""
