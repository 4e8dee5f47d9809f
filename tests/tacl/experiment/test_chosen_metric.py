"""A run follows `metric`, and the built-in metrics agree with scikit-learn's."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn import metrics

from tacl import InputError
from tacl.catalog import MetricChoice
from tacl.core.metrics import METRICS
from tacl.experiment import Run
from tests.helpers import TINY_SINE, finished, new_run


def run_with(metric, learner, benchmark, **options):
    experiment = replace(new_run(learner, benchmark, **options).experiment, metric=MetricChoice.named(metric))
    return Run(experiment, experiment.benchmark.load().test)


@pytest.fixture
def rare_faults(tmp_path):
    """Returns a benchmark in which 1 row of 20 is a fault, with two tasks or with none."""

    def benchmark(tasks):
        arrays = {"x": np.random.default_rng(0).normal(size=(400, 2)), "y": (np.arange(400) % 20 == 0).astype(int)}
        np.savez(tmp_path / "faults.npz", **arrays, **({"task": np.arange(400) // 200} if tasks else {}))
        return {"name": "arrays", "path": str(tmp_path / "faults.npz"), "iterations": 20, "batch_size": 6}

    return benchmark


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("seed", range(10))
def test_the_built_in_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(5, 60), rng.integers(2, 8)
    outputs, values = rng.normal(size=(2, rows, columns))
    labels = np.append(rng.choice(columns, rows - 2, p=rng.dirichlet(np.full(columns, 0.3))), [0, 1])
    expected = {
        "accuracy": metrics.accuracy_score(labels, outputs.argmax(1)),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, outputs.argmax(1)),
        "mse": metrics.mean_squared_error(values, outputs),
        "mae": metrics.mean_absolute_error(values, outputs),
    }
    for name, metric in METRICS.items():
        y = torch.tensor(labels if "accuracy" in name else values)
        assert float(metric(1).score(torch.tensor(outputs), y)) == pytest.approx(expected[name])
        assert metric(1).score(torch.full(outputs.shape, torch.nan), y).isnan()


@pytest.mark.parametrize(("tasks", "score"), [(True, "adapted"), (True, "online"), (False, "adapted")])
def test_the_majority_class_has_a_balanced_accuracy_of_one_half_though_most_batches_have_no_fault(
    rare_faults, tasks, score
):
    assert finished(new_run("majority", rare_faults(tasks), score=score)).score > 0.9
    run = run_with("balanced_accuracy", "majority", rare_faults(tasks), score=score)
    assert finished(run).score == pytest.approx(0.5)
    assert run.metric.baseline == 0.5


def test_pooled_predictions_survive_a_checkpoint(rare_faults):
    first, resumed = (run_with("balanced_accuracy", "adam", rare_faults(True), score="online", lr=0.3) for _ in "ab")
    while first.step < 27:
        first.advance(0)
    resumed.restore(first.checkpoint())
    assert finished(resumed) == finished(first)


class R2:
    name = "R²"
    higher_is_better = True

    def score(self, outputs, y):
        return metrics.r2_score(y, outputs)


@pytest.mark.parametrize(
    ("name", "function"), [("mae", metrics.mean_absolute_error), (f"{__name__}:R2", metrics.r2_score)]
)
def test_the_metric_changes_the_score_and_not_the_training(name, function):
    run = run_with(name, "adam", TINY_SINE, score="unadapted")
    result, by_default = finished(run), new_run("adam", score="unadapted")
    by_default.advance()
    tasks = by_default.problem.tasks
    expected = [function(task.held_out.y, by_default.learner.predict(task.held_out.x)) for task in tasks]
    assert result.score == pytest.approx(np.mean(expected), rel=1e-5)
    mean = torch.cat([task.train.y for task in tasks]).mean()
    constant = [function(task.held_out.y, mean.expand(100, 1)) for task in tasks]
    assert run.metric.baseline == pytest.approx(np.mean(constant), rel=1e-4)


class NoDirection:
    def score(self, outputs, y):
        return 0


class PerRow(R2):
    def score(self, outputs, y):
        return outputs - y


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("accuracy", "can't score this problem, which is a regression. Use mse or mae"),
        ("balanced", "Did you mean 'balanced_accuracy'"),
        (f"{__name__}:NoDirection", "higher_is_better = True"),
        (f"{__name__}:PerRow", "PerRow.score returned Tensor. Return one number"),
    ],
)
def test_a_metric_that_does_not_fit_is_rejected(name, cause):
    with pytest.raises(InputError, match=cause):
        run_with(name, "adam", TINY_SINE)


class Fussy(R2):
    """Has no score for fewer rows than a task holds out."""

    def score(self, outputs, y):
        if len(y) < 100:
            raise ValueError("too few rows")
        return super().score(outputs, y)


class Undefined(R2):
    def score(self, outputs, y):
        return float("nan")


def test_a_metric_that_fails_is_blamed_and_costs_only_the_scores_that_need_it():
    run = run_with(f"{__name__}:Fussy", "adam", TINY_SINE)
    assert finished(run).score == finished(run_with(f"{__name__}:R2", "adam", TINY_SINE)).score
    assert "ValueError: too few rows" in run.warnings[0]
    with pytest.raises(InputError, match=r"gave no finite score.*too few rows"):
        finished(run_with(f"{__name__}:Fussy", "adam", TINY_SINE, score="online"))
    with pytest.raises(InputError, match="gave no finite score, although the predictions are finite"):
        finished(run_with(f"{__name__}:Undefined", "adam", TINY_SINE))


class Infinite:
    higher_is_better = False

    def score(self, outputs, y):
        return float("inf")


@pytest.mark.parametrize("score", ["adapted", "online"])
def test_a_metric_that_gives_infinity_fails_the_run(score):
    with pytest.raises(InputError, match="gave no finite score"):
        finished(run_with(f"{__name__}:Infinite", "sgd", TINY_SINE, score=score))
