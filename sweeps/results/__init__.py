"""One read-only view of a sweep, which the console, the report and MLflow share.

`Results` is that view. The other modules compute from it: `audit` the warnings and counts, `entry` the rows of the
results, `comparison` their ranks, `difference` the test of two rows, and `across` and `contrast` the differences
between sweeps. `diagnostics` combines the seeds' curves, and `study` hands a search to Optuna. Those that need SciPy
are not imported here, so that `python -m sweeps status` starts quickly.
"""

from sweeps.results.results import Results
