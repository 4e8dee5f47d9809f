"""What a sweep costs around the learning.

    python -m benchmarks.sweep [busy] [driver] [startup]

busy     the share of core time spent learning once Ray is up, with runs of about ten seconds
driver   the driver's cost for each seed, with runs that do nothing, at 400 and at 4,000 seeds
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


def sweep(spec: dict[str, Any]) -> list[RunRecord]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "bench.yaml")
        file.write_text(document.dump(spec))
        command = [sys.executable, "-m", "sweeps.run", str(file), "--output", folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while not Path(folder, "bench-full", "runs.parquet").exists():  # written once the last seed has ended
                if process.poll() is not None:
                    sys.exit("The sweep failed.")
                time.sleep(0.5)
            process.terminate()
        return list(SweepFolder(Path(folder, "bench-full")).open().records.runs.values())


def span(runs: list[RunRecord]) -> float:
    return max(run.finished_at for run in runs) - min(run.finished_at - run.seconds for run in runs)


def busy() -> None:
    cores = os.cpu_count() or 1
    learner = {"lambda_in": {"low": 0.01, "high": 0.05}, "eta": {"low": 2, "high": 10}}
    benchmark = {"name": "sine", "tasks": 3, "iterations": 200}
    runs = sweep(
        {
            "benchmark": benchmark,
            "configs": 6,
            "seeds": 2 * cores,
            "final_seeds": 2 * cores,
            "learners": {"metabgd": learner},
        }
    )
    seconds = sum(run.seconds for run in runs)
    print(f"{len(runs)} runs of {seconds / len(runs):.1f} s on {cores} cores:", end=" ")
    print(f"{seconds / span(runs) / cores:.1%} of the workers' time is in runs,", end=" ")
    print(f"{sum(run.cpu_seconds for run in runs) / span(runs) / cores:.1%} of core time", flush=True)


def driver() -> None:
    learner = {"method": f"{ROOT / 'benchmarks' / 'idle_learner.py'}:Idle", "knob": {"low": 0, "high": 0.1}}
    benchmark = {"name": "sine", "tasks": 1, "iterations": 1, "hidden": []}
    costs = []
    for configs in (40, 400):
        runs = sweep({"benchmark": benchmark, "configs": configs, "sampler": "random", "learners": {"idle": learner}})
        costs.append(span(runs) / len(runs))
        print(f"{configs * 10:,} seeds: {costs[-1] * 1e3:.1f} ms each", flush=True)
    print(f"ratio {costs[1] / costs[0]:.2f}")


def startup() -> None:
    for arguments in (["sweeps.run", "--help"], ["sweeps", "check", str(ROOT / "search_spaces" / "omniglot.yaml")]):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", *arguments], check=True, stdout=subprocess.DEVNULL)
        print(f"{' '.join(arguments[:2])}: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    parts = {"busy": busy, "driver": driver, "startup": startup}
    if not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
