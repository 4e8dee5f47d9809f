"""The code blocks of the docs at commit 84db352, and its new example, must keep running. They are never edited."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pyarrow import parquet

from tacl.contracts import check_what_how
from tests.helpers import cli

V1, V2 = Path(__file__).with_name("v1"), Path(__file__).with_name("v2")
SMALL = ["--set=configs=2", "--set=seeds=1", "--set=final_seeds=1", "--set=benchmark.iterations=5"]


@pytest.fixture
def programs(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(V2 / "programs", tmp_path / "programs"))
    return folder


@pytest.mark.parametrize("file", ["readme.py", "search_spaces_page.yaml", "replay/check_replay.py", "replay/replay.py"])
def test_a_program_that_the_first_release_also_had_is_run_by_its_tests(file):
    assert (V2 / "programs" / file).read_bytes() == (V1 / "programs" / file).read_bytes()


def test_a_winner_of_this_release_predicts(programs):
    shutil.copytree(V2 / "stored" / "output" / "racing-full", "results/sine-quick")
    names = runpy.run_path("predict_with_a_winner.py")
    assert names["predict"](names["x"]).isfinite().sum() == 32


@pytest.mark.long
def test_metasgd_keeps_the_contract(programs):
    check_what_how(runpy.run_path("metasgd/metasgd.py")["MetaSGD"]())


@pytest.mark.long
def test_the_metasgd_example_runs_with_the_ablation_of_the_docs(programs):
    file = programs / "metasgd" / "metasgd.yaml"
    file.write_text(file.read_text() + file.with_name("vary.yaml").read_text())
    cli("sweeps.run", file, *SMALL)
    statuses = [parquet.read_table(runs)["status"].to_pylist() for runs in programs.glob("results/*/runs.parquet")]
    assert [(len(each), "failed" in each) for each in statuses] == [(9, False)] * 3  # a proposal may diverge
    assert (programs / "results" / "metasgd-full-comparison" / "tables" / "comparison.tex").exists()


@pytest.mark.long
def test_a_sweep_runs_from_python(programs):
    process = subprocess.run([sys.executable, "from_python.py"], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert "True" in process.stdout.splitlines()[-1]


@pytest.mark.long
@pytest.mark.parametrize("line", (V2 / "programs" / "own_data_page.yaml").read_text().splitlines())
def test_a_benchmark_line_of_the_docs_reads_its_data(programs, line):
    Path("drift.csv").write_text("site,x,y\n" + "".join(f"{row % 2},{row % 7},{row / 3}\n" for row in range(40)))
    shutil.copy(V2 / "patterns.npz", "digits.npz")
    for number, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (80, 8, 8), np.uint8)):
        (folder := Path("photos", f"class{number % 10}")).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    Path("own.yaml").write_text(f"{line}\nfinal_seeds: 1\nlearners: {{sgd: {{}}}}\n")
    assert "Runs       1 to go" in cli("sweeps.run", "own.yaml", "--dry-run")
