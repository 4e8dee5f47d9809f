"""The report's tables of results, from the fresh seeds."""

from statistics import fmean

from sweeps.report import statistics
from sweeps.report.comparison import Comparison, Difference, name_of
from sweeps.report.latex import symbol
from sweeps.report.paper_table import decimals, paper_table
from sweeps.report.report_table import Cell, Numbers, ReportTable
from sweeps.report.statistics import ALPHA, FEWEST_SEEDS
from sweeps.results import Results
from sweeps.spec import Dimension, Range
from tacl.catalog import paper
from tacl.core import MSE
from tacl.experiment.evaluation import finite_or_none

_SUMMARIES = {
    "learned_score": "just learned",
    "adapted_score": "end, context",
    "unadapted_score": "end, no context",
    "anytime_score": "anytime",
    "forgetting": "forgetting",
    "online_score": "online",
    "recovery_steps": "steps to recover",
    "replay_recovery_steps": "steps on replay",
}
_NOT_DIVERGED = "Over the n fresh seeds that did not diverge."


def results(comparison: Comparison) -> ReportTable:
    entries, rows, in_ratios = comparison.entries, list[list[Cell]](), comparison.metric.compares_by_ratio
    for entry in entries:
        values = entry.values if entry.group.complete else f"{entry.values} (unfinished)"
        rows.append([name_of(entry.learner), values, *statistics.estimate(entry.group.scores), entry.group.diverged])
        rows[-1] += [*[comparison.metric.score_from_cost(entry.group.cost)] * in_ratios, comparison.rank(entry)]
    note = (
        f"Scored {comparison.score_in_words}, on fresh seeds, with a 95% t interval. "
        "There a diverged seed counts at the trivial score, "
        f"{comparison.sweep.provenance.trivial_score:.4g}. {how_runs_are_ranked(comparison)} "
    )
    if comparison.has_enough_seeds:
        note += "Bold marks the best and all that can't be told from it (paired t-tests, Holm, 5%)."
    else:
        note += f"There are too few seeds to tell which is best: that takes at least {FEWEST_SEEDS}."
    note += bounds_in_words(comparison)
    header = [
        "learner",
        "values",
        "mean",
        "SD",
        "n",
        "95% low",
        "95% high",
        "diverged",
        *["geo. mean"] * in_ratios,
        "rank",
    ]
    bold = {(entries.index(entry), 2) for entry in comparison.leaders()}
    title = f"Test {comparison.metric.name}"
    return ReportTable(
        "results", title, note, header, rows, bold, f".{max(3, decimals(comparison))}f", "", paper_table(comparison)
    )


def recall(comparison: Comparison) -> ReportTable:
    rows: list[list[Cell]] = []
    is_sequential = any(result.task_scores("learned") for entry in comparison.entries for result in entry.survivors)
    for entry in comparison.entries if is_sequential else []:
        by_seed = [(result.task_scores("end"), result.task_scores("end", adapted=False)) for result in entry.survivors]
        if by_seed and len(by_seed[0][0]) > 1:
            columns = zip(*((cued[:-1], uncued[:-1], cued[-1:]) for cued, uncued in by_seed), strict=True)
            rows.append([entry.title, len(by_seed), *(cell for column in columns for cell in _mean_and_sd(column))])
    note = f"The tasks before the last, with a context batch and with none, and the last task. {_NOT_DIVERGED}"
    if steps := {e.learner.proper_title: n for e in comparison.entries if (n := e.learner.traits.context_steps)}:
        note += (
            f" A learner with no task inference ({', '.join(steps)}) takes {max(steps.values())} steps of its own rule "
            "on the context, which can relearn what it forgot."
        )
    header = ["learner", "n", "earlier", "SD earlier", "no context", "SD no context", "last", "SD last"]
    title = f"Test {comparison.metric.name} at the end, with and without the context"
    return ReportTable("recall", title, note, header, rows, number_format=".3g")


def summaries(comparison: Comparison) -> ReportTable:
    measured = {key for entry in comparison.entries for result in entry.survivors for key in result.summaries}
    measured.discard(f"{comparison.sweep.spec.options.score}_score")
    keys, rows = [key for key in _SUMMARIES if key in measured], list[list[Cell]]()
    for entry in comparison.entries:
        runs = entry.survivors
        columns = [[r.score for r in runs], *([r.summaries[key] for r in runs if key in r.summaries] for key in keys)]
        rows.append([entry.title, len(runs), *(fmean(column) if column else None for column in columns)])
    header = ["learner", "n", "score", *(_SUMMARIES[key] for key in keys)]
    title = f"Mean forgetting and recovery, in {comparison.metric.name}"
    note = f"{_NOT_DIVERGED} Divergence is judged at the end, so a seed that blew up and came back is among them."
    return ReportTable("summaries", title, note, header, rows, number_format=".3g")


