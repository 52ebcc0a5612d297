"""Present a report: in the terminal, and in files."""
