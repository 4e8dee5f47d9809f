"""From a search-space file to a report. The names below are the public interface; everything else may change."""

from sweeps.api import SweepResult, run_sweep

__all__ = ["SweepResult", "run_sweep"]
