"""Measure the overhead of a sweep: the time that is not spent learning.

    python -m benchmarks.sweep [busy] [driver] [startup]

busy     the share of core time spent learning once Ray is up, with runs of about ten seconds
driver   the driver's time per run, with runs that do nothing, at 400 and at 4,000 runs
startup  how long --help and check take
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from sweeps.spec import document
from sweeps.store import RunRecord, SweepFolder

ROOT = Path(__file__).parents[1]


def sweep_runs(spec: dict[str, Any]) -> list[RunRecord]:
    """Run a sweep in a temporary folder, stop it before it writes its report, and return its runs."""
    with tempfile.TemporaryDirectory() as output:
        file = Path(output, "bench.yaml")
        file.write_text(document.dump(spec))
        folder = Path(output, "bench-full")
        command = [sys.executable, "-m", "sweeps.run", str(file), "--output", output]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while not (folder / "runs.parquet").exists():  # It is written once the last run has ended.
                if process.poll() is not None:
                    sys.exit("The sweep failed.")
                time.sleep(0.5)
            process.terminate()
        return list(SweepFolder(folder).open().records.runs.values())


def wall_seconds(runs: list[RunRecord]) -> float:
    """Return the time from the start of the first run to the end of the last."""
    return max(run.finished_at for run in runs) - min(run.started_at for run in runs)


def measure_utilization() -> None:
    """Print how much of the workers' time, and of the cores' time, goes to runs."""
    cores = os.cpu_count() or 1
    runs = sweep_runs(
        {
            "benchmark": {"name": "sine", "tasks": 3, "iterations": 200},
            "configs": 6,
            "seeds": 2 * cores,
            "final_seeds": 2 * cores,
            "learners": {"metabgd": {"lambda_in": {"low": 0.01, "high": 0.05}, "eta": {"low": 2, "high": 10}}},
        }
    )
    run_seconds = sum(run.seconds for run in runs)
    cpu_seconds = sum(run.cpu_seconds for run in runs)
    available_seconds = wall_seconds(runs) * cores
    print(
        f"{len(runs)} runs of {run_seconds / len(runs):.1f} s on {cores} cores: "
        f"{run_seconds / available_seconds:.1%} of the workers' time is in runs, "
        f"{cpu_seconds / available_seconds:.1%} of core time",
        flush=True,
    )


def measure_driver() -> None:
    """Print the driver's time per run in a small and a large sweep. A ratio near 1 means that it scales linearly."""
    learner = {"method": f"{ROOT / 'benchmarks' / 'idle_learner.py'}:Idle", "scale": {"low": 0, "high": 0.1}}
    benchmark = {"name": "sine", "tasks": 1, "iterations": 1, "hidden": []}
    seeds = 10
    spec = {"benchmark": benchmark, "seeds": seeds, "sampler": "random", "learners": {"idle": learner}}
    seconds_per_run = []
    for configs in (40, 400):
        runs = sweep_runs(spec | {"configs": configs})
        seconds_per_run.append(wall_seconds(runs) / len(runs))
        print(f"{configs * seeds:,} runs: {seconds_per_run[-1] * 1e3:.1f} ms each", flush=True)
    print(f"ratio {seconds_per_run[1] / seconds_per_run[0]:.2f}")


def measure_startup() -> None:
    """Print how long two commands take that need neither Ray nor data."""
    for arguments in (["sweeps.run", "--help"], ["sweeps", "check", str(ROOT / "search_spaces" / "omniglot.yaml")]):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", *arguments], check=True, stdout=subprocess.DEVNULL)
        print(f"{' '.join(arguments[:2])}: {time.perf_counter() - start:.2f} s")


def main() -> None:
    measurements = {"busy": measure_utilization, "driver": measure_driver, "startup": measure_startup}
    names = sys.argv[1:] or list(measurements)
    if any(name not in measurements for name in names):
        sys.exit(__doc__)
    for name in names:
        measurements[name]()


if __name__ == "__main__":
    main()
