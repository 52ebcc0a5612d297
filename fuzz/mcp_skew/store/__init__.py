"""Read and write cases, baselines and fuzz state."""
