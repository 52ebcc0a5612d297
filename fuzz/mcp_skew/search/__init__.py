"""What each command does, as jobs for the workers."""
