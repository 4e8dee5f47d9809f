"""From a What & How of one's own, through edits and an ablation, as a researcher would."""

import shutil
import subprocess
import sys

import pytest
from pyarrow import parquet

from sweeps.tracking.mlflow_store import MlflowStore
from tests.helpers import ROOT, TINY_SINE, cli, mlflow_runs, seed_runs
from tests.local_sweeps import command as command_here

SMALL = [f"--set={change}" for change in (f"benchmark={TINY_SINE}", "configs=3", "seeds=2", "final_seeds=2")]
RUNS_OF_EACH = 3 + 2 + 2


@pytest.mark.long
def test_an_edit_reruns_one_learner_an_undo_none_and_an_ablation_only_what_it_changes(tmp_path, output):
    project, folder = shutil.copytree(ROOT / "examples" / "metasgd", tmp_path / "project"), output / "metasgd-full"
    code, command = project / "metasgd.py", ["sweeps.run", project / "metasgd.yaml", "--output", output, *SMALL]
    original = code.read_text()

    def current():
        runs = parquet.read_table(folder / "runs.parquet").to_pandas().query("current")
        _, tracked = mlflow_runs(MlflowStore(output).prepared_uri(), folder.name)
        tags = [run.data.tags for run in tracked]
        assert sum((tag["kind"], tag.get("current")) == ("seed", "true") for tag in tags) == len(runs)
        winners = {(tag["learner"], int(tag["config"])) for tag in tags if tag.get("winner") == "current"}
        assert winners == set(runs.query("stage == 'final'")[["learner", "config"]].itertuples(index=False))
        for params in (run.data.params for run in tracked if "lr" in run.data.params and "stage" in run.data.tags):
            assert 10 ** float(params["log10_lr"]) == pytest.approx(float(params["lr"]), rel=1e-3)
        return runs.reset_index(drop=True)

    cli(*command)
    first = current()
    assert "the same as recorded." in command_here("rerun", folder, "meta-sgd")

    code.write_text(original.replace(".exp()", ".exp() / 2"))
    assert "its code has changed" in command_here("rerun", folder, "Meta-SGD", "--config=1", "--seed=0", expect=1)
    printed = cli(*command)
    assert f"Meta-SGD: its code has changed ({RUNS_OF_EACH} runs now stale)" in printed
    assert "2 successive winners" in printed
    assert [run.job.learner for run in seed_runs(folder)[len(first) :]] == ["Meta-SGD"] * RUNS_OF_EACH
    assert not current().equals(first)

    code.write_text(original)
    assert "0 to go" in cli(*command)
    assert current().equals(first)

    printed = cli(*command, "--set=vary={learners.Meta-SGD.inner_steps: [1, 2]}")
    assert f"{RUNS_OF_EACH} to go, {2 * RUNS_OF_EACH} reused from metasgd-full" in printed
    assert f"0 to go, {3 * RUNS_OF_EACH} reused" in printed
    table = (output / "metasgd-full-comparison" / "tables" / "comparison.csv").read_text()
    assert table.startswith("Method,inner_steps = 1,inner_steps = 2\n")

    shutil.rmtree(folder)
    alone = shutil.move(output / "metasgd-inner_steps=2-full", tmp_path)
    assert "the same as recorded." in command_here("rerun", alone, "er")
    assert len(list((tmp_path / "metasgd-inner_steps=2-full" / "learners").glob("*/final-*"))) == 3 * 2
    command_here("compare", output / "metasgd-inner_steps=1-full", alone)
    assert (output / "comparison" / "tables" / "comparison.csv").read_text() == table
    assert "holds other files" in command_here("compare", alone, "--output", project, expect=2)
    assert "Its seeds: 0" in command_here("rerun", alone, "er", "--seed=77", expect=2)


SCRIPT = """
from dataclasses import dataclass
import torch
from sweeps import run_sweep
from tacl.what_how import MAML

@dataclass(frozen=True)
class Cautious(MAML):
    def how(self, model, meta, code):
        return lambda x: model(code, x) / 2

@dataclass
class Net:
    width: int = 3
    def build(self, input_shape, outputs):
        return torch.nn.Sequential(torch.nn.Linear(1, self.width), torch.nn.Dropout(0.1), torch.nn.Linear(self.width, outputs))

mine = {{"method": (Cautious, "sgd"), "network": Net, "width": {{"low": 1, "high": 2}}, "lr": {{"values": [0.1, 0.01]}}}}
spec = {{"benchmark": {benchmark}, "sampler": "grid", "configs": 1, "seeds": 1, "final_seeds": 1, "learners": {{"mine": mine}}}}
result = run_sweep(spec, output={output!r})
print(result.complete, sorted((run["width"], run["lr"]) for run in result.runs.to_pylist() if run["stage"] == "search"))
"""


@pytest.mark.long
def test_a_script_sweeps_a_mapping_with_its_own_classes_over_a_grid(tmp_path, output):
    (script := tmp_path / "script.py").write_text(SCRIPT.format(benchmark=TINY_SINE, output=str(output)))
    for to_go in (5, 0):
        done = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=tmp_path)
        assert done.stdout.endswith("True [(1, 0.01), (1, 0.1), (2, 0.01), (2, 0.1)]\n"), done.stdout + done.stderr
        assert f"{to_go} to go" in done.stdout
