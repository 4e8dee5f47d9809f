"""The command `python -m tacl BENCHMARK LEARNER`, which makes one run in this process, without Ray.

The exit status is 0 if the run finishes, 1 if it diverges, and 2 if the input is invalid.
"""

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
from tacl.catalog import LEARNERS, BenchmarkChoice, Method, MetricChoice
from tacl.core import InputError, Values, canonical_key, prepare_process, torch
from tacl.core.metrics import METRICS
from tacl.experiment import Experiment, Result, Run, ScoreName

_SECONDS_PER_PROGRESS_UPDATE = 0.5
_DIAGNOSTIC_COLUMNS = 5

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
    metric: Annotated[str | None, typer.Option(help=f"{', '.join(METRICS)} or file.py:Name.")] = None,
    device: Annotated[Literal["cpu", "cuda"] | None, typer.Option(help="Default: cuda if available.")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="Default: TACL_DATA_DIR, then your cache.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Run one learner on one benchmark, by default with the published values (He et al., Table 2)."""
    try:
        experiment = _build_experiment(benchmark, learner, assignments or [], seed, split, score, metric)
        dataset = experiment.benchmark.load(data_dir)
        for note in dataset.notes:
            print(note, file=sys.stderr)
        prepare_process(torch.get_num_threads(), "float32")
        run = Run(experiment, dataset.arrays(split), _choose_device(device))
        result = _run_with_progress_bar(run)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(2) from None
    for warning in dict.fromkeys(run.warnings):
        print(f"warning: {learner}: {warning}", file=sys.stderr)
    if as_json:
        _print_json(run, result)
    else:
        _print_report(run, result)
    raise typer.Exit(0 if result.status == "ok" else 1)


def _build_experiment(
    benchmark: str, learner: str, assignments: list[str], seed: int, split: Split, score: ScoreName, metric: str | None
) -> Experiment:
    """Return the experiment that the command line describes."""
    benchmark_settings, learner_settings = _parse_assignments(assignments)
    method = Method.named(learner)
    # `network` may be set for either, and the learner's wins.
    benchmark_network = benchmark_settings.pop("network", None)
    network = learner_settings.pop("network", benchmark_network)
    if network:
        method = method.with_network(str(network), Path())
    choice = BenchmarkChoice.named(benchmark, benchmark_settings)
    values = method.values(learner_settings, choice.name)
    return Experiment(choice, method, values, seed, split, score, MetricChoice.named(metric) if metric else None)


def _parse_assignments(assignments: list[str]) -> tuple[Values, Values]:
    """Return the benchmark's and the learner's settings from the `--set SECTION.KEY=VALUE` options."""
    sections: dict[str, Values] = {"benchmark": {}, "learner": {}}
    for assignment in assignments:
        path, equals, value = assignment.partition("=")
        section, dot, key = path.strip().partition(".")
        if not (equals and dot and section in sections):
            raise InputError(f"--set {assignment}: write benchmark.KEY=VALUE or learner.KEY=VALUE.")
        sections[section][canonical_key(key)] = _parse_value(value.strip())
    return sections["benchmark"], sections["learner"]


def _parse_value(text: str) -> Any:
    """Parse the value of a `--set` option as JSON, but allow unquoted strings, as in `[a, b]` or `{gradual: 0.25}`."""
    is_keyword = text.lower() in ("true", "false", "null")
    with contextlib.suppress(ValueError):
        return json.loads(text.lower() if is_keyword else text)
    if re.fullmatch(r"{\w+ *:.*}", text):
        entries = (entry.partition(":") for entry in text[1:-1].split(","))
        return {key.strip(): _parse_value(value.strip()) for key, _, value in entries}
    if text.startswith("[") and text.endswith("]"):
        return [_parse_value(item.strip()) for item in text[1:-1].split(",")]
    return text


def _choose_device(requested: str | None) -> str:
    """Return the requested device, or by default the GPU if there is one."""
    if requested is None:
        return "cuda" if torch.cuda.is_available() else "cpu"
    if requested == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: torch finds no GPU on this machine. Leave the flag out to use the CPU.")
    return requested


def _run_with_progress_bar(run: Run) -> Result:
    """Finish `run` and return its result. The progress bar shows only in a terminal."""
    with tqdm(total=run.all_steps, unit="step", leave=False, disable=None) as progress:
        while not run.finished:
            run.advance(_SECONDS_PER_PROGRESS_UPDATE)
            progress.update(run.steps_done - progress.n)
    return run.result()


def _print_report(run: Run, result: Result) -> None:
    """Print the hyperparameters, each task's scores, the run's score and its summaries."""
    experiment = run.experiment
    title = experiment.method.traits.title(experiment.method.name)
    print(f"{title} on {experiment.benchmark.name}, seed {experiment.seed}")
    print(", ".join(f"{key}={value}" for key, value in experiment.values.items()))
    if result.status == "diverged":
        _print_diagnostics(result)
        print(f"\n{result.divergence} It has no score.")
        return
    _print_task_table(run, result)
    print(f"\nmean {experiment.split} {run.metric.name}: {result.score:.4f}")
    for name, value in result.summaries.items():
        print(f"{name.replace('_', ' ')}: {value:.4g}")
    print(f"seconds per step: {result.seconds_per_step:.2g}")
    if result.step_path:
        print(f"step path: {result.step_path}")
    print(f"bytes of state: {result.state_bytes:,}")
    _print_diagnostics(result)


def _print_diagnostics(result: Result) -> None:
    """Print a row for each diagnostic, with its values at a few steps from the first sample to the last."""
    if not result.diagnostics:
        return
    last = len(result.diagnostic_steps) - 1
    samples = sorted({round(last * column / (_DIAGNOSTIC_COLUMNS - 1)) for column in range(_DIAGNOSTIC_COLUMNS)})
    width = max(map(len, ["after step", *result.diagnostics]))
    print(f"\n{'after step':<{width}}", *(f"{result.diagnostic_steps[sample]:>10}" for sample in samples))
    for name, curve in result.diagnostics.items():
        cells = ("-" if curve[sample] is None else f"{curve[sample]:.3g}" for sample in samples)
        print(f"{name:<{width}}", *(f"{cell:>10}" for cell in cells))


def _print_task_table(run: Run, result: Result) -> None:
    """Print a row for each task, with a column for each of its scores that was measured.

    The first two columns use a context batch only if the run's score does, and the third only if it does not.
    """
    adapted = run.log.adapted
    all_columns = {
        "just learned": result.task_scores("learned", adapted),
        "at the end": result.task_scores("end", adapted),
        "no context" if adapted else "with context": result.task_scores("end", not adapted),
    }
    columns = {heading: scores for heading, scores in all_columns.items() if scores}
    if not columns:
        return
    print(f"\n{'task':>4}", *(f"{heading:>13}" for heading in columns))
    for task, row in enumerate(zip(*columns.values(), strict=True), start=1):
        cells = ["not finite" if score is None else f"{score:.4f}" for score in row]
        print(f"{task:>4}", *(f"{cell:>13}" for cell in cells))


def _print_json(run: Run, result: Result) -> None:
    """Print the score, each task's final score and the summaries as one JSON object."""
    fields: Values = {
        "score": result.score if result.status == "ok" else None,
        "tasks": result.task_scores("end", run.log.adapted) or result.task_scores("online"),
        "status": result.status,
        "oracle": run.experiment.method.traits.is_bound,
    }
    if result.divergence:
        fields["divergence"] = result.divergence._asdict()
    print(json.dumps(fields | result.summaries))


def main(argv: list[str] | None = None) -> int:
    """Run the command with `argv`, or by default with the process's arguments, and return its exit status."""
    try:
        app(argv, prog_name="python -m tacl")
    except SystemExit as system_exit:
        return int(system_exit.code or 0)
    return 0


if __name__ == "__main__":
    sys.exit(main())
