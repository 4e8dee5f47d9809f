"""python -m tacl BENCHMARK LEARNER: one run, without Ray."""

import contextlib
import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from tqdm import tqdm

from tacl.benchmarks import BENCHMARKS
from tacl.benchmarks.base import Split
from tacl.catalog import LEARNERS, BenchmarkChoice, Method
from tacl.core import InputError, Values, canonical_key, reuse_large_allocations, set_precision, torch
from tacl.experiment import Experiment, Result, Run, ScoreName

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command(context_settings={"help_option_names": ["-h", "--help"]})
def run_once(
    benchmark: Annotated[str, typer.Argument(help=f"{', '.join(BENCHMARKS)} or file.py:Name")],
    learner: Annotated[str, typer.Argument(help=f"{', '.join(LEARNERS)}, cavia+bgd, or file.py:Name")],
    seed: int = 0,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="benchmark.KEY or learner.KEY.")
    ] = None,
    split: Annotated[Split, typer.Option(help="Use validation while tuning.")] = "test",
    score: Annotated[ScoreName, typer.Option(help="What the score measures.")] = "adapted",
    device: Annotated[Literal["cpu", "cuda"] | None, typer.Option(help="Default: cuda where there is one.")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="Default: TACL_DATA_DIR, then your cache.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Run one learner on one benchmark, with the values of the paper's Table 2."""
    try:
        experiment = _experiment(benchmark, learner, assignments or [], seed, split, score)
        dataset = experiment.benchmark.load(data_dir)
        for note in dataset.notes:
            print(note, file=sys.stderr)
        reuse_large_allocations()
        set_precision("float32")
        run = Run(experiment, dataset.arrays(split), _device(device))
        result = _finish(run)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(2) from None
    (_print_json if as_json else _print_table)(run, result)
    raise typer.Exit(0 if result.status == "ok" else 1)


def _experiment(
    benchmark: str, learner: str, assignments: list[str], seed: int, split: Split, score: ScoreName
) -> Experiment:
    given: dict[str, Values] = {"benchmark": {}, "learner": {}}
    for assignment in assignments:
        path, equals, value = assignment.partition("=")
        section, dot, key = path.strip().partition(".")
        if not (equals and dot and section in given):
            raise InputError(f"--set {assignment}: write benchmark.KEY=VALUE or learner.KEY=VALUE.")
        given[section][canonical_key(key)] = _parse_value(value.strip())
    method = Method.named(learner)
    if network := given["learner"].pop("network", given["benchmark"].pop("network", None)):
        method = method.with_network(str(network), Path())
    choice = BenchmarkChoice.named(benchmark, given["benchmark"])
    return Experiment(choice, method, method.values(given["learner"], choice.name), seed, split, score)


def _parse_value(text: str) -> Any:
    """JSON, in which text needs no quotes."""
    with contextlib.suppress(ValueError):
        return json.loads(text.lower() if text.lower() in ("true", "false", "null") else text)
    if mapping := re.fullmatch(r"{(\w+) *:(.*)}", text):
        return {mapping[1]: _parse_value(mapping[2].strip())}
    return [_parse_value(item.strip()) for item in text[1:-1].split(",")] if text[:1] + text[-1:] == "[]" else text


def _device(chosen: str | None) -> str:
    if chosen == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: torch finds no GPU on this machine. Leave the flag out to use the CPU.")
    return chosen or ("cuda" if torch.cuda.is_available() else "cpu")


def _finish(run: Run) -> Result:
    with tqdm(total=run.total_steps, unit="step", leave=False, disable=None) as progress:
        while not run.finished:
            run.advance(0.5)
            progress.update(run.step - progress.n)
    return run.result()


def _print_table(run: Run, result: Result) -> None:
    experiment = run.experiment
    title = experiment.method.traits.title(experiment.method.name)
    print(f"{title} on {experiment.benchmark.name}, seed {experiment.seed}")
    print(", ".join(f"{key}={value}" for key, value in experiment.values.items()))
    if result.status == "diverged":
        print(f"Diverged by step {result.steps}. It counts at the trivial {run.metric.name}, {result.score:.4g}.")
        return
    columns = {"just learned": result.task_scores("learned", run.log.adapted), "at the end": result.task_scores("end")}
    columns = {
        title: each for title, each in (columns | {"no context": result.task_scores("end", False)}).items() if each
    }
    if columns:
        print(f"\n{'task':>4}", *(f"{title:>13}" for title in columns))
    for task, row in enumerate(zip(*columns.values(), strict=True), start=1):
        print(f"{task:>4}", *(f"{'not finite':>13}" if value is None else f"{value:13.4f}" for value in row))
    print(f"\nmean {experiment.split} {run.metric.name}: {result.score:.4f}")
    for name, value in result.summaries.items():
        print(f"{name.replace('_', ' ')}: {value:.4g}")


def _print_json(run: Run, result: Result) -> None:
    tasks = result.task_scores("end", run.log.adapted) or result.task_scores("online")
    oracle = run.experiment.method.traits.is_bound
    fields = {"score": result.score, "tasks": tasks, "status": result.status, "oracle": oracle}
    print(json.dumps(fields | result.summaries))


def main(argv: list[str] | None = None) -> int:
    """Returns the exit status."""
    try:
        app(argv, prog_name="python -m tacl")
    except SystemExit as end:
        return int(end.code or 0)
    return 0


if __name__ == "__main__":
    sys.exit(main())
