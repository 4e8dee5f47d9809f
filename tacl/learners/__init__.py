"""What a run streams batches to: our online loops, the naive learners, a user's own; and checks of their inputs."""
