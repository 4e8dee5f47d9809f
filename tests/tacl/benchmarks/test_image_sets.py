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


def write_fashion_mnist(folder, x, y, _):
    (raw := folder / "FashionMNIST" / "raw").mkdir(parents=True)
    for part, rows in {"train": slice(1000), "t10k": slice(1000, None)}.items():
        (raw / f"{part}-images-idx3-ubyte").write_bytes(
            struct.pack(">4i", 2051, len(y[rows]), 28, 28) + x[rows].tobytes()
        )
        (raw / f"{part}-labels-idx1-ubyte").write_bytes(
            struct.pack(">2i", 2049, len(y[rows])) + bytes(y[rows].tolist())
        )


def write_cifar(folder, x, y, monkeypatch):
    """The real files' checksums give way to those of these."""
    source = torchvision.datasets.CIFAR100 if y.max() > 9 else torchvision.datasets.CIFAR10
    (folder := folder / source.base_folder).mkdir()

    def written(name, content):
        (folder / name).write_bytes(pickled := pickle.dumps(content, protocol=2))
        return [name, hashlib.md5(pickled).hexdigest()]

    for part, rows in {"train_list": np.arange(1000), "test_list": np.arange(1000, len(y))}.items():
        files = zip(getattr(source, part), np.array_split(rows, len(getattr(source, part))), strict=True)
        key = "fine_labels" if y.max() > 9 else "labels"
        listed = [written(name, {"data": x[r].reshape(len(r), -1), key: y[r].tolist()}) for (name, _), r in files]
        monkeypatch.setattr(source, part, listed)
    md5 = written(source.meta["filename"], {source.meta["key"]: list(map(str, np.unique(y)))})[1]
    monkeypatch.setattr(source, "meta", source.meta | {"md5": md5})


@pytest.mark.parametrize("name", ["fashion_mnist", "cifar10", "cifar100"])
def test_a_set_is_read_from_its_own_format_and_takes_every_scenario(name, tmp_path, monkeypatch):
    kind = BENCHMARKS[name]
    x, y = (
        np.random.default_rng(0).integers(256, size=(1100, *kind.shape), dtype=np.uint8),
        np.arange(1100) % kind.classes,
    )
    (write_cifar if "cifar" in name else write_fashion_mnist)(tmp_path, x, y, monkeypatch)
    data = kind().load(tmp_path).test
    assert np.array_equal(np.concatenate([data["x"], data["held_x"]]), x)
    assert np.array_equal(np.concatenate([data["y"], data["held_y"]]), y)
    for scenario in ("permute_labels", "permute_inputs", "split_classes", "rotate"):
        settings = {"scenario": scenario, "tasks": 2, "iterations": 2, "batch_size": 4, "hidden": [4]}
        check_benchmark(kind(**settings), data_dir=tmp_path)
        assert finished(new_run("er", {"name": name, **settings}, 0, "validation", tmp_path)).status == "ok"


def test_a_set_that_cannot_be_fetched_says_where_to_put_it(tmp_path, monkeypatch):
    monkeypatch.setattr(torchvision.datasets.CIFAR10, "url", (tmp_path / "missing").as_uri())
    with pytest.raises(InputError, match=f"Put it in {tmp_path}"):
        BENCHMARKS["cifar10"]().load(tmp_path)


def test_a_rotation_is_pillows_in_every_channel():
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
        x, labels = (
            MNIST(scenario="split_classes", outputs="separate", order=order).build(seed, "test", data).tasks[0].train
        )
        assert torch.equal(x[:, 0].long(), torch.tensor(first)[labels])


def test_a_users_classes_and_tasks_are_ordered_by_name(tmp_path):
    names = np.array(["dog", "ant", "cat", "bee"] * 20)
    x = np.arange(80) % 4
    np.savez(tmp_path / "classes.npz", x=x, y=names)
    np.savez(tmp_path / "tasks.npz", x=x, y=np.arange(80) // 40, task=names)

    def inputs(file, **settings):
        benchmark = NpzArrays(str(tmp_path / file), scaling="none", **settings)
        return [
            task.train.x.unique().tolist() for task in benchmark.build(0, "test", benchmark.load(tmp_path).test).tasks
        ]

    assert inputs("classes.npz", scenario="split_classes", order="sorted") == [[1, 3], [0, 2]]
    assert inputs("tasks.npz", order=("cat", "dog", "bee", "ant")) == [[2], [0], [3], [1]]
    np.savez(tmp_path / "days.npz", x=x, y=np.arange(80) // 40, task=np.array(["day 10", "day 2", "day 1", "day 9"])[x])
    assert inputs("days.npz", order="sorted") == [[2], [1], [3], [0]]
    np.savez(tmp_path / "keras.npz", x=np.zeros((80, 8, 8, 3)), y=x)
    with pytest.raises(InputError, match="channels last"):
        inputs("keras.npz", scenario="rotate")
    with pytest.raises(InputError, match="name each task once: ant, bee, cat, dog"):
        inputs("tasks.npz", order=("cat", "dog"))
    with pytest.raises(InputError, match="rotate needs images"):
        inputs("classes.npz", scenario="rotate")
