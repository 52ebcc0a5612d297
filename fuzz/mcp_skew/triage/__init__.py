"""From a suspicion to a finding: reproduce it, blame the right input, shrink it and confirm it."""
