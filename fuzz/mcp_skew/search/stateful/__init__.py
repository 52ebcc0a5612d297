"""The stateful search: a Hypothesis state machine that talks to a live target, and records a Case."""
