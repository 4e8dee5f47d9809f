"""What a reviewer would ask: the budgets, the optimism of selection, and how often test data was consulted."""

from __future__ import annotations

from collections.abc import Iterator

from sweeps.folder import Sweep
from sweeps.progress import LearnerProgress
from sweeps.report.statistics import FEWEST_SEEDS
from sweeps.report.table import Cell, Table
from sweeps.spec.dimensions import Range
from sweeps.spec.model import LearnerSpec

_EDGE = 0.03  # of a range's width
_SAMPLERS = {
    "gp": "Gaussian-process Bayesian optimisation",
    "tpe": "a tree-structured Parzen estimator",
    "random": "random search",
}


def budget_table(sweep: Sweep) -> Table:
    rows: list[list[Cell]] = []
    for label, learner in sweep.spec.learners.items():
        configs = [config for config in sweep.records.configs[label] if config.origin != "reference"]
        runs = [run for job, run in sweep.records.runs.items() if job.learner == label and job.stage == "search"]
        rows.append(
            [
                learner.title,
                len(configs),
                sum(config.origin == "model" for config in configs),
                sum(group.dropped is not None for group in sweep.standings.searched(learner)),
                len(runs),
                *(sum(run.status == status for run in runs) for status in ("diverged", "failed")),
                round(sum(run.seconds for run in runs) / 60, 2),
            ]
        )
    header = ["learner", "configs", "model-based", "dropped", "seed runs", "diverged", "failed", "minutes"]
    return Table("budget", "Search budget", "All that was ever run in this folder, on validation data.", header, rows)


def selection_table(sweep: Sweep) -> Table:
    standings, rows = sweep.standings, list[list[Cell]]()
    for learner in sweep.spec.learners.values():
        if (final := standings.final(learner)) and final.results:
            searched = standings.group(final.config, "search").mean
            optimism = standings.metric.cost(final.mean) - standings.metric.cost(searched)
            rows.append(
                [learner.title, final.config.number, searched, final.mean, optimism, _tested(sweep, learner, "final")]
            )
    note = (
        "Optimism is how much worse the winner did on fresh seeds and test data than in the search. It holds the luck "
        "of selection, and also the change of seeds and data."
    )
    header = ["learner", "config", "in the search", "on fresh seeds", "optimism", "winners tested"]
    return Table("selection", f"The winners' {standings.metric.name}, before and after selection", note, header, rows)


def test_data_use(sweep: Sweep) -> str:
    finals, references = (
        sum(_tested(sweep, each, stage) for each in sweep.spec.learners.values()) for stage in ("final", "reference")
    )
    runs = sum(job.stage != "search" for job in sweep.records.runs)
    return (
        f"Test data has been consulted for {finals + references} configs in this sweep ({finals} winners and "
        f"{references} fixed in advance), in {runs} runs. The search never sees it."
    )


def warnings(sweep: Sweep) -> Iterator[str]:
    standings = sweep.standings
    for learner in sweep.spec.learners.values():
        searched, progress = standings.searched(learner), LearnerProgress.of(standings, learner)
        if progress.failed:
            yield (
                f"{learner.title}: {progress.failed} runs failed. They are not scored, "
                "and the same command retries them."
            )
        if searched and not progress.best and all(group.settled for group in searched):
            yield f"{learner.title}: every config diverged, so there is no winner. Lower the ranges of its step sizes."
        elif not standings.is_complete(learner):
            yield f"{learner.title} is unfinished, with {progress.remaining} runs to go. The same command goes on."
        for key, dimension in learner.space.items():
            if progress.best and isinstance(dimension, Range) and dimension.size > 3:
                value = progress.best.config.values[key]
                if not _EDGE < dimension.position(value) < 1 - _EDGE:
                    yield (
                        f"{learner.title}: the best {key}, {value:.3g}, is at the edge of its range ({dimension}). "
                        "Widen it and raise `configs`."
                    )
        if (winners := _tested(sweep, learner, "final")) > 1:
            yield (
                f"{learner.title}: {winners} successive winners have been run on test data. Say so where you report it."
            )


def methods_paragraph(sweep: Sweep) -> str:
    spec, options, provenance = sweep.spec, sweep.spec.options, sweep.provenance
    metric = sweep.standings.metric.name
    sentences = [f"We ran the benchmark {spec.benchmark_in_words()}, which takes {provenance.steps:,} steps."]
    held_out = not any(run.result and run.result.task_scores("online") for run in sweep.records.runs.values())
    if tuned := [each for each in spec.learners.values() if each.space]:
        spaces = "; ".join(
            f"{each.title}: {len(sweep.standings.searched(each))} configurations of {', '.join(each.space)}"
            for each in tuned
        )
        tuned_on = "validation data held out from the training data" if held_out else "the first part of the stream"
        sentences += [
            f"Hyperparameters were tuned with {_SAMPLERS[options.sampler]} in Optuna "
            f"{provenance.versions['optuna']} ({spaces}).",
            f"Each configuration was scored by its mean {metric} over {options.seeds} seeds, on {tuned_on}.",
        ]
        if options.racing:
            sentences.append(
                "A configuration lost its remaining seeds once one diverged or a paired t-test showed it to be worse "
                "than the best so far, and only one with all its seeds could be selected."
            )
    if fixed := [each.title for each in spec.learners.values() if not each.space]:
        sentences.append(f"Not tuned: {', '.join(fixed)}.")
    sentences.append(
        f"We report test {metric} over {options.final_seeds} seeds that no search used, the same for every learner. "
        f"A run that diverged counts at the trivial score of {provenance.trivial_score:.4g}."
    )
    if options.final_seeds >= FEWEST_SEEDS:
        sentences.append("Learners were compared by two-sided paired t-tests at the 5% level, with Holm's correction.")
    return " ".join(
        [
            *sentences,
            f"All runs used tacl-sweeps {provenance.versions['tacl-sweeps']} and PyTorch "
            f"{provenance.versions['torch']}.",
        ]
    )


def _tested(sweep: Sweep, learner: LearnerSpec, stage: str) -> int:
    return len({job.config for job in sweep.records.runs if job.learner == learner.label and job.stage == stage})
