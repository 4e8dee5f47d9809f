"""Samplers and racing beside Ray's stock `Repeater(OptunaSearch())`, by the winner's score on fresh seeds.

    python -m benchmarks.search [--repeats 12]

The objective is MetaBGD on a short sine stream. Proposals snap to a grid, so that each run is computed once and
then read from a table, which is kept in results/. Each repeat has its own sampler seed and order of data seeds.
"""

import argparse
import json
import math
import random
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, stdev

import torch
from ray import tune
from ray.tune.search import Repeater
from ray.tune.search.optuna import OptunaSearch

from sweeps.search.planner import Planner
from sweeps.search.proposer import quiet_optuna
from sweeps.search.standings import Standings
from sweeps.spec import FIRST_FINAL_SEED, Node, Spec
from sweeps.spec.resolve import resolve
from sweeps.state import Records, SeedRun
from tacl.core import METRICS, Values
from tacl.experiment import Experiment, Result, Run

RANGES = {"lambda_in": (0.003, 0.5), "sigma_0": (0.005, 0.2), "eta": (0.5, 1000.0)}  # those of sine.yaml
GRID, SEEDS, CONFIGS = 8, 10, 40
BUDGETS = [70, 133, 200, 400]

Trace = Iterator[Values | None]  # the winner so far, after each seed run


def spec_with(**options: object) -> Spec:
    ranges = {key: {"low": low, "high": high, "log": True} for key, (low, high) in RANGES.items()}
    benchmark = {"name": "sine", "tasks": 3, "iterations": 40, "batch_size": 32, "hidden": [24, 24]}
    learner = ranges | {"samples": 2, "antithetic": True, "inner_steps": 2}
    return resolve(Node.of({"benchmark": benchmark, "learners": {"metabgd": learner}, **options}, ""), Path("search"))


class Objective:
    def __init__(self, path: Path) -> None:
        self.path, self.spec = path, spec_with()
        lines = path.read_text().splitlines() if path.exists() else []
        self.table = {tuple(key): Result(status, score, 0) for key, status, score in map(json.loads, lines)}

    def __call__(self, values: Values, seed: int) -> Result:
        cells = [round((GRID - 1) * math.log(values[k] / low, high / low)) for k, (low, high) in RANGES.items()]
        if (key := (*cells, seed)) not in self.table:
            snapped = {
                k: low * (high / low) ** (c / (GRID - 1))
                for c, (k, (low, high)) in zip(cells, RANGES.items(), strict=True)
            }
            learner = self.spec.learners["metabgd"]
            experiment = Experiment(
                self.spec.benchmark_choice(),
                self.spec.method(learner),
                learner.fixed | snapped,
                seed,
                "validation" if seed < FIRST_FINAL_SEED else "test",
            )
            (run := Run(experiment, {})).advance()
            result = self.table[key] = run.result()
            with self.path.open("a") as file:
                print(json.dumps([key, result.status, result.score]), file=file)
        return self.table[key]

    def on_fresh_seeds(self, values: Values) -> float:
        return fmean(self(values, seed).score for seed in self.spec.seeds("final"))


def stock(objective: Objective, repeat: int, seeds: list[int]) -> Trace:
    """It too is given the trivial score for a diverged seed. With NaN, its mean would drop that seed."""
    space = {key: tune.loguniform(*ends) for key, ends in RANGES.items()}
    searcher = Repeater(
        OptunaSearch(OptunaSearch.convert_search_space(space), metric="mse", mode="min", seed=repeat), repeat=SEEDS
    )
    best: tuple[float, Values | None] = math.inf, None
    for number in range(CONFIGS):
        scores = []
        for index, seed in enumerate(seeds):
            values = searcher.suggest(f"{number}-{index}")
            assert values
            scores.append(objective(values, seed).score)
            searcher.on_trial_complete(f"{number}-{index}", {"mse": scores[-1]})
            if len(scores) == SEEDS and fmean(scores) < best[0]:
                best = fmean(scores), values
            yield best[1]


def ours(objective: Objective, repeat: int, seeds: list[int], sampler: str, racing: bool) -> Trace:
    spec = spec_with(sampler=sampler, racing=racing, configs=CONFIGS * 3 // 2 if racing else CONFIGS)
    records = Records()
    planner = Planner(Standings(spec, records, METRICS["mse"]), search_seed=repeat)
    while (job := planner.next_job()) and job.stage == "search":
        planner.record(SeedRun(job, objective(records.config_of(job).values, seeds[job.seed])))
        best = planner.plans["metabgd"].best
        yield best.config.values if best else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=12)
    parser.add_argument("--table", type=Path, default=Path("results/search-benchmark.jsonl"))
    arguments = parser.parse_args()
    arguments.table.parent.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    objective = Objective(arguments.table)
    print("Test MSE of the winner so far: mean ± standard error over the repeats.\n")
    print(f"| Search | {' | '.join(f'{budget} runs' for budget in BUDGETS)} | Runs spent |")
    print("|---" * (len(BUDGETS) + 2) + "|")
    for sampler, racing in [("stock", False), *((s, r) for s in ("tpe", "gp", "random") for r in (True, False))]:
        traces = []
        for repeat in range(arguments.repeats):
            seeds = random.Random(repeat).sample(range(SEEDS), SEEDS)
            with quiet_optuna():
                traces.append(
                    list(
                        stock(objective, repeat, seeds)
                        if sampler == "stock"
                        else ours(objective, repeat, seeds, sampler, racing)
                    )
                )
        cells = []
        for budget in BUDGETS:
            winners = [trace[:budget][-1] for trace in traces]
            scores = [objective.on_fresh_seeds(winner) for winner in winners if winner]
            whole = len(scores) == len(traces)
            cells.append(
                f"{fmean(scores):.3f} ± {stdev(scores) / math.sqrt(len(scores)):.3f}" if whole else "no winner yet"
            )
        print(f"| {sampler}{', racing' * racing} | {' | '.join(cells)} | {fmean(map(len, traces)):.0f} |", flush=True)


if __name__ == "__main__":
    main()
