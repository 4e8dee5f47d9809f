"""A run records how its steps were computed, and says once why that was not a faster way."""

import ctypes
import json
import subprocess
import sys
import warnings

import pytest
import torch
from torch import nn

from tacl import Learner
from tacl.fast.compiled import compiled_model
from tests.helpers import TINY_SINE, finished, new_run

LONG_SINE = TINY_SINE | {"tasks": 2, "iterations": 50}
X = torch.linspace(-1, 1, 8).view(4, 2)
PR_SET_MDWE, PR_GET_MDWE = 65, 66  # Linux's switch that denies a process new executable memory.


@pytest.mark.parametrize(
    ("method", "benchmark", "path"),
    [
        ("sgd", LONG_SINE, "compiled"),
        ("sgd", TINY_SINE, "hand-derived"),
        ("cmaml", TINY_SINE, "hand-derived"),
        ("cavia+bgd", TINY_SINE, "autograd"),
        ("persistence", TINY_SINE, None),
    ],
)
def test_a_run_records_its_path(method, benchmark, path):
    run = new_run(method, benchmark)
    assert finished(run).step_path == path
    assert run.warnings == []


def test_each_run_says_once_that_compiling_failed(monkeypatch):
    def after_an_upgrade(*arguments):
        raise AttributeError("no make_fx\nmore detail")

    monkeypatch.setattr(compiled_model, "_programs", {})
    monkeypatch.setattr(compiled_model, "trace", after_an_upgrade)
    for seed in range(2):
        run = new_run("sgd", LONG_SINE, seed)
        assert finished(run).step_path == "hand-derived"
        assert run.warnings == ["The step is not compiled, so it is slower. Cause: no make_fx."]


def test_where_executable_memory_is_denied_a_run_is_not_compiled():
    if sys.platform != "linux" or ctypes.CDLL(None).prctl(PR_GET_MDWE, 0, 0, 0, 0) < 0:
        deny = "import llvmlite.binding.ffi as ffi; ffi.lib.LLVMPY_TryAllocateExecutableMemory = lambda: 13"
    else:
        deny = f"import ctypes; ctypes.CDLL(None).prctl({PR_SET_MDWE}, 1, 0, 0, 0)"
    program = f"import torch, tacl.__main__; {deny}; tacl.__main__.main()"
    arguments = ["sine", "sgd", "--json", "--set", "benchmark.tasks=1", "--set", "benchmark.iterations=100"]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["status"] == "ok"
    assert done.stderr.count("cannot allocate executable memory") == 1


@pytest.mark.parametrize(("failures", "path", "said"), [(1, "autograd", 0), (100, "autograd loop", 1)])
def test_only_a_lasting_error_stops_the_batching_of_samples(failures, path, said):
    errors = [RuntimeError("CUDA out of memory.")] * failures

    class Hungry(nn.Linear):
        def forward(self, x):
            if errors and "BatchedTensor" in repr(self.weight):
                raise errors.pop()
            return super().forward(x)

    learner = Learner(Hungry(2, 2), "bgd", loss="mse", samples=2)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(6):
            learner.observe(X, X)
    assert learner._online.path_log.latest == path
    assert sum("one at a time" in str(warning.message) for warning in caught) == said


def test_impure_code_is_said_to_be_uncompiled_only_once_it_would_have_been_compiled():
    class Talkative(nn.Linear):
        def forward(self, x):
            print(end="")
            return super().forward(x)

    learner = Learner(Talkative(2, 2), "sgd", loss="mse")
    for steps, count in [(5, 0), (30, 1)]:
        with warnings.catch_warnings(record=True, action="always") as caught:
            for _ in range(steps):
                learner.observe(X, X)
        assert sum("not compiled" in str(warning.message) for warning in caught) == count
