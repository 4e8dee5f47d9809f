"""Tests that the examples in examples/ run, and show what they claim to."""

import shutil
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pytest
import timm
import torch
from huggingface_hub import hf_hub_download
from pyarrow import parquet
from torch.testing import assert_close

from sweeps.spec import document
from sweeps.spec.overlays import parse_assignment
from sweeps.spec.resolve import resolve
from sweeps.store.workload import Workload
from tacl.catalog import Method
from tacl.experiment import Run
from tests.helpers import ROOT, cli, finished

SMALL_BUDGET = ["--set=configs=2", "--set=seeds=1", "--set=final_seeds=1", "--set=benchmark.iterations=5"]


def run_example(name, tmp_path, output, *arguments):
    """Run the sweep of a copy of an example, and return what it printed and its folder."""
    folder = Path(shutil.copytree(ROOT / "examples" / name, tmp_path / name))
    if (folder / "make_data.py").exists():
        subprocess.run([sys.executable, folder / "make_data.py"], check=True)
    printed = cli("sweeps.run", folder / f"{name}.yaml", "--output", output, *arguments)
    return printed, output / f"{name}-full"


@pytest.mark.long
def test_the_sites_example_reads_a_csv_with_a_task_column(tmp_path, output):
    printed, folder = run_example("sites", tmp_path, output, *SMALL_BUDGET)
    assert "Regression (inferred" in printed
    assert "Features: reading, temperature, humidity." in printed
    assert set(parquet.read_table(folder / "scores.parquet")["task"].to_pylist()) == {0, 1, 2, 3}
    assert "sites.csv" in cli("sweeps", "check", folder / "best.yaml")


@pytest.mark.long
def test_the_replay_example_tunes_a_custom_learner(tmp_path, output):
    _, folder = run_example("replay", tmp_path, output, *SMALL_BUDGET)
    runs = [row for row in parquet.read_table(folder / "runs.parquet").to_pylist() if row["learner"] == "replay"]
    assert len(runs) == 3
    assert len({row["capacity"] for row in runs}) == 2


@pytest.mark.long
def test_the_lamaml_example_shows_its_learned_rates_and_keeps_its_state_out_of_mlflow(tmp_path, output, mnist_dir):
    _, folder = run_example("lamaml", tmp_path, output, *SMALL_BUDGET)
    assert "rate/0.weight" in parquet.read_table(folder / "curves.parquet")["curve"].to_pylist()
    [saved] = folder.glob("learners/la-maml-*/final-*")
    uploaded = [path.read_bytes() for path in output.glob("mlartifacts/**/*.safetensors")]
    assert uploaded
    assert saved.read_bytes() not in uploaded


@pytest.mark.slow
def test_the_pretrained_example_loads_a_frozen_backbone_by_name_and_from_a_folder(tmp_path):
    make_data = shutil.copy(ROOT / "examples/digits/make_data.py", tmp_path)
    subprocess.run([sys.executable, make_data], check=True)
    model_name = "timm/resnet18.a1_in1k"
    for file_name in ("config.json", "model.safetensors"):
        hf_hub_download(model_name, file_name, local_dir=tmp_path / "weights")
    file = ROOT / "examples/pretrained/pretrained.yaml"
    spec = resolve(document.read(file), file, assignments=[parse_assignment(f"benchmark.path={tmp_path}/digits.npz")])
    workload = Workload(spec, "full", None)
    values = spec.learners["er"].fixed
    assert values["weights"] == model_name

    def run_with(weights):
        experiment = workload.experiment("er", "final", values | {"weights": weights}, 0)
        return Run(experiment, workload.dataset.test, full_evaluation=False)

    by_name = run_with(model_name)
    from_folder = run_with(str(tmp_path / "weights"))
    assert_close(by_name.learner.model.network.state_dict(), from_folder.learner.model.network.state_dict())
    assert len(by_name.learner.state["theta"]) == (512 + 1) * 10  # Only the head's weights and biases are learned.
    assert finished(by_name).score > 0.5  # A learner that remembers only the last task gets 0.2.


@pytest.mark.slow
def test_the_pretrained_example_fits_its_head_to_a_model_with_a_layer_before_its_classifier(tmp_path):
    model = timm.create_model("mobilenetv3_small_050")
    assert model.num_features != model.classifier.in_features
    timm.models.save_for_hf(model, tmp_path, safe_serialization=True)
    method = Method.named("er").with_network("pretrained.py:Pretrained", ROOT / "examples/pretrained")
    network = method.build_network(method.values({"weights": str(tmp_path)}), (64,), 10, seed=0)
    assert network(torch.zeros(2, 64)).shape == (2, 10)


@pytest.mark.long
def test_tuned_metabgd_recalls_the_earlier_digit_tasks(tmp_path, output):
    # With one config in flight, the search is deterministic.
    _, folder = run_example("digits", tmp_path, output, "--learner=metabgd", "--set=configs_in_flight=1")
    scores = parquet.read_table(folder / "scores.parquet").to_pylist()
    earlier_tasks = [row for row in scores if (row["stage"], row["moment"]) == ("final", "end") and row["task"] < 2]
    assert fmean(row["score"] for row in earlier_tasks if row["adapted"]) > 0.8
    assert fmean(row["score"] for row in earlier_tasks if not row["adapted"]) < 0.5
