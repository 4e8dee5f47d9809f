"""Tests of the three benchmarks of He et al. (2019): sine curves, label-permuted MNIST and Omniglot."""

import gzip
import shutil
import zipfile
from pathlib import Path

import pytest
import torch

from tacl import Dataset, contracts
from tacl.benchmarks import LabelPermutedMNIST, Omniglot, Sine
from tacl.benchmarks.datasets import mnist_files, omniglot_files
from tacl.benchmarks.datasets.folders import default_data_dir
from tests.helpers import finished, new_run


def distinct_rows(tensors):
    """Return the set of all rows of the tensors, as bytes."""
    return {row.tobytes() for x in tensors for row in x.numpy()}


@pytest.fixture(params=["sine", "mnist", "omniglot"])
def benchmark(request):
    if request.param != "sine":
        request.getfixturevalue(f"{request.param}_dir")
    return {"sine": Sine(tasks=2), "mnist": LabelPermutedMNIST(tasks=1), "omniglot": Omniglot(tasks=46)}[request.param]


def test_no_test_example_is_reachable_from_any_search_seed(benchmark):
    data = benchmark.load(default_data_dir()) if hasattr(benchmark, "load") else Dataset()
    search = benchmark.build(0, "validation", data.validation)
    test = benchmark.build(1000, "test", data.test)
    seen = distinct_rows(batch.x for task in search.tasks for batch in (task.train, task.held_out))
    tested = distinct_rows(task.held_out.x for task in test.tasks)
    if data.validation:  # another seed could pick any image in the arrays that a search run receives
        images = [array for array in data.validation.values() if array.ndim > 1]
        reachable = distinct_rows(torch.from_numpy(array.astype("float32")).div(255).view(-1, 784) for array in images)
        assert seen <= reachable
        seen = reachable
    assert len(seen & tested) <= 1  # Omniglot itself holds one drawing twice, and two sine inputs can coincide
    contracts.check_benchmark(benchmark)


def test_sine_matches_the_papers_appendix():
    problem = Sine().build(0, "test", {})
    assert (len(problem.tasks), problem.iterations, problem.batch_size) == (10, 1000, 128)
    assert {(len(task.train.y), len(task.held_out.y)) for task in problem.tasks} == {(5000, 100)}
    assert all(1 <= task.train.y.max() <= 5 for task in problem.tasks)
    assert sum(p.numel() for p in problem.network.parameters()) == 2701


def test_omniglot_matches_the_papers_appendix(omniglot_dir):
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


def test_an_unpacked_mnist_file_is_read(tmp_path, mnist_dir):
    name = "t10k-labels-idx1-ubyte"
    content = mnist_files._find(name, mnist_dir).read_bytes()
    is_gzipped = content.startswith(b"\x1f\x8b")
    (tmp_path / name).write_bytes(gzip.decompress(content) if is_gzipped else content)
    assert mnist_files._read(name, mnist_files._find(name, tmp_path))[:3].tolist() == [7, 2, 1]


def test_an_unpacked_omniglot_folder_is_read(tmp_path, omniglot_dir, monkeypatch):
    monkeypatch.setattr(omniglot_files, "cache_dir", lambda: tmp_path / "cache")
    source = omniglot_files._find("images_evaluation", omniglot_dir)
    if source.is_file():
        with zipfile.ZipFile(source) as archive:
            archive.extractall(tmp_path / "images_evaluation")
        source = tmp_path / "images_evaluation"
    images, _ = omniglot_files._read("images_evaluation", source)
    assert images.shape == (659, 20, 28, 28)


def test_a_zip_file_holds_the_same_drawings_as_its_folder(tmp_path):
    drawing = tmp_path / "images_evaluation" / "Angelic" / "character01" / "0965_01.png"
    drawing.parent.mkdir(parents=True)
    drawing.write_bytes(b"the drawing")
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "images_evaluation")
    unpacked = list(omniglot_files._drawings(tmp_path / "images_evaluation"))
    assert [(alphabet, content) for (_, alphabet), content in unpacked] == [("Angelic", b"the drawing")]
    assert list(omniglot_files._drawings(Path(archive))) == unpacked
