"""Estimates how long one run of each learner's search will take.

The sources, from best to worst, are: this sweep's finished runs, other sweeps' runs in the run cache, a few steps timed
on this machine, and, for a GPU that this machine lacks, the step times in docs/performance.md.
"""

from statistics import fmean

from sweeps.execution.probe import Probe
from sweeps.results import Results
from sweeps.search.progress import EARLIER_RUNS, Timing
from sweeps.spec import LearnerSpec, Range, Stage, split_of
from sweeps.store import RunCache
from sweeps.store.workload import Workload
from tacl.benchmarks.base import Split
from tacl.core import Values

# Milliseconds per step on a GPU at the paper's sizes, as in docs/performance.md: with an inner loop, and without.
_GPU_STEP_MS = {"sine": (1.3, 0.5), "mnist": (4.2, 1.0), "omniglot": (21.6, 2.6)}


def timings(results: Results, workload: Workload, cache: RunCache, probe: Probe) -> dict[str, Timing]:
    """Return the best estimate for each learner. A learner for which no source has one is left out.

    Raises:
        InputError: If a learner that is probed turns out not to fit the benchmark.
    """
    estimates = {}
    to_probe = {}
    own_seconds = _seconds_of_finished_runs(results)
    tunes_elsewhere = bool(workload.spec.tune_on.benchmark)
    for label, learner in workload.spec.learners.items():
        # A learner with no search never sees another benchmark that is tuned on, and need not fit it.
        stage: Stage = "reference" if tunes_elsewhere and not learner.space else "search"
        experiment = workload.experiment(label, stage, _probe_values(learner), seed=0)
        cached = cache.seconds(workload.run_identity(label, experiment).timing_key)
        if seconds := own_seconds.get(label) or [_as_search_run(results, each, experiment.split) for each in cached]:
            estimates[label] = Timing(fmean(seconds), EARLIER_RUNS)
        # User code is probed even if another sweep has timed it, to find out early whether an edit has broken it.
        if not seconds or (experiment.method.user_parts and label not in own_seconds):
            to_probe[label] = experiment
        # A learner that does not fit the tested benchmark would otherwise fail only after its whole search.
        if tunes_elsewhere and learner.space and label not in own_seconds:
            to_probe[f"{label}, on the test stream"] = workload.experiment(label, "final", experiment.values, seed=0)

    probed = {}
    if to_probe:
        precision = workload.spec.options.precision
        probed = probe.seconds_per_run(to_probe, workload.dataset, workload.device, workload.threads, precision)
    for label in probed.keys() & workload.spec.learners.keys():
        run_seconds = _as_search_run(results, probed[label], to_probe[label].split)
        estimates.setdefault(label, Timing(run_seconds, "a few steps on this machine"))
    if workload.device == "cuda" and workload.spec.benchmark in _GPU_STEP_MS:
        for label, learner in workload.spec.learners.items():
            estimates.setdefault(label, _documented_timing(results, learner))
    return estimates


def _seconds_of_finished_runs(results: Results) -> dict[str, list[float]]:
    """Return, by learner, the durations of the runs that went from the first step to the last and are not stale."""
    seconds: dict[str, list[float]] = {}
    for run in results.current_runs():
        if run.ran_start_to_end:
            scaled = _as_search_run(results, run.seconds, split_of(run.job.stage))
            seconds.setdefault(run.job.learner, []).append(scaled)
    return seconds


def _as_search_run(results: Results, seconds: float, split: Split) -> float:
    """Scale the duration of a run on `split` to the number of steps that a run of the search has."""
    return seconds / results.test_length if split == "test" else seconds


def _probe_values(learner: LearnerSpec) -> Values:
    """Return the config to time: the top of each integer range, and of the others the end that rarely diverges."""
    values = dict(learner.fixed)
    for key, dimension in learner.space.items():
        if isinstance(dimension, Range) and dimension.integer:
            values[key] = dimension.high
        else:
            values[key] = dimension.ends[0]
    return values


def _documented_timing(results: Results, learner: LearnerSpec) -> Timing:
    with_inner_loop, without_inner_loop = _GPU_STEP_MS[results.spec.benchmark]
    step_ms = without_inner_loop if learner.traits.context_steps else with_inner_loop
    steps = (results.spec.pretraining_steps + results.provenance.steps) / results.test_length
    return Timing(step_ms / 1000 * steps, "the documented step times of an H100")
