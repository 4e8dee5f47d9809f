"""The documented commands from `ray up` to `ray down`, on four machines that are namespaces with no uplink."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sweeps.store.folder import SweepFolder
from sweeps.tracking.mlflow_store import MlflowStore
from tests.cluster.machines import network
from tests.helpers import ROOT, finished, mlflow_runs, new_run, seed_runs, wait_until

pytestmark = pytest.mark.cluster

CLUSTER = "/run/home/lab.yaml"
OMNIGLOT = {
    "name": "omniglot",
    "tasks": 2,
    "characters": 5,
    "epochs": 20,
    "batch_size": 25,
    "channels": [4, 4],
    "hidden": [16],
}


@pytest.fixture
def lab(namespaces, program, omniglot_dir, tmp_path):
    for name in ("sshd", "ssh", "rsync", "tmux"):
        program(name)
    variables = {"TACL_VENV": sys.prefix, "TACL_DATA_DIR": omniglot_dir}
    with network(tmp_path, 4, variables, only_on_the_head=omniglot_dir) as machines:
        text = (ROOT / "examples" / "lab_cluster.yaml").read_text().replace("your-user-name", "root")
        for last in range(3):
            text = text.replace(f"192.0.2.1{last}", f"10.77.0.{last + 2}")
        (machines[0].home / "lab.yaml").write_text(text)
        yield machines


def test_from_ray_up_to_ray_down(lab, omniglot_dir, tmp_path):
    laptop, head, survivor, doomed = lab
    laptop.run(f"ray up -y {CLUSTER}")
    assert not {".git", ".venv"} & {path.name for path in (head.home / "tacl-sweeps").iterdir()}
    assert survivor.run(f"ls -A {omniglot_dir} 2>/dev/null || true") == ""

    changes = [
        f"benchmark={json.dumps(OMNIGLOT)}",
        "configs=6",
        "seeds=3",
        "final_seeds=2",
        "racing=false",
        "time_limit=null",
    ]
    (head.home / "sweep.sh").write_text(
        "cd ~/tacl-sweeps; python -m sweeps.run search_spaces/omniglot.yaml --profile quick --learner metabgd "
        + " ".join(f"--set '{change}'" for change in changes)
        + " >~/printed 2>&1; echo $? >~/status"
    )
    laptop.run(f"ray exec {CLUSTER} --tmux 'bash ~/sweep.sh'")  # returns at once, as if the laptop had gone
    on_head, status = head.home / "tacl-sweeps" / "results" / "omniglot-quick", head.home / "status"
    wait_until(
        lambda: status.exists() or {run.node for run in seed_runs(on_head)} == {"worker1", "worker2"}, seconds=600
    )
    assert not status.exists(), (head.home / "printed").read_text()
    doomed.power_off()
    wait_until(lambda: status.exists() and status.read_text(), seconds=900)
    printed = (head.home / "printed").read_text()
    assert status.read_text() == "0\n", printed
    assert "That seed will run again" in printed

    listeners = head.run("ss -Hltn")
    assert "127.0.0.1:5000" in listeners
    assert "127.0.0.1:8265" in listeners
    forward = subprocess.Popen(
        laptop.command(f"ray exec {CLUSTER} -p 5000 'sleep 600'"), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
    wait_until(lambda: ":5000" in laptop.run("ss -Hltn"), forward)
    count = "import mlflow; print(len(mlflow.search_runs(experiment_names=['omniglot-quick'], output_format='list')))"
    seen = laptop.run(f'MLFLOW_DISABLE_TELEMETRY=true MLFLOW_TRACKING_URI=http://127.0.0.1:5000 python -c "{count}"')
    assert int(seen.split()[-1]) == 22 + 8 + 1

    laptop.run(f"ray rsync-down {CLUSTER} '~/tacl-sweeps/results/' ~/cluster-results/")
    laptop.run(f"ray down -y {CLUSTER}")
    wait_until(lambda: not head.runs("gcs_server") and not survivor.runs("raylet"))
    forward.kill()
    forward.wait()

    home = Path(shutil.copytree(laptop.home / "cluster-results", tmp_path / "results"))
    records, runs = SweepFolder(home / "omniglot-quick").open().records, seed_runs(home / "omniglot-quick")
    assert len(runs) == len({run.job for run in runs}) == 6 * 3 + 2 + 2
    for run in {run.node: run for run in runs}.values():
        split, values = "validation" if run.job.stage == "search" else "test", records.config_of(run.job).values
        alone = finished(new_run("metabgd", OMNIGLOT, run.job.seed, split, omniglot_dir, **values))
        assert (run.result.scores, run.result.online) == (alone.scores, alone.online)
    client, tracked = mlflow_runs(MlflowStore(home).prepared_uri(), "omniglot-quick")
    (report,) = (run for run in tracked if run.info.run_name == "report")
    assert (
        "Test accuracy"
        in Path(client.download_artifacts(report.info.run_id, "report/index.html", str(tmp_path))).read_text()
    )
