"""One read-only view of a sweep, which the console, the report and MLflow share."""

from sweeps.results.results import Results
