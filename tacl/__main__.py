"""python -m tacl BENCHMARK LEARNER: one run, without Ray."""

import argparse
import contextlib
import json
import sys
from pathlib import Path
from typing import Any

from tacl.benchmarks import BENCHMARKS
from tacl.benchmarks.choice import BenchmarkChoice
from tacl.errors import InputError
from tacl.lazy import torch
from tacl.method import ORACLE, SHORT_NAMES, Method
from tacl.process import reuse_large_allocations
from tacl.result import Result
from tacl.run import Experiment, Run
from tacl.settings import Values, canonical_key


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m tacl", description="Run one learner on one benchmark, with the values of the paper's Table 2."
    )
    parser.add_argument("benchmark", help=f"{', '.join(BENCHMARKS)} or file.py:Name")
    parser.add_argument("learner", help=f"{', '.join([*SHORT_NAMES, ORACLE])}, a pair like cavia+bgd, or file.py:Name")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="benchmark.KEY or learner.KEY; may be repeated"
    )
    parser.add_argument("--split", choices=["test", "validation"], default="test", help="use validation while tuning")
    parser.add_argument("--device", choices=["cpu", "cuda"], help="default: cuda where there is one")
    parser.add_argument("--data-dir", type=Path, help="default: TACL_DATA_DIR, then the user's cache folder")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def _parse_value(text: str) -> Any:
    text = {"true": "true", "false": "false", "null": "null"}.get(text.strip().lower(), text.strip())
    for parse in (json.loads, float):
        with contextlib.suppress(ValueError):
            return parse(text)
    if text.startswith("[") and text.endswith("]"):
        return [_parse_value(item) for item in text[1:-1].split(",")]
    return text


def _experiment(arguments: argparse.Namespace) -> Experiment:
    given: dict[str, Values] = {"benchmark": {}, "learner": {}}
    for assignment in arguments.set:
        path, equals, value = assignment.partition("=")
        section, dot, key = path.strip().partition(".")
        if not (equals and dot and section in given):
            raise InputError(f"--set {assignment}: write benchmark.KEY=VALUE or learner.KEY=VALUE.")
        given[section][canonical_key(key)] = _parse_value(value)
    method = Method.named(arguments.learner)
    if network := given["learner"].pop("network", given["benchmark"].pop("network", None)):
        method = method.with_network(str(network), Path())
    benchmark = BenchmarkChoice.named(arguments.benchmark, given["benchmark"])
    return Experiment(
        benchmark, method, method.values(given["learner"], benchmark.name), arguments.seed, arguments.split
    )


def _device(chosen: str | None) -> str:
    if chosen == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: torch finds no GPU on this machine. Leave the flag out to use the CPU.")
    return chosen or ("cuda" if torch.cuda.is_available() else "cpu")


def _finish(run: Run) -> Result:
    from tqdm import tqdm

    with tqdm(total=run.total_steps, unit="step", leave=False, disable=None) as progress:
        while not run.finished:
            run.advance(0.5)
            progress.update(run.step - progress.n)
    return run.result()


def _print_table(run: Run, result: Result) -> None:
    experiment = run.experiment
    oracle = " (oracle: told the task)" if experiment.method.is_oracle else ""
    print(f"{experiment.method.name}{oracle} on {experiment.benchmark.name}, seed {experiment.seed}")
    print(", ".join(f"{key}={value}" for key, value in experiment.values.items()))
    if result.status == "diverged":
        print(f"Diverged by step {result.steps}. It counts at the trivial {run.metric.name}, {result.score:.4g}.")
        return
    columns = [result.task_scores("learned"), result.task_scores("end"), result.task_scores("end", adapted=False)]
    if columns[0]:
        print(f"\n{'task':>4} {'just learned':>13} {'at the end':>13} {'no context':>13}")
    for task, row in enumerate(zip(*columns, strict=True), start=1):
        print(f"{task:>4}", *(f"{'not finite':>13}" if value is None else f"{value:13.4f}" for value in row))
    print(f"\nmean {experiment.split} {run.metric.name}: {result.score:.4f}")
    for name, value in result.summaries.items():
        print(f"{name.replace('_', ' ')}: {value:.4g}")


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        experiment = _experiment(arguments)
        dataset = experiment.benchmark.load(arguments.data_dir)
        for note in dataset.notes:
            print(note, file=sys.stderr)
        reuse_large_allocations()
        run = Run(experiment, dataset.arrays(experiment.split), _device(arguments.device))
        result = _finish(run)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    if arguments.json:
        tasks = result.task_scores("end") or result.task_scores("online")
        oracle = experiment.method.is_oracle
        print(
            json.dumps(
                {"score": result.score, "tasks": tasks, "status": result.status, "oracle": oracle, **result.summaries}
            )
        )
    else:
        _print_table(run, result)
    return 0 if result.status == "ok" else 1


if __name__ == "__main__":
    sys.exit(main())
