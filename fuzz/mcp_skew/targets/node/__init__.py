"""What is particular to targets that run on Node.js."""
