"""Compare our search with Ray Tune's `Repeater(OptunaSearch())` and with SMAC3, by the winner's score on test seeds.

    python -m benchmarks.search [--repeats 40] [--only sine gp smac]

SMAC3 needs the extra `peers`. Finished searches are cached in results/, so running the command again resumes it.
"""

import argparse
import json
import math
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from multiprocessing import get_context
from statistics import fmean, geometric_mean, stdev
from typing import Any, NamedTuple

from benchmarks import searchers
from benchmarks.search_problems import FOLDER, MAX_REPEATS, PROBLEMS, Objective, write_digits
from sweeps.search.proposer import quiet_optuna
from tacl.core import Values, prepare_process


class Searcher(NamedTuple):
    """A function of `benchmarks.searchers`, and the numbers of runs in flight to measure it with."""

    search: Callable[[Objective, int], Values]
    in_flight: list[int]


class Case(NamedTuple):
    """One row of the table: a searcher on a problem, with a number of runs in flight."""

    problem: str
    searcher: str
    in_flight: int


# The other searchers get one run in flight, so that each of their proposals knows all earlier scores.
SEARCHERS = {
    "gp": Searcher(partial(searchers.ours, "gp"), in_flight=[1, 8]),
    "tpe": Searcher(partial(searchers.ours, "tpe"), in_flight=[1, 8]),
    "smac": Searcher(searchers.smac, in_flight=[1]),
    "stock": Searcher(searchers.stock, in_flight=[1]),
}
HEADER = ["Problem", "Search", "In flight", "Runs", "Winner on test seeds", "Geometric", "Worst search", "Diverged"]


def run_search(case: Case, repeat: int) -> dict[str, Any]:
    """Run one search, test its winner, and return the outcome. Its "scores" are the winner's capped scores."""
    prepare_process(threads=1, precision="float32")
    objective = Objective(case.problem, repeat)
    with quiet_optuna():
        winner = SEARCHERS[case.searcher].search(objective, case.in_flight)
    test_results = objective.run_test_seeds(winner)
    return {
        "winner": winner,
        "runs": objective.runs,
        "scores": [objective.capped_score(result) for result in test_results],
        "diverged": fmean(result.status == "diverged" for result in test_results),
        "is_mse": objective.metric.compares_by_ratio,
    }


def cached_search(case: Case, repeat: int) -> dict[str, Any]:
    """Return the outcome of a search from its file, and run the search first if there is no such file."""
    path = FOLDER / f"{case.problem}-{case.searcher}-{case.in_flight}-{repeat}.json"
    if not path.exists():
        path.write_text(json.dumps(run_search(case, repeat)))
    return dict(json.loads(path.read_text()))


def table_row(case: Case, outcomes: list[dict[str, Any]]) -> list[str]:
    """Return the cells that summarize all repeats of a case."""
    means = [fmean(outcome["scores"]) for outcome in outcomes]
    is_mse = outcomes[0]["is_mse"]
    return [
        case.problem,
        case.searcher,
        str(case.in_flight),
        f"{fmean(outcome['runs'] for outcome in outcomes):.0f}",
        mean_and_standard_error(means),
        mean_and_standard_error([geometric_mean(outcome["scores"]) for outcome in outcomes]) if is_mse else "",
        f"{max(means) if is_mse else min(means):.3f}",
        f"{fmean(outcome['diverged'] for outcome in outcomes):.1%}",
    ]


def mean_and_standard_error(values: list[float]) -> str:
    return f"{fmean(values):.3f} ± {stdev(values) / math.sqrt(len(values)):.3f}"


def selected_cases(only: list[str]) -> list[Case]:
    """Return the cases of the problems and searchers in `only`. If it names none of one kind, all of those are used."""
    problems = [name for name in PROBLEMS if name in only] or list(PROBLEMS)
    names = [name for name in SEARCHERS if name in only] or list(SEARCHERS)
    return [
        Case(problem, name, in_flight)
        for problem in problems
        for name in names
        for in_flight in SEARCHERS[name].in_flight
    ]


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=40, choices=range(1, MAX_REPEATS + 1), metavar="N")
    parser.add_argument("--only", nargs="+", default=[], choices=[*PROBLEMS, *SEARCHERS])
    arguments = parser.parse_args()
    write_digits()
    print_row(HEADER)
    print("|---" * len(HEADER) + "|")
    cases = selected_cases(arguments.only)
    all_cases = [case for case in cases for _ in range(arguments.repeats)]
    all_repeats = [repeat for _ in cases for repeat in range(arguments.repeats)]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        outcomes = pool.map(cached_search, all_cases, all_repeats)
        for case in cases:
            print_row(table_row(case, list(islice(outcomes, arguments.repeats))))


if __name__ == "__main__":
    main()
