"""Combines the diagnostics of a config's seeds, which need not have been sampled at the same steps."""

from typing import NamedTuple

import numpy as np

from sweeps.search.group import RunGroup
from tacl.experiment import Result


class DiagnosticCurve(NamedTuple):
    """The quartiles of one diagnostic over seeds, at each step at which any of them sampled it."""

    steps: list[int]
    lows: list[float]
    medians: list[float]
    highs: list[float]


def diagnostic_curves(group: RunGroup) -> dict[str, DiagnosticCurve]:
    """Return each diagnostic over the seeds that finished or, if none did, over those that diverged."""
    results = list((group.ok_results or group.results).values())
    curves = {}
    for name in dict.fromkeys(name for result in results for name in result.diagnostics):
        if seeds := [points for result in results if (points := _points(result, name))]:
            curves[name] = _quartiles(seeds)
    return curves


def _points(result: Result, name: str) -> dict[int, float]:
    return {step: value for step, value in result.diagnostic_points(name) if value is not None}


def _quartiles(seeds: list[dict[int, float]]) -> DiagnosticCurve:
    """Interpolate each seed linearly between its own first and last sample, and take the quartiles."""
    steps = sorted({step for points in seeds for step in points})
    values = [np.interp(steps, list(points), list(points.values()), left=np.nan, right=np.nan) for points in seeds]
    return DiagnosticCurve(steps, *np.nanquantile(values, [0.25, 0.5, 0.75], axis=0).tolist())
