"""A small project of a user's: a custom learner, a network that reads a file, a benchmark and a table."""

from pathlib import Path

from sweeps.spec import document
from tests.helpers import TINY_SINE

LEARNER = '''"""A learner that predicts a constant."""
from dataclasses import dataclass

from constant_helper import OFFSET


@dataclass
class Constant:
    """Predicts `level`, and learns nothing."""

    level: float = 0.5
    extra: str = ""  # a file that it reads
    log: str = ""  # a file that it writes

    def start(self, network, loss, rng):
        self.value = self.level + OFFSET
        if self.extra:
            with open(self.extra) as file:
                self.value += float(file.read())
        if self.log:
            with open(self.log, "a") as file:
                file.write("started")

    def predict(self, x):
        return x * 0 + self.value

    def observe(self, x, y):
        pass
'''
NETWORK = """
from dataclasses import dataclass
from pathlib import Path

import torch


@dataclass
class Net:
    bias: str = ""

    def build(self, input_shape, outputs):
        network = torch.nn.Linear(input_shape[0], outputs)
        torch.nn.init.constant_(network.bias, float(Path(self.bias).read_text()))
        return network
"""
BENCHMARK = """
from dataclasses import dataclass
from pathlib import Path

import torch

from tacl import Batch, Problem, Task


@dataclass
class Line:
    path: str = ""

    def build(self, seed, split, data):
        x = torch.randn(40, 1)
        y = float(Path(self.path).read_text()) * x
        return Problem(torch.nn.Linear(1, 1), "mse", [Task(Batch(x[:30], y[:30]), Batch(x[30:], y[30:]))], 8, 3, 100.0)
"""
CONSTANT = {"method": "constant.py:Constant"}
WITH_NETWORK = {"method": "adam", "network": "biased_net.py:Net", "bias": "bias.txt"}
TABLE = {"name": "table", "path": "rows.csv", "target": "y", "task": "site", "iterations": 2, "hidden": [3]}


def write_project(folder, learners, **keys):
    """Write the project's files and its sweep.yaml, and return the path of that."""
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    rows = [f"{row % 7},{row * row % 11 + 0.5},{'ab'[row // 20]}" for row in range(40)]
    spec = {"benchmark": TINY_SINE, "configs": 2, "seeds": 1, "final_seeds": 2, "learners": learners} | keys
    files = {
        "constant.py": LEARNER,
        "constant_helper.py": "OFFSET = 0",
        "biased_net.py": NETWORK,
        "line.py": BENCHMARK,
        "bias.txt": "0",
        "rows.csv": "\n".join(["x,y,site", *rows]),
        "sweep.yaml": document.dump(spec),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder / "sweep.yaml"


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))
