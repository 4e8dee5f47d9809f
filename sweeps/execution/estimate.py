"""How long a run of each learner will take, from the best source that there is."""

from statistics import fmean

from sweeps.execution.probe import Probe
from sweeps.results import Results
from sweeps.search.progress import EARLIER_RUNS, Timing
from sweeps.spec import LearnerSpec, Range
from sweeps.store import RunCache
from sweeps.store.workload import Workload
from tacl.core import Values

# Milliseconds for a step on a GPU at the paper's sizes, as in docs/performance.md: with an inner loop, and with none.
_STEP_MS = {"sine": (1.6, 1.7), "mnist": (4.0, 2.5), "omniglot": (19.4, 4.1)}


def timings(standings: Results, workload: Workload, cache: RunCache, probe: Probe) -> dict[str, Timing]:
    found, unknown, current = {}, {}, standings.current()
    for label, learner in workload.spec.learners.items():
        experiment = workload.experiment(label, "search", _mild_values(learner), seed=0)
        runs = (run for job in current if job.learner == label and (run := standings.records.runs.get(job)))
        own = [run.seconds for run in runs if run.status == "ok" and not run.resumed_at_step]
        if seconds := own or cache.seconds(workload.run_identity(label, experiment).timing_key):
            found[label] = Timing(fmean(seconds), EARLIER_RUNS)
        if not own and (label not in found or experiment.method.user_parts):  # an edit may have spoilt it
            unknown[label] = experiment
    if unknown:
        ours_first = dict(sorted(unknown.items(), key=lambda item: bool(item[1].method.user_parts)))
        measured = probe.seconds_per_run(
            ours_first, workload.dataset.validation, workload.device, workload.threads, workload.spec.options.precision
        )
        found = {label: Timing(seconds, "a few steps on this machine") for label, seconds in measured.items()} | found
    if workload.device == "cuda" and workload.spec.benchmark in _STEP_MS:
        found = {label: _documented(workload, each) for label, each in workload.spec.learners.items()} | found
    return found


def _mild_values(learner: LearnerSpec) -> Values:
    """Small step sizes, so that it does not diverge, and large sizes."""
    ends = {key: d.high if isinstance(d, Range) and d.integer else d.ends[0] for key, d in learner.space.items()}
    return learner.fixed | ends


def _documented(workload: Workload, learner: LearnerSpec) -> Timing:
    with_inner_loop, without = _STEP_MS[workload.spec.benchmark]
    ms = without if learner.traits.context_steps else with_inner_loop
    return Timing(ms / 1000 * workload.provenance.steps, "the documented step times of an H200")
