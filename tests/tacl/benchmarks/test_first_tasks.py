"""A stream that ends after its first tasks, and which the later tasks must not reach."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from tacl.catalog import BenchmarkChoice


def search_problem(name, settings, first_tasks=2, seed=0, data_dir=None):
    benchmark = replace(BenchmarkChoice.named(name, settings), first_tasks=first_tasks)
    return benchmark.build(seed, "validation", benchmark.load(data_dir).validation)


def contents(problem):
    batches = [tuple(batch) for task in problem.tasks for batch in (task.train, task.held_out)]
    return batches, list(problem.network.parameters()), problem.trivial_score, problem.task_steps


def assert_same(first, second):
    torch.testing.assert_close(contents(first), contents(second), rtol=0, atol=0)


def test_sine_has_the_curves_of_a_stream_of_that_length():
    assert_same(search_problem("sine", {"tasks": 5}), search_problem("sine", {"tasks": 2}, first_tasks=None))


def test_split_mnist_has_only_the_first_classes_and_the_whole_network(mnist_dir):
    settings = {"scenario": "split_classes", "outputs": "separate", "order": "sorted", "hidden": [4]}
    problem = search_problem("mnist", settings, data_dir=mnist_dir)
    assert [task.train.y.unique().tolist() for task in problem.tasks] == [[0, 1], [2, 3]]
    assert problem.network(problem.tasks[0].train.x[:1]).shape == (1, 10)


@pytest.mark.parametrize("scaling", ["per_feature", "overall"])
@pytest.mark.parametrize("order", [None, [3, 1, 0, 2]])
def test_later_tasks_of_a_table_affect_neither_the_scaling_nor_the_filling_nor_the_baseline(tmp_path, scaling, order):
    rng = np.random.default_rng(0)
    task, values = np.repeat(range(4), 30), rng.normal(size=(120, 3))
    values[::7, 0] = np.nan
    is_later = np.isin(task, (order or range(4))[2:])

    def problem(name, values):
        rows = [",".join(map(str, [*row, number])).replace("nan", "") for row, number in zip(values, task, strict=True)]
        (tmp_path / name).write_text("\n".join(["a,b,y,task", *rows]))
        settings = {"target": "y", "task": "task", "missing": "mean", "scaling": scaling, "order": order}
        return search_problem("table", {"path": str(tmp_path / name), **settings})

    plain = problem("plain.csv", values)
    assert_same(plain, problem("changed.csv", np.where(is_later[:, None], 1000 * values + 50, values)))
    targets = torch.cat([task.train.y for task in plain.tasks])
    assert (len(plain.tasks), targets.mean(), targets.std(correction=0)) == pytest.approx((2, 0, 1), abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_classes_that_a_seed_puts_into_later_tasks_do_not_affect_the_scaling(tmp_path, seed):
    x, y = np.random.default_rng(0).normal(size=(120, 3)), np.arange(120) % 6

    def problem(name, x):
        np.savez(tmp_path / name, x=x, y=y)
        return search_problem("arrays", {"path": str(tmp_path / name), "scenario": "split_classes"}, seed=seed)

    plain = problem("plain.npz", x)
    seen = [index for task in plain.tasks for index in task.classes.values()]
    assert len(seen) == 4
    assert_same(plain, problem("changed.npz", np.where(np.isin(y, seen)[:, None], x, 1000 * x + 50)))
    inputs = torch.cat([task.train.x for task in plain.tasks])
    torch.testing.assert_close(inputs.std(0, correction=0), torch.ones(3))


@pytest.mark.parametrize("settings", [{"scenario": "split_classes"}, {"scenario": "permute_inputs"}, {}])
def test_the_test_runs_get_the_same_data_as_without_it(tmp_path, settings):
    arrays = {"x": np.random.default_rng(0).normal(size=(120, 3)), "y": np.arange(120) % 6}
    np.savez(tmp_path / "data.npz", **arrays, **({} if settings else {"task": np.arange(120) // 40}))
    whole = BenchmarkChoice.named("arrays", {"path": str(tmp_path / "data.npz"), **settings})
    assert replace(whole, first_tasks=1).load().digest("test") == whole.load().digest("test")
