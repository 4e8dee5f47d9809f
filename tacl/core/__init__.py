"""The vocabulary that every other layer speaks: models, batches, losses, settings, randomness and errors."""
