"""What a run streams batches to: a What & How with a rule, or a user's whole learner."""
