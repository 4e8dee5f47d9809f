import shutil
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pytest
from huggingface_hub import hf_hub_download
from pyarrow import parquet
from torch.testing import assert_close

from sweeps.spec import document
from sweeps.spec.overlays import parse_assignment
from sweeps.spec.resolve import resolve
from sweeps.store.workload import Workload
from tacl.experiment import Run
from tests.helpers import ROOT, cli, finished

SMALL = ["--set=configs=2", "--set=seeds=1", "--set=final_seeds=1", "--set=benchmark.iterations=5"]


def run_example(name, tmp_path, output, *arguments):
    folder = Path(shutil.copytree(ROOT / "examples" / name, tmp_path / name))
    if (folder / "make_data.py").exists():
        subprocess.run([sys.executable, folder / "make_data.py"], check=True)
    return cli("sweeps.run", folder / f"{name}.yaml", "--output", output, *arguments), output / f"{name}-full"


@pytest.mark.long
def test_a_csv_with_a_task_column(tmp_path, output):
    printed, folder = run_example("sites", tmp_path, output, *SMALL)
    assert "Regression (inferred" in printed
    assert "Features: reading, temperature, humidity." in printed
    assert set(parquet.read_table(folder / "scores.parquet")["task"].to_pylist()) == {0, 1, 2, 3}
    assert "sites.csv" in cli("sweeps", "check", folder / "best.yaml")


@pytest.mark.long
def test_a_learner_of_ones_own(tmp_path, output):
    _, folder = run_example("replay", tmp_path, output, *SMALL)
    runs = [row for row in parquet.read_table(folder / "runs.parquet").to_pylist() if row["learner"] == "replay"]
    assert len(runs) == 3
    assert len({row["capacity"] for row in runs}) == 2


@pytest.mark.slow
def test_a_frozen_pretrained_backbone_by_name_and_from_a_folder(tmp_path):
    subprocess.run([sys.executable, shutil.copy(ROOT / "examples/digits/make_data.py", tmp_path)], check=True)
    name, file = "timm/resnet18.a1_in1k", ROOT / "examples/pretrained/pretrained.yaml"
    for part in ("config.json", "model.safetensors"):
        hf_hub_download(name, part, local_dir=tmp_path / "weights")
    spec = resolve(document.read(file), file, assignments=[parse_assignment(f"benchmark.path={tmp_path}/digits.npz")])
    workload, values = Workload(spec, "full", None), spec.learners["er"].fixed
    by_name, from_folder = (
        Run(
            workload.experiment("er", "final", values | {"weights": weights}, 0),
            workload.dataset.test,
            full_evaluation=False,
        )
        for weights in (name, str(tmp_path / "weights"))
    )
    assert values["weights"] == name
    assert_close(by_name.learner.model.network.state_dict(), from_folder.learner.model.network.state_dict())
    assert len(by_name.learner.state["theta"]) == 513 * 10
    assert finished(by_name).score > 0.5  # a learner that keeps only the last task gets 0.2


@pytest.mark.long
def test_tuned_metabgd_recalls_the_earlier_digit_tasks(tmp_path, output):
    _, folder = run_example(
        "digits", tmp_path, output, "--learner=metabgd", "--set=configs_in_flight=1"
    )  # so it repeats
    scores = parquet.read_table(folder / "scores.parquet").to_pylist()
    earlier = [row for row in scores if (row["stage"], row["moment"]) == ("final", "end") and row["task"] < 2]
    assert fmean(row["score"] for row in earlier if row["adapted"]) > 0.8
    assert fmean(row["score"] for row in earlier if not row["adapted"]) < 0.5
