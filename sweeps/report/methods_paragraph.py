"""What was done, in sentences for a paper. It goes by the records, which may show more than today's spec does."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from sweeps.report.audit import configs_proposed, repeated_looks
from sweeps.report.comparison import Comparison
from sweeps.report.latex import symbol
from sweeps.report.prose import and_listed, seeds_in_words, the_stream
from sweeps.report.result_tables import how_runs_are_ranked
from sweeps.results import Results
from sweeps.spec import LearnerSpec
from sweeps.store import Config, Sweep
from tacl.core import counted

_PROPOSED = {
    "gp": "proposed by Gaussian-process Bayesian optimisation",
    "tpe": "proposed by a tree-structured Parzen estimator",
    "model": "proposed by a model-based sampler",  # format 1 did not note which
    "random": "drawn at random",
    "grid": "taken from a grid",
    "start": "set to the reference values",
    "corner": "set to the ends of the ranges",
}


def methods_paragraph(comparison: Comparison) -> str:
    sweep, versions = comparison.sweep, comparison.sweep.provenance.versions
    precision = {"float32": "float32", "tf32": "float32 with TF32 products on GPUs"}[sweep.spec.options.precision]
    optuna = f", Optuna {versions['optuna']}" * any(configs_proposed(sweep, e) for e in sweep.spec.learners.values())
    software = (
        f"All runs used tacl-sweeps {versions['tacl-sweeps']}{optuna} and PyTorch {versions['torch']}, in {precision}."
    )
    return " ".join([the_stream(sweep), *_tuning(sweep), *_testing(comparison), software])


def _tuning(sweep: Sweep) -> Iterator[str]:
    standings, learners = Results.of(sweep), sweep.spec.learners.values()
    proposed = {each.label: _that_ran(sweep, each) if standings.is_tuned(each) else [] for each in learners}
    alike: dict[tuple[int, str], list[str]] = defaultdict(list)
    for each in (each for each in learners if proposed[each.label]):
        alike[len(proposed[each.label]), _searched_keys(each, proposed[each.label])].append(each.proper_title)
    if alike:
        budgets = [
            f"{counted(count, 'configuration')}{keys} for {'each of ' * (len(names) > 1)}{and_listed(names)}"
            for (count, keys), names in alike.items()
        ]
        online = any(run.result and run.result.task_scores("online") for run in sweep.records.runs.values())
        data = "the first part of the stream" if online else "validation data held out from the training data"
        yield f"On {data}, we tried {'; '.join(budgets)}."
        ways = Counter(config.sampler or config.origin for configs in proposed.values() for config in configs)
        shares = [f"{count} {'was' if count == 1 else 'were'} {_PROPOSED[way]}" for way, count in ways.most_common()]
        yield f"Of these, {and_listed(shares)}." if len(ways) > 1 else f"All were {_PROPOSED[next(iter(ways))]}."
        yield from _selection(standings)
    for each in (each for each in learners if proposed[each.label]):
        if settings := sweep.spec.fixed_unlike_reference(each):
            listed = and_listed([f"{symbol(key).proper} = {value}" for key, value in settings.items()])
            yield f"Unlike its reference, {each.proper_title} was tuned with {listed}."
    for each in (each for each in learners if proposed[each.label] and not each.space):
        yield f"The values of {each.proper_title} were then fixed by hand."
    if fixed := [each.proper_title for each in learners if not proposed[each.label]]:
        yield f"{and_listed(fixed)} {'was' if len(fixed) == 1 else 'were'} not tuned."


def _that_ran(sweep: Sweep, learner: LearnerSpec) -> list[Config]:
    numbers = {job.config for job in sweep.records.runs if job[:2] == (learner.label, "search")}
    return [config for config in configs_proposed(sweep, learner) if config.number in numbers]


def _searched_keys(learner: LearnerSpec, configs: list[Config]) -> str:
    varied = (key for key, value in configs[0].values.items() if any(c.values.get(key) != value for c in configs))
    keys = [
        symbol(key).proper if key != "lr" else "the learning rate" for key in dict.fromkeys([*learner.space, *varied])
    ]
    return f" of {and_listed(keys)}" * bool(keys)


def _selection(standings: Results) -> Iterator[str]:
    searches = [
        standings.searched(learner) for learner in standings.spec.learners.values() if standings.is_tuned(learner)
    ]
    counts = sorted({len(group.costs) for groups in searches for group in groups if group.costs and group.is_healthy})
    if any(group.dropped for groups in searches for group in groups) and len(counts) > 1:
        later = and_listed(list(map(str, counts[1:])))
        first = counted(counts[0], "seed").removeprefix("1 ")
        yield f"All got the same {first}, and the more promising went on to {later}."
    if winners := [best for groups in searches if (best := standings.best(groups))]:
        mean = f"{'geometric mean' if standings.metric.compares_by_ratio else 'mean'} {standings.metric.name}"
        yield f"The winner had the best {mean} over {seeds_in_words([len(winner.results) for winner in winners])}."
    if any(group.diverged for groups in searches for group in groups):
        yield "A configuration that diverged on any of them could win only if all did."


def _testing(comparison: Comparison) -> Iterator[str]:
    sweep, counts = comparison.sweep, sorted({len(entry.group.results) for entry in comparison.entries})
    if not counts:
        return
    seeds = seeds_in_words(counts)
    yield f"We measured test {comparison.metric.name} {comparison.score_in_words}."
    yield f"We report its mean over {seeds} that no search used, the same for every method."
    if any(entry.group.diverged for entry in comparison.entries):
        yield f"In the means, a run that diverged counts at the trivial score of {sweep.provenance.trivial_score:.4g}."
        yield how_runs_are_ranked(comparison)
    for learner in sweep.spec.learners.values():
        for looks in repeated_looks(sweep, learner):
            yield f"In all, {looks} of {learner.proper_title} were run on test data."
    if comparison.has_enough_seeds and comparison.differences:
        of = " of log MSE" * comparison.metric.compares_by_ratio
        yield f"Methods were compared by two-sided paired t-tests{of} at the 5% level, with Holm's correction."
