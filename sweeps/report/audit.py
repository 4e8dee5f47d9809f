"""What a reviewer would ask: the budgets, the optimism of selection, and how often test data was consulted."""

from collections.abc import Iterator

from sweeps.report.comparison import name_of
from sweeps.report.report_table import Cell, ReportTable
from sweeps.results import Results
from sweeps.search.progress import LearnerProgress
from sweeps.spec import LearnerSpec, Range
from sweeps.store import Config, Sweep
from tacl.core import counted, duration

_EDGE = 0.03  # of a range's width


def budget_table(sweep: Sweep) -> ReportTable:
    rows: list[list[Cell]] = []
    for label, learner in sweep.spec.learners.items():
        configs = configs_proposed(sweep, learner)
        runs = [run for job, run in sweep.records.runs.items() if job.learner == label and job.stage == "search"]
        rows.append(
            [
                name_of(learner),
                len(configs),
                sum(config.origin == "model" for config in configs),
                sum(group.dropped for group in Results.of(sweep).searched(learner)),
                len(runs),
                *(sum(run.status == status for run in runs) for status in ("diverged", "failed")),
                round(_seconds_searched(sweep, learner) / 60, 2),
            ]
        )
    header = ["learner", "configs", "model-based", "dropped", "seed runs", "diverged", "failed", "minutes"]
    return ReportTable("budget", "Search budget", "All that was ever run, on validation data.", header, rows)


def selection_table(sweep: Sweep) -> ReportTable:
    standings, rows = Results.of(sweep), list[list[Cell]]()
    for learner in sweep.spec.learners.values():
        if (final := standings.final(learner)) and final.results:
            searched = standings.group(final.config, "search").mean
            optimism = standings.metric.as_error(final.mean) - standings.metric.as_error(searched)
            rows.append(
                [
                    name_of(learner),
                    final.config.number,
                    searched,
                    final.mean,
                    optimism,
                    configs_tested(sweep, learner, "final"),
                ]
            )
    note = (
        "Optimism is how much worse the winner did on fresh seeds and test data than in the search. It holds the luck "
        "of selection, and also the change of seeds and data."
    )
    header = ["learner", "config", "in the search", "on fresh seeds", "optimism", "winners tested"]
    return ReportTable(
        "selection", f"The winners' {standings.metric.name}, before and after selection", note, header, rows
    )


def test_data_use(sweep: Sweep) -> str:
    finals, references = (
        sum(configs_tested(sweep, each, stage) for each in sweep.spec.learners.values())
        for stage in ("final", "reference")
    )
    runs = sum(job.stage != "search" for job in sweep.records.runs)
    return (
        f"Test data has been consulted for {counted(finals + references, 'config')} in this sweep "
        f"({counted(finals, 'winner')} and {references} fixed by hand), in {counted(runs, 'run')}. "
        "The search never sees it."
    )


def warnings(sweep: Sweep) -> Iterator[str]:
    for learner in sweep.spec.learners.values():
        if reasons := sweep.outdated_because(learner):
            because = " and ".join(reasons)
            yield f"{learner.title}: its results are stale because {because}. Run the sweep again to recompute them."
        if kept := Results.of(sweep).kept_runs(learner):
            yield f"{learner.title}: it keeps {kept}."
        for problem in (*_of_the_search(sweep, learner), *_of_the_fresh_seeds(sweep, learner)):
            yield f"{learner.title}: {problem}"


def _of_the_search(sweep: Sweep, learner: LearnerSpec) -> Iterator[str]:
    standings = Results.of(sweep)
    searched, progress = standings.searched(learner), LearnerProgress.of(standings, learner)
    is_complete, best, final = standings.is_complete(learner), progress.best, standings.final(learner)
    if progress.failed:
        meaning = "Their configs count as worse than any other" if is_complete else "The same command tries again"
        yield f"{counted(progress.failed, 'run')} failed, with no score. {meaning}. runs.parquet has their values."
    if searched and not best and all(group.is_finished for group in searched):
        fate = " or ".join(sorted({"failed" if group.failed else "diverged" for group in searched}))
        mend = "Lower the ranges of its step sizes." if "diverged" in fate else "records.jsonl has the tracebacks."
        yield f"every config {fate}, so there is no winner. {mend}"
    elif not is_complete:
        yield f"unfinished, with {counted(progress.remaining, 'run')} to go. The same command goes on."
    if best and final and best.config != final.config:
        yield f"config {best.config.number} now ranks first, and the results are those of {final.config.number}."
    if best and best.diverged and all(group.is_finished for group in searched):
        yield (
            f"every config diverged or failed on some seed of the search, the winner on {best.diverged} of "
            f"{len(best.seeds)}. Lower the ranges of its step sizes."
        )
    budget, full = standings.budget(learner), standings.full_budget(learner)
    if learner.space and budget != full:
        yield (
            f"the time limit cut its search to {budget.configs} of {counted(full.configs, 'config')} and "
            f"{budget.seeds} of {counted(full.seeds, 'validation seed')}, with "
            f"{duration(_seconds_searched(sweep, learner))} of runs. A longer `time_limit` resumes the search."
        )
    if not progress.best or progress.configs < progress.budget:
        return
    if not standings.is_tuned(learner):
        yield "it tried only one config, so it is not tuned."
        return
    for key, dimension in learner.space.items():
        value = progress.best.config.values[key]
        if isinstance(dimension, Range) and dimension.size > 3 and not _EDGE < dimension.position(value) < 1 - _EDGE:
            yield (
                f"the best {key}, {value:.3g}, is at the edge of its range ({dimension}). Widen it and raise `configs`."
            )


def _of_the_fresh_seeds(sweep: Sweep, learner: LearnerSpec) -> Iterator[str]:
    final = Results.of(sweep).final(learner)
    if final and final.diverged:
        yield (
            f"the winner diverged on {final.diverged} of {counted(len(final.results), 'fresh seed')}. "
            "Raise `seeds`, so that the search can tell which configs are stable."
        )
    for looks in repeated_looks(sweep, learner):
        yield f"{looks} have been run on test data. The methods paragraph says so."


def repeated_looks(sweep: Sweep, learner: LearnerSpec) -> Iterator[str]:
    for stage, kind in {"final": "winners", "reference": "versions"}.items():
        if (looks := configs_tested(sweep, learner, stage)) > 1:
            yield f"{looks} successive {kind}"


def _seconds_searched(sweep: Sweep, learner: LearnerSpec) -> float:
    return sum(run.seconds for job, run in sweep.records.runs.items() if job[:2] == (learner.label, "search"))


def configs_proposed(sweep: Sweep, learner: LearnerSpec) -> list[Config]:
    """Also those of earlier ranges, which no longer compete but were tried."""
    return [config for config in sweep.records.configs[learner.label] if config.origin != "reference"]


def configs_tested(sweep: Sweep, learner: LearnerSpec, stage: str) -> int:
    return len({job.config for job in sweep.records.runs if job.learner == learner.label and job.stage == stage})
