"""Our search beside Ray's stock `Repeater(OptunaSearch())` and SMAC3, by the winner's score on fresh seeds.

    python -m benchmarks.search [--repeats 10] [--only sine gp smac]

SMAC3 needs the extra `peers`. Finished searches are kept in results/, so the same command goes on.
"""

import argparse
import json
import math
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import groupby, product
from multiprocessing import get_context
from statistics import fmean, stdev
from typing import Any

import torch

from benchmarks import searchers
from benchmarks.search_problems import FOLDER, PROBLEMS, Objective, write_digits
from sweeps.search.proposer import quiet_optuna
from tacl.core import Values, reuse_large_allocations

# With the seeds in flight. The peers get one, so that each of their proposals knows all earlier scores.
SEARCHES: dict[str, tuple[Callable[[Objective, int], Values], list[int]]] = {
    "gp": (partial(searchers.ours, "gp"), [1, 8]),
    "tpe": (partial(searchers.ours, "tpe"), [1, 8]),
    "smac": (searchers.smac, [1]),
    "stock": (searchers.stock, [1]),
}


def search(case: tuple[str, str, int, int]) -> dict[str, Any]:
    problem, name, width, repeat = case
    if not (kept := FOLDER / f"{'-'.join(map(str, case))}.json").exists():
        torch.set_num_threads(1)
        reuse_large_allocations()
        with quiet_optuna():
            winner = SEARCHES[name][0](objective := Objective(problem, repeat), width)
        fresh = objective.on_fresh_seeds(winner)
        found = {"winner": winner, "runs": objective.runs, "figure": fmean(map(objective.figure, fresh))}
        found |= {
            "diverged": fmean(r.status == "diverged" for r in fresh),
            "is_mse": objective.metric.compares_by_ratio,
        }
        kept.write_text(json.dumps(found))
    return dict(json.loads(kept.read_text()))


def row(searches: list[dict[str, Any]]) -> list[str]:
    figures, runs = ([each[key] for each in searches] for key in ("figure", "runs"))
    return [
        f"{fmean(runs):.0f}",
        f"{fmean(figures):.3f} ± {stdev(figures) / math.sqrt(len(figures)):.3f}",
        f"{(max if searches[0]['is_mse'] else min)(figures):.3f}",
        f"{fmean(each['diverged'] for each in searches):.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--only", nargs="+", default=[], choices=[*PROBLEMS, *SEARCHES])
    arguments = parser.parse_args()
    write_digits()
    problems, names = ([key for key in table if key in arguments.only] or list(table) for table in (PROBLEMS, SEARCHES))
    cases = [
        (p, n, w, r) for p, n in product(problems, names) for w in SEARCHES[n][1] for r in range(arguments.repeats)
    ]
    print(
        "| Problem | Search | In flight | Runs | Winner on fresh seeds | Worst search | Diverged |\n" + "|---" * 7 + "|"
    )
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for key, found in groupby(zip(cases, pool.map(search, cases), strict=True), lambda each: each[0][:3]):
            print(f"| {' | '.join([*map(str, key), *row([each for _, each in found])])} |", flush=True)


if __name__ == "__main__":
    main()
