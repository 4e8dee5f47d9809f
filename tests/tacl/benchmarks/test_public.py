import gzip
import zipfile

import pytest
import torch

from tacl import contracts
from tacl.benchmarks import LabelPermutedMNIST, Omniglot, Sine
from tacl.benchmarks.datasets import mnist_files, omniglot_files
from tacl.benchmarks.datasets.folders import default_data_dir
from tests.helpers import finished, new_run


def rows(tensors):
    return {row.tobytes() for x in tensors for row in x.numpy()}


@pytest.fixture(params=["sine", "mnist", "omniglot"])
def benchmark(request):
    if request.param != "sine":
        request.getfixturevalue(f"{request.param}_dir")
    return {"sine": Sine(tasks=2), "mnist": LabelPermutedMNIST(tasks=1), "omniglot": Omniglot(tasks=46)}[request.param]


def test_no_test_example_is_reachable_from_any_search_seed(benchmark):
    data = benchmark.load(default_data_dir()) if hasattr(benchmark, "load") else None
    search = benchmark.build(0, "validation", data and data.validation)
    test = benchmark.build(1000, "test", data and data.test)
    seen, tested = (
        rows(p.x for t in search.tasks for p in (t.train, t.held_out)),
        rows(t.held_out.x for t in test.tasks),
    )
    if data:  # even through the arrays that a search run is handed
        arrays = [
            torch.from_numpy(a.astype("float32")).div(255).view(-1, 784) for a in data.validation.values() if a.ndim > 1
        ]
        assert seen <= rows(arrays)
        seen = rows(arrays)
    assert len(seen & tested) <= 1  # Omniglot itself holds one drawing twice, and two sine inputs can meet by chance
    contracts.check_benchmark(benchmark)


def test_sine_is_as_in_the_appendix():
    problem = Sine().build(0, "test", {})
    assert (len(problem.tasks), problem.iterations, problem.batch_size) == (10, 1000, 128)
    assert {(len(task.train.y), len(task.held_out.y)) for task in problem.tasks} == {(5000, 100)}
    assert all(1 <= task.train.y.max() <= 5 for task in problem.tasks)
    assert sum(p.numel() for p in problem.network.parameters()) == 2701


def test_omniglot_is_as_in_the_appendix(omniglot_dir):
    problem = Omniglot().build(0, "test", Omniglot().load(omniglot_dir).test)
    assert {(task.train.x.shape, len(task.held_out.y)) for task in problem.tasks} == {((300, 1, 28, 28), 100)}
    assert torch.cat([task.held_out.y for task in problem.tasks]).unique().tolist() == list(range(200))
    assert 0.03 < problem.tasks[0].train.x.mean() < 0.15  # ink is 1


def test_mnist_tasks_conflict_and_are_learned(mnist_dir):
    run = new_run("adam", {"name": "mnist", "tasks": 2, "iterations": 150, "hidden": [32]}, data_dir=mnist_dir, lr=0.01)
    first, second = run.problem.tasks
    assert first.train.x is second.train.x
    assert (first.train.y != second.train.y).float().mean() > 0.5
    result = finished(run)
    assert min(result.task_scores("learned")) > 0.85
    assert result.task_scores("end", adapted=False)[0] < 0.5


def test_unpacked_copies_read_like_packed_ones(tmp_path, mnist_dir, omniglot_dir, monkeypatch):
    monkeypatch.setattr(omniglot_files, "cache_dir", lambda: tmp_path / "cache")
    name = "t10k-labels-idx1-ubyte"
    packed = mnist_files._find(name, mnist_dir).read_bytes()
    (tmp_path / name).write_bytes(gzip.decompress(packed) if packed[:2] == b"\x1f\x8b" else packed)
    assert mnist_files._read(name, mnist_files._find(name, tmp_path))[:3].tolist() == [7, 2, 1]
    source = omniglot_files._find("images_evaluation", omniglot_dir)
    if source.is_file():
        with zipfile.ZipFile(source) as archive:
            archive.extractall(source := tmp_path / "images_evaluation")
    assert omniglot_files._read("images_evaluation", source)[0].shape == (659, 20, 28, 28)
