"""Tests of the image datasets that torchvision reads, and of the scenarios that make tasks from a dataset."""

import hashlib
import pickle
import struct

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image

from tacl import InputError
from tacl.benchmarks import BENCHMARKS, MNIST, NpzArrays
from tacl.benchmarks.scenarios import _rotation
from tacl.contracts import check_benchmark
from tests.helpers import finished, new_run

TRAIN_EXAMPLES = 1000


def write_fashion_mnist(folder, x, y):
    """Write the examples as Fashion-MNIST's IDX files."""
    raw = folder / "FashionMNIST" / "raw"
    raw.mkdir(parents=True)
    for part, rows in {"train": slice(TRAIN_EXAMPLES), "t10k": slice(TRAIN_EXAMPLES, None)}.items():
        image_header = struct.pack(">4i", 2051, len(y[rows]), 28, 28)
        label_header = struct.pack(">2i", 2049, len(y[rows]))
        (raw / f"{part}-images-idx3-ubyte").write_bytes(image_header + x[rows].tobytes())
        (raw / f"{part}-labels-idx1-ubyte").write_bytes(label_header + bytes(y[rows].tolist()))


def write_cifar(folder, x, y, monkeypatch):
    """Write the examples as CIFAR's pickled batches, and make torchvision expect their checksums."""
    is_cifar100 = y.max() > 9
    source = torchvision.datasets.CIFAR100 if is_cifar100 else torchvision.datasets.CIFAR10
    label_key = "fine_labels" if is_cifar100 else "labels"
    folder = folder / source.base_folder
    folder.mkdir()

    def write_and_hash(name, content):
        pickled = pickle.dumps(content, protocol=2)
        (folder / name).write_bytes(pickled)
        return hashlib.md5(pickled).hexdigest()

    parts = {"train_list": np.arange(TRAIN_EXAMPLES), "test_list": np.arange(TRAIN_EXAMPLES, len(y))}
    for attribute, part_rows in parts.items():
        names = [name for name, _ in getattr(source, attribute)]
        checksums = []
        for name, rows in zip(names, np.array_split(part_rows, len(names)), strict=True):
            batch = {"data": x[rows].reshape(len(rows), -1), label_key: y[rows].tolist()}
            checksums.append([name, write_and_hash(name, batch)])
        monkeypatch.setattr(source, attribute, checksums)
    md5 = write_and_hash(source.meta["filename"], {source.meta["key"]: list(map(str, np.unique(y)))})
    monkeypatch.setattr(source, "meta", source.meta | {"md5": md5})


@pytest.mark.parametrize("name", ["fashion_mnist", "cifar10", "cifar100"])
def test_a_dataset_is_read_from_its_file_format_and_supports_every_scenario(name, tmp_path, monkeypatch):
    benchmark_class = BENCHMARKS[name]
    x = np.random.default_rng(0).integers(256, size=(1100, *benchmark_class.shape), dtype=np.uint8)
    y = np.arange(1100) % benchmark_class.classes
    if "cifar" in name:
        write_cifar(tmp_path, x, y, monkeypatch)
    else:
        write_fashion_mnist(tmp_path, x, y)
    data = benchmark_class().load(tmp_path).test
    assert np.array_equal(np.concatenate([data["x"], data["held_x"]]), x)
    assert np.array_equal(np.concatenate([data["y"], data["held_y"]]), y)
    for scenario in ("permute_labels", "permute_inputs", "split_classes", "rotate"):
        settings = {"scenario": scenario, "tasks": 2, "iterations": 2, "batch_size": 4, "hidden": [4]}
        check_benchmark(benchmark_class(**settings), data_dir=tmp_path)
        assert finished(new_run("er", {"name": name, **settings}, 0, "validation", tmp_path)).status == "ok"


def test_the_error_for_a_failed_download_says_where_to_put_the_dataset(tmp_path, monkeypatch):
    monkeypatch.setattr(torchvision.datasets.CIFAR10, "url", (tmp_path / "missing").as_uri())
    with pytest.raises(InputError, match=f"Put it in {tmp_path}"):
        BENCHMARKS["cifar10"]().load(tmp_path)


def test_a_rotation_matches_pillow_in_every_channel():
    image = np.random.default_rng(0).integers(1, 256, size=(28, 28, 3), dtype=np.uint8)
    image[0, 0] = 0
    rotated = image.transpose(2, 0, 1).flatten()[_rotation((3, 28, 28), 33.0)].reshape(3, 28, 28)
    assert (rotated.transpose(1, 2, 0) == np.asarray(Image.fromarray(image).rotate(33.0))).mean() > 0.99


