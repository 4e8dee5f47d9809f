"""What was done, in sentences for a paper."""

from collections.abc import Iterator

from sweeps.report.audit import configs_proposed, configs_tested
from sweeps.report.comparison import Comparison
from sweeps.report.result_tables import how_runs_are_ranked
from sweeps.search import racing
from sweeps.search.standings import Standings
from sweeps.state import Sweep
from tacl.core import counted

_SAMPLERS = {
    "gp": "Gaussian-process Bayesian optimisation",
    "tpe": "a tree-structured Parzen estimator",
    "random": "random search",
}


def methods_paragraph(comparison: Comparison) -> str:
    sweep, versions = comparison.sweep, comparison.sweep.provenance.versions
    precision = {"float32": "float32", "tf32": "float32 with TF32 products on GPUs"}[sweep.spec.options.precision]
    return " ".join(
        [
            f"We ran the benchmark {sweep.spec.benchmark_in_words()}, which takes {sweep.provenance.steps:,} steps.",
            *_tuning(sweep),
            *_testing(comparison),
            f"All runs used tacl-sweeps {versions['tacl-sweeps']} and PyTorch {versions['torch']}, in {precision}.",
        ]
    )


def _tuning(sweep: Sweep) -> Iterator[str]:
    options, learners = sweep.spec.options, sweep.spec.learners.values()
    proposed = {each.label: len(configs_proposed(sweep, each)) for each in learners}
    if tuned := [each for each in learners if each.space or proposed[each.label]]:
        budgets = "; ".join(
            f"{each.title}: {counted(proposed[each.label], 'configuration')}"
            + (f" of {', '.join(each.space)}" if each.space else ", and then fixed by hand")
            for each in tuned
        )
        online = any(run.result and run.result.task_scores("online") for run in sweep.records.runs.values())
        data = "the first part of the stream" if online else "validation data held out from the training data"
        optuna, metric = sweep.provenance.versions["optuna"], sweep.metric.name
        yield f"Hyperparameters were tuned with {_SAMPLERS[options.sampler]} in Optuna {optuna} ({budgets})."
        mean = "geometric mean" if Standings.of(sweep).cost.in_ratios else "mean"
        yield f"The winner had the best {mean} {metric} over {counted(options.seeds, 'seed')}, on {data}."
        yield "A configuration that diverged on one of them could win only if all did."
        if options.racing and sweep.records.dropped:
            yield "Some configurations lost their remaining seeds once one diverged or a paired t-test put them behind."
        elif options.racing and options.seeds > 1:
            later = ", then ".join(str(each.seeds) for each in racing.rounds(options.configs, options.seeds)[1:])
            yield f"All configurations ran on one and the same seed, and the best of each round went on to {later}."
        if any(config.origin == "start" for each in tuned for config in configs_proposed(sweep, each)):
            yield "Where a learner's reference values lay within its ranges, they were among its configurations."
    if fixed := [each.title for each in learners if each not in tuned]:
        yield f"Not tuned: {', '.join(fixed)}."


def _testing(comparison: Comparison) -> Iterator[str]:
    sweep = comparison.sweep
    seeds = counted(sweep.spec.options.final_seeds, "seed")
    yield f"We report test {comparison.metric.name} {comparison.score_in_words}."
    yield f"It is the mean over {seeds} that no search used, the same for every learner."
    yield f"In the means, a run that diverged counts at the trivial score of {sweep.provenance.trivial_score:.4g}."
    yield how_runs_are_ranked(comparison)
    for learner in sweep.spec.learners.values():
        if (winners := configs_tested(sweep, learner, "final")) > 1:
            yield f"As its search was changed, {winners} successive winners of {learner.title} were run on test data."
    if comparison.has_enough_seeds and comparison.differences:
        yield "Results were compared by two-sided paired t-tests at the 5% level, with Holm's correction."
