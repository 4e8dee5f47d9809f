"""Pretraining streams other tasks first, and scores none of them."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from tacl import InputError
from tacl.benchmarks import MNIST, Omniglot, Sine
from tacl.catalog import BenchmarkChoice, Method
from tacl.contracts import check_benchmark
from tacl.experiment import Experiment, Run
from tests.helpers import TINY_SINE, finished, new_run

PRETRAINED = TINY_SINE | {"pretrain": {"tasks": 3, "iterations": 5, "episode": 2}}
IMAGES = np.random.default_rng(0).integers(256, size=(30, 784), dtype=np.uint8)
DATA = {"x": IMAGES, "y": np.arange(30) % 10, "held_x": IMAGES, "held_y": np.arange(30) % 10}


def contents(task):
    return task.train.x.numpy().tobytes(), task.train.y.numpy().tobytes()


def batches(run, start):
    return [batch for _, batch in run.batches_from(start)]


def test_each_spare_task_gets_its_steps_in_episodes_and_the_stream_stays_as_it_was():
    run = new_run("sgd", PRETRAINED)
    spare = Sine(tasks=2).spare_tasks(0, "test", {}, 3)
    before, stream = batches(run, -15)[:15], batches(run, -15)[15:]
    owners = [next(i for i, task in enumerate(spare) if torch.isin(y, task.train.y).all()) for _, y in before]
    assert Counter(owners) == {0: 5, 1: 5, 2: 5}
    assert 3 < len(list(itertools.groupby(owners))) <= 9
    for ours, theirs in zip(stream, batches(new_run("sgd"), 0), strict=True):
        assert torch.equal(ours.x, theirs.x)


def test_the_weights_are_those_of_torchs_sgd_on_all_batches_and_only_the_stream_is_scored():
    run = new_run("sgd", PRETRAINED, lr=0.01)
    network = Sine(tasks=2, hidden=(8,)).build(0, "test", {}).network
    optimizer = torch.optim.SGD(network.parameters(), lr=0.01)
    for x, y in batches(run, -15):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(network(x), y).backward()
        optimizer.step()
    result = finished(run)
    torch.testing.assert_close(run.learner.state["theta"], torch.nn.utils.parameters_to_vector(network.parameters()))
    assert result.online_steps == list(range(1, 13))
    assert len(result.task_scores("end")) == 2


def test_no_example_of_a_spare_task_stays_in_the_memory_or_the_context():
    run = new_run("metabgd+er", PRETRAINED)
    while run.step < 0:
        run.advance(0)
    assert (len(run.learner.reservoir), run.learner.context) == (0, None)


@pytest.mark.parametrize("learner", ["metabgd", "cmaml", "er"])
@pytest.mark.parametrize("step", [-7, 0])
def test_a_run_resumes_from_within_pretraining(learner, step):
    first, resumed = new_run(learner, PRETRAINED), new_run(learner, PRETRAINED)
    while first.step < step:
        first.advance(0)
    resumed.restore(first.checkpoint())
    assert finished(resumed) == finished(first)


@pytest.mark.parametrize("learner", ["bgd_multihead", "joint", "majority"])
def test_the_baselines_and_bounds_take_part(learner):
    assert finished(new_run(learner, PRETRAINED)).status == "ok"


@pytest.mark.parametrize("scenario", ["permute_labels", "permute_inputs", "rotate"])
def test_the_spare_tasks_of_a_scenario_are_none_of_the_streams(scenario):
    benchmark = MNIST(scenario=scenario, tasks=20)
    streamed = {contents(task) for task in benchmark.build(3, "test", DATA).tasks}
    spare = {contents(task) for task in benchmark.spare_tasks(3, "test", DATA, 20)}
    assert len(spare) > 15
    assert not spare & streamed


def test_omniglots_spare_alphabets_share_no_drawing_with_the_stream(omniglot_dir):
    benchmark = Omniglot(tasks=10)
    data = benchmark.load(omniglot_dir).test

    def drawings(tasks):
        return {x.numpy().tobytes() for task in tasks for part in (task.train, task.held_out) for x in part.x}

    spare = benchmark.spare_tasks(1, "test", data, 36)
    assert not drawings(spare) & drawings(benchmark.build(1, "test", data).tasks)
    assert max(int(task.train.y.max()) for task in spare) == 199
    with pytest.raises(InputError, match="pretrain: asks for 37 tasks, but only 36 alphabets are left"):
        benchmark.spare_tasks(1, "test", data, 37)


def test_few_classes_have_few_permutations_to_spare(tmp_path):
    np.savez(tmp_path / "data.npz", x=np.arange(90.0)[:, None], y=np.arange(90) % 3)
    benchmark = {"name": "arrays", "path": str(tmp_path / "data.npz"), "scenario": "permute_labels", "tasks": 4}
    assert new_run("sgd", benchmark | {"pretrain": {"tasks": 2, "iterations": 1}}).step == -2
    with pytest.raises(InputError, match="pretrain: asks for 3 tasks, but permute_labels has only 2 to spare"):
        new_run("sgd", benchmark | {"pretrain": {"tasks": 3, "iterations": 1}})


class WithoutSpareTasks:
    def build(self, seed, split, data):
        return Sine(tasks=1).build(seed, split, data)


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("mnist", {"scenario": "split_classes"}, "split_classes streams every class"),
        ("table", {"path": "rows.csv", "target": "y"}, "all of the data is streamed"),
        (f"{__name__}:WithoutSpareTasks", {}, "give the benchmark a method spare_tasks"),
        ("sine", {"pretrain": 20}, "must be a mapping"),
        ("sine", {"pretrain": {"tasks": 20}}, "iterations: is missing"),
        ("sine", {"pretrain": {"task": 20, "iterations": 1}}, "Did you mean 'tasks'"),
    ],
)
def test_it_is_rejected_by_name_before_any_data_is_read(name, settings, cause):
    with pytest.raises(InputError, match=f"^pretrain: .*{cause}"):
        BenchmarkChoice.named(name, {"pretrain": {"tasks": 2, "iterations": 3}} | settings)


def test_the_contract_finds_a_spare_task_that_is_scored():
    class Leaky(WithoutSpareTasks):
        def spare_tasks(self, seed, split, data, count):
            return self.build(seed, split, data).tasks

    with pytest.raises(AssertionError, match="A spare task has the examples of task 0"):
        check_benchmark(Leaky())


def test_the_oracle_pretrains_on_the_outputs_of_each_spare_alphabet_in_a_search_on_the_first_tasks():
    settings = {"tasks": 4, "characters": 2, "epochs": 1, "channels": [2], "pretrain": {"tasks": 4, "iterations": 1}}
    benchmark = replace(BenchmarkChoice.named("omniglot", settings), first_tasks=2)
    drawings = np.zeros((16, 15, 28, 28), np.uint8)
    data = {"images": drawings[:, :12], "held_images": drawings[:, 12:], "alphabet": np.arange(16) // 2}
    method = Method.named("bgd_multihead")
    run = Run(Experiment(benchmark, method, method.values({}), 0, "validation"), data)
    for head, (x, y) in run.pretraining.batches(-4):
        unmasked = (run.learner.for_task(head).predict(x)[0] > -1e8).nonzero().flatten()
        assert unmasked.tolist() == y.unique().tolist()