def transfer(comparison: Comparison) -> ReportTable:
    rows: list[list[Cell]] = []
    for entry in comparison.entries:
        runs = [result.summaries for result in entry.survivors if "backward_transfer" in result.summaries]
        if runs := [run for run in runs if "forward_transfer" in run]:
            estimates = (
                statistics.estimate([run[f"{way}_transfer"] for run in runs]) for way in ("backward", "forward")
            )
            rows.append([entry.title, len(runs), *(cell for estimate in estimates for cell in estimate[:2])])
    note = (
        f"As Lopez-Paz and Ranzato (2017) define them, {_cue(comparison)}. Backward is the gain on a task from when it "
        f"was learned to the end, and forward that from the start to just before it. {_NOT_DIVERGED}"
    )
    header = ["learner", "n", "backward", "SD backward", "forward", "SD forward"]
    title = f"Backward and forward transfer, in {comparison.metric.name}"
    return ReportTable("transfer", title, note, header, rows, number_format=".3g")


def matrix(comparison: Comparison) -> ReportTable:
    means = {entry: seeds.mean(0) for entry in comparison.entries if len(seeds := entry.curves(lambda r: r.matrix))}
    rows: list[list[Cell]] = [
        [entry.title, after, *map(finite_or_none, row)]
        for entry, mean in means.items()
        for after, row in enumerate(mean.tolist())
    ]
    header = ["learner", "after task", *(str(task) for task in range(1, len(rows[0]) - 1 if rows else 0))]
    note = f"{_cue(comparison).capitalize()}; after task 0 is before the stream. Mean over the finished seeds."
    title = f"Test {comparison.metric.name} on each task, after each task"
    return ReportTable("matrix", title, note, header, rows, number_format=".3g")


def differences(comparison: Comparison) -> ReportTable:
    in_ratios = comparison.metric.compares_by_ratio

    def verdict(d: Difference) -> str:
        if d.p_value is None:
            return "too few seeds to tell"
        if d.p_value >= ALPHA:
            return "can't tell"
        return "A is better" if d.estimate.mean < 0 else "B is better"

    rows: list[list[Cell]] = [
        [d.first.title, d.second.title, *comparison.in_scores(d), d.p_value, verdict(d)] for d in comparison.differences
    ]
    note = (
        f"On the same seeds. {how_runs_are_ranked(comparison)} "
        "The p values are of paired t-tests, Holm-corrected over all rows; "
        "the intervals are not corrected."
    )
    header = ["A", "B", "A / B" if in_ratios else "A − B", "95% low", "95% high", "p", "verdict"]
    title = f"Paired {'ratios of' if in_ratios else 'differences in'} test {comparison.metric.name}"
    return ReportTable("differences", title, note, header, rows, number_format=".3g")


def hyperparameters(comparison: Comparison) -> ReportTable:
    spec, standings, rows = comparison.sweep.spec, Results.of(comparison.sweep), list[list[Cell]]()
    for learner in spec.learners.values():
        if best := standings.final(learner) or standings.best(standings.searched(learner)):
            published = paper.published_values(spec.benchmark, learner.method)
            reference = spec.reference_values(learner) or {}
            origins = {key: _searched(dimension) for key, dimension in learner.space.items()}
            for key in spec.fixed_unlike_reference(learner):
                origins[key] = f"fixed; the reference has {reference[key]}"
            for key, origin in origins.items():
                value = best.config.values[key]
                found = value if type(value) in (int, float) else str(value)
                rows.append([name_of(learner), symbol(key), found, published.get(key), origin])
    note = "The published values are those of Table 2 in He et al. (2019), for the paper's own scale."
    header = ["learner", "hyperparameter", "found", "published", "searched"]
    return ReportTable("hyperparameters", "Hyperparameters", note, header, rows, number_format=".6g")


def how_runs_are_ranked(comparison: Comparison) -> str:
    if comparison.metric.compares_by_ratio:
        return f"Ranks and tests are of log MSE, with a diverged seed at {MSE.DIVERGED_SCORE} times the trivial MSE."
    return "In ranks and tests a diverged seed counts as just below an accuracy of 0."


def bounds_in_words(comparison: Comparison) -> str:
    traits = [entry.learner.traits for entry in comparison.entries]
    told = " The oracle is told the task, and does not compete." * any(each.uses_task_id for each in traits)
    return told + " The bound gets the stream shuffled, and does not compete." * any(each.shuffled for each in traits)


def _searched(dimension: Dimension) -> str:
    return Numbers(dimension) if isinstance(dimension, Range) else str(dimension)


def _cue(comparison: Comparison) -> str:
    return "with a context batch" if comparison.adapted else "with no context"


def _mean_and_sd(tasks_by_seed: tuple[list[float | None], ...]) -> tuple[float | None, float | None]:
    """Over the seeds, of each one's mean over tasks. Empty if any prediction was not finite."""
    finite = [[score for score in tasks if score is not None] for tasks in tasks_by_seed]
    return statistics.estimate(list(map(fmean, finite)))[:2] if finite == list(tasks_by_seed) else (None, None)
