"""Programs that were written against a release must keep running. The files under v1/ are never edited."""

import importlib
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pyarrow import parquet

from tests.helpers import cli

V1 = Path(__file__).with_name("v1")
SMALL = ["--set=configs=2", "--set=seeds=1", "--set=final_seeds=1", "--set=benchmark.iterations=5"]
CLASSES = {
    "tacl": "Batch Dataset DivergenceError InputError Learner Model Objective Problem Task",
    "tacl.benchmarks": "Images LabelPermutedMNIST NpzArrays Omniglot Sine Table",
    "tacl.contracts": "check_benchmark check_learner check_pair check_rule check_what_how",
    "tacl.rules": "Adam BGD MAS OnlineEWC SGD",
    "tacl.what_how": "CAVIA CNP LEO MAML MetaCoG MetaELLA Plain",
    "tacl.what_how.base": "InnerLoop WhatHow",
    "sweeps": "SweepResult run_sweep",
}


@pytest.fixture
def programs(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(V1 / "programs", tmp_path / "programs"))
    return folder


def python(*arguments):
    process = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


def test_what_could_be_imported_still_can():
    for module, names in CLASSES.items():
        assert set(names.split()) <= set(dir(importlib.import_module(module)))


def test_the_readme(programs):
    assert runpy.run_path("readme.py")["error"] < 0.1


def test_finns_setting(programs):
    assert python("finn_sine.py", "--iterations=2").count("steps: MSE") == 3


def test_the_contract_on_the_replay_example(programs):
    python("replay/check_replay.py")


def test_predicting_with_a_winner(programs):
    shutil.copytree(V1 / "stored" / "output" / "finished-full", "results/sine-quick")
    names = runpy.run_path("predict_with_a_winner.py")
    assert names["predict"](names["x"]).isfinite().sum() == 32


def test_the_search_space_of_the_docs(programs):
    assert "inner_reduction" in cli("sweeps", "check", "search_spaces_page.yaml")


@pytest.mark.slow
def test_a_sweep_from_python(programs):
    assert "True" in python("from_python.py").splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        pytest.param("replay", 6, marks=pytest.mark.slow),
        pytest.param("digits", 9, marks=pytest.mark.long),
        pytest.param("sites", 6, marks=pytest.mark.long),
    ],
)
def test_the_examples(programs, output, name, runs):
    if (programs / name / "make_data.py").exists():
        python(f"{name}/make_data.py")
    cli("sweeps.run", f"{name}/{name}.yaml", "--output", output, *SMALL)
    statuses = parquet.read_table(output / f"{name}-full" / "runs.parquet")["status"].to_pylist()
    assert (len(statuses), "failed" in statuses) == (runs, False)  # a proposal may diverge
