"""From a search-space file to a checked `Spec`. Nothing here imports torch, Ray, Optuna or MLflow."""
