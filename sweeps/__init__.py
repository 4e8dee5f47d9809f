"""Hyperparameter sweeps for continual learners: from a search-space file to a report.

`run_sweep`, `load_sweep` and `SweepResult` are the public interface. Everything else in this package may change.
"""

from sweeps.api import SweepResult, load_sweep, run_sweep

__all__ = ["SweepResult", "load_sweep", "run_sweep"]
