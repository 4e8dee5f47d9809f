"""Measure what it costs to publish and compare results. The sweeps are made of copies of one short, real run.

    python -m benchmarks.results [mlflow] [compare] [vary]

mlflow   the time to copy a run to the local MLflow store, and through MLflow's client, as for a server
compare  `python -m sweeps compare` on 20, 100 and 200 sweeps
vary     planning as many sweeps of a `vary`, where all their runs are done
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from sweeps.results import Results
from sweeps.search.planner import Planner
from sweeps.spec import Request, document
from sweeps.store import Journal, RunRecord, SweepFolder
from sweeps.store.workload import Workload
from sweeps.tracking.mlflow_store import QUIET, MlflowStore
from tacl.experiment import Run

SWEEP_COUNTS = (20, 100, 200)
ETA = {"low": 1, "high": 30, "log": True}


def write_finished_sweeps(output: Path, spec: dict[str, Any]) -> tuple[Path, list[SweepFolder]]:
    """Write a search-space file, and the folders of its sweeps as if they had run. Return the file and the folders."""
    file = output / "bench.yaml"
    file.write_text(document.dump(spec | {"sampler": "random"}))
    rng = random.Random(0)
    results_by_stage = {}
    folders = []
    for request in Request.read(file, None, [], [], on_cluster=False).sweeps:
        folders.append(folder := SweepFolder(output / request.folder_name))
        workload = Workload(request.spec, request.profile, None)
        folder.write_spec(request.spec, workload.provenance)
        results = Results.of(replace(folder.open(), records=Journal(folder.records)))
        planner = Planner(results, search_key=workload.search_key)
        while job := planner.next_job():
            experiment = workload.experiment(job.learner, job.stage, results.records.config_of(job).values, job.seed)
            if job.stage not in results_by_stage:
                run = Run(experiment, workload.dataset.arrays(experiment.split))
                run.advance()
                results_by_stage[job.stage] = run.result()
            result = replace(results_by_stage[job.stage], score=rng.lognormvariate(0, 0.3))
            key = workload.run_identity(job.learner, experiment).cache_key
            environment = workload.provenance.environment[job.learner]
            planner.record(RunRecord(job, result, finished_at=time.time(), key=key, environment=environment))
    return file, folders


def measure_mlflow() -> None:
    """Print the time for each run of a search, with curves of the greatest length that a record has."""
    os.environ.update(QUIET)
    from sweeps.tracking.mirror import Mirror

    benchmark = {"name": "sine", "tasks": 10, "iterations": 20, "hidden": [8]}
    spec = {"benchmark": benchmark, "configs": 40, "seeds": 10, "learners": {"bgd": {"eta": ETA}}}
    with tempfile.TemporaryDirectory() as temporary:
        output = Path(temporary)
        _, (folder,) = write_finished_sweeps(output, spec)
        database_uri = MlflowStore(output / "other").prepared_uri()
        for name, store in (("local store", MlflowStore(output)), ("client", MlflowStore(output, database_uri))):
            results = Results.of(folder.open())
            mirror = Mirror(results, store, lambda event, text: None)
            start = time.perf_counter()
            mirror.copy_new_records()
            runs = len(results.records.runs)
            print(f"{name}: {(time.perf_counter() - start) / runs * 1e3:.1f} ms for each of {runs} runs", flush=True)


def measure_growth(names: list[str]) -> None:
    """Print the time of `compare`, of planning `vary`, or of both, and what each further sweep adds."""
    learners = {"bgd": {"eta": ETA}, **{name: {} for name in ("adam", "sgd", "er", "mas")}}
    spec = {"benchmark": {"name": "sine", "tasks": 2, "iterations": 5}, "configs": 10, "seeds": 2, "learners": learners}
    seconds: dict[str, list[float]] = {name: [] for name in names}
    for count in SWEEP_COUNTS:
        with tempfile.TemporaryDirectory() as output:
            vary = {"benchmark.batch_size": list(range(1, count + 1))}
            file, folders = write_finished_sweeps(Path(output), spec | {"vary": vary})
            commands = {
                "compare": ["sweeps", "compare", *(str(folder.path) for folder in folders)],
                "vary": ["sweeps.run", str(file), "--output", output, "--dry-run"],
            }
            for name in names:
                start = time.perf_counter()
                subprocess.run([sys.executable, "-m", *commands[name]], check=True, stdout=subprocess.DEVNULL)
                seconds[name].append(time.perf_counter() - start)
                print(f"{name}, {count} sweeps: {seconds[name][-1]:.1f} s", flush=True)
    for name in names:
        for (fewer, earlier), (more, later) in pairwise(zip(SWEEP_COUNTS, seconds[name], strict=True)):
            print(f"{name}, from {fewer} to {more} sweeps: {(later - earlier) / (more - fewer):.2f} s for each")


def main() -> None:
    names = sys.argv[1:] or ["mlflow", "compare", "vary"]
    if not set(names) <= {"mlflow", "compare", "vary"}:
        sys.exit(__doc__)
    if "mlflow" in names:
        measure_mlflow()
    if growing := [name for name in names if name != "mlflow"]:
        measure_growth(growing)


if __name__ == "__main__":
    main()