@pytest.mark.parametrize(("order", "first"), [("sorted", [0, 1]), ((7, 3, 0, 1, 2, 4, 5, 6, 8, 9), [7, 3])])
def test_a_fixed_order_of_classes_holds_for_every_seed(order, first):
    y = np.arange(40) % 10
    data = {"x": np.repeat(y[:, None], 784, 1).astype(float), "y": y}
    data |= {f"held_{key}": value for key, value in data.items()}
    for seed in (0, 1):
        problem = MNIST(scenario="split_classes", outputs="separate", order=order).build(seed, "test", data)
        x, labels = problem.tasks[0].train
        assert torch.equal(x[:, 0].long(), torch.tensor(first)[labels])


# 80 examples in four groups. The input is the index of the group, and ANIMALS holds its name.
GROUPS = np.arange(80) % 4
ANIMALS = np.array(["dog", "ant", "cat", "bee"])[GROUPS]
TWO_CLASSES = np.arange(80) // 40


def inputs_by_task(tmp_path, arrays, **settings):
    """Build a benchmark on `arrays`, and return the distinct input values of each task."""
    np.savez(tmp_path / "data.npz", **arrays)
    benchmark = NpzArrays(str(tmp_path / "data.npz"), scaling="none", **settings)
    problem = benchmark.build(0, "test", benchmark.load(tmp_path).test)
    return [task.train.x.unique().tolist() for task in problem.tasks]


def test_sorted_order_sorts_classes_by_name(tmp_path):
    arrays = {"x": GROUPS, "y": ANIMALS}
    assert inputs_by_task(tmp_path, arrays, scenario="split_classes", order="sorted") == [[1, 3], [0, 2]]


def test_tasks_can_be_ordered_by_name(tmp_path):
    arrays = {"x": GROUPS, "y": TWO_CLASSES, "task": ANIMALS}
    assert inputs_by_task(tmp_path, arrays, order=("cat", "dog", "bee", "ant")) == [[2], [0], [3], [1]]


def test_sorted_order_compares_the_numbers_in_task_names_by_value(tmp_path):
    arrays = {"x": GROUPS, "y": TWO_CLASSES, "task": np.array(["day 10", "day 2", "day 1", "day 9"])[GROUPS]}
    assert inputs_by_task(tmp_path, arrays, order="sorted") == [[2], [1], [3], [0]]


def test_an_order_must_name_every_task(tmp_path):
    with pytest.raises(InputError, match="name each task once: ant, bee, cat, dog"):
        inputs_by_task(tmp_path, {"x": GROUPS, "y": TWO_CLASSES, "task": ANIMALS}, order=("cat", "dog"))


def test_rotate_rejects_images_with_their_channels_last(tmp_path):
    with pytest.raises(InputError, match="channels last"):
        inputs_by_task(tmp_path, {"x": np.zeros((80, 8, 8, 3)), "y": GROUPS}, scenario="rotate")


def test_rotate_rejects_inputs_that_are_not_images(tmp_path):
    with pytest.raises(InputError, match="rotate needs images"):
        inputs_by_task(tmp_path, {"x": GROUPS, "y": ANIMALS}, scenario="rotate")


@pytest.mark.parametrize(
    ("outputs", "labels", "width"),
    [("separate", [[0, 1, 2, 3, 4], [5, 6], [7, 8, 9]], 10), ("shared", [[0, 1, 2, 3, 4], [0, 1], [0, 1, 2]], 5)],
)
def test_tasks_may_differ_in_their_number_of_classes(outputs, labels, width):
    y = np.arange(40) % 10
    data = {"x": np.repeat(y[:, None], 784, 1).astype(float), "y": y}
    data |= {f"held_{key}": value for key, value in data.items()}
    problem = MNIST(scenario="split_classes", tasks=(5, 2, 3), outputs=outputs, order="sorted").build(0, "test", data)
    assert [task.train.x[:, 0].unique().tolist() for task in problem.tasks] == [[0, 1, 2, 3, 4], [5, 6], [7, 8, 9]]
    assert [task.held_out.y.unique().tolist() for task in problem.tasks] == labels
    assert problem.network(problem.tasks[0].train.x).shape[1] == width


def test_the_classes_of_your_own_tasks_can_be_counted_out(tmp_path):
    arrays = {"x": GROUPS, "y": ANIMALS}
    settings = {"scenario": "split_classes", "order": "sorted", "outputs": "separate", "tasks": (3, 1)}
    assert inputs_by_task(tmp_path, arrays, **settings) == [[1, 2, 3], [0]]


def test_sorted_rotations_are_the_same_tasks_with_the_angles_rising():
    image = np.zeros((28, 28))
    image[13:15, 20:26] = 255  # A bar that points to the right, and so shows the angle.
    data = {"x": np.tile(image.ravel(), (10, 1)), "y": np.arange(10)}
    data |= {f"held_{key}": value for key, value in data.items()}

    def angles(order):
        tasks = MNIST(scenario="rotate", tasks=6, order=order).build(0, "test", data).tasks
        centres = [np.argwhere(task.train.x[0].reshape(28, 28).numpy() > 0).mean(0) - 13.5 for task in tasks]
        return [np.arctan2(-row, column) for row, column in centres]

    assert angles("sorted") == sorted(angles(None)) != angles(None)
