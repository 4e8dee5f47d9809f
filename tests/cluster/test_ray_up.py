"""Runs the documented commands from `ray up` to `ray down`, on four isolated test machines."""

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
    """Yield a laptop with the cluster file, a head that alone has Omniglot, and two workers."""
    for name in ("sshd", "ssh", "rsync", "tmux"):
        program(name)
    variables = {"TACL_VENV": sys.prefix, "TACL_DATA_DIR": omniglot_dir}
    with network(tmp_path, 4, variables, only_on_the_head=omniglot_dir) as machines:
        text = (ROOT / "examples" / "lab_cluster.yaml").read_text().replace("your-user-name", "root")
        for last in range(3):
            text = text.replace(f"192.0.2.1{last}", f"10.77.0.{last + 2}")
        (machines[0].home / "lab.yaml").write_text(text)
        yield machines


def start_sweep(laptop, head):
    """Start a sweep on the head, which writes its output to ~/printed and then its exit status to ~/status."""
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
    laptop.run(f"ray exec {CLUSTER} --tmux 'bash ~/sweep.sh'")  # This returns at once, as if the laptop had gone.


def assert_the_sweep_survives_the_loss_of(worker, head):
    folder = head.home / "tacl-sweeps" / "results" / "omniglot-quick"
    status = head.home / "status"
    wait_until(
        lambda: status.exists() or {run.node for run in seed_runs(folder)} == {"worker1", "worker2"}, seconds=600
    )
    assert not status.exists(), (head.home / "printed").read_text()
    worker.power_off()
    wait_until(lambda: status.exists() and status.read_text(), seconds=900)
    printed = (head.home / "printed").read_text()
    assert status.read_text() == "0\n", printed
    assert "That run will be repeated" in printed


def assert_the_laptop_sees_mlflow_through(port_forward, laptop):
    wait_until(lambda: ":5000" in laptop.run("ss -Hltn"), port_forward)
    runs = "mlflow.search_runs(experiment_names=['omniglot-quick'], output_format='list')"
    count = f"import mlflow; print(sum(run.data.tags['kind'] != 'result' for run in {runs}))"
    printed = laptop.run(f'MLFLOW_DISABLE_TELEMETRY=true MLFLOW_TRACKING_URI=http://127.0.0.1:5000 python -c "{count}"')
    assert int(printed.split()[-1]) == 22 + 8 + 1  # Runs, configs and the report.


def assert_each_workers_last_run_equals_a_local_one(folder, omniglot_dir):
    records = SweepFolder(folder).open().records
    runs = seed_runs(folder)
    assert len(runs) == len({run.job for run in runs}) == 6 * 3 + 2 + 2
    last_run_by_node = {run.node: run for run in runs}
    for run in last_run_by_node.values():
        split = "validation" if run.job.stage == "search" else "test"
        values = records.config_of(run.job).values
        local = finished(new_run("metabgd", OMNIGLOT, run.job.seed, split, omniglot_dir, **values))
        assert (run.result.scores, run.result.online) == (local.scores, local.online)


def assert_mlflow_has_the_report(output, download_folder):
    client, tracked = mlflow_runs(MlflowStore(output).prepared_uri(), "omniglot-quick")
    (report,) = (run for run in tracked if run.info.run_name == "report")
    page = client.download_artifacts(report.info.run_id, "report/index.html", str(download_folder))
    assert "Test accuracy" in Path(page).read_text()


def test_from_ray_up_to_ray_down(lab, omniglot_dir, tmp_path):
    laptop, head, surviving_worker, lost_worker = lab
    laptop.run(f"ray up -y {CLUSTER}")
    assert not {".git", ".venv"} & {path.name for path in (head.home / "tacl-sweeps").iterdir()}
    assert surviving_worker.run(f"ls -A {omniglot_dir} 2>/dev/null || true") == ""

    start_sweep(laptop, head)
    assert_the_sweep_survives_the_loss_of(lost_worker, head)

    listeners = head.run("ss -Hltn")
    assert "127.0.0.1:5000" in listeners
    assert "127.0.0.1:8265" in listeners
    port_forward = subprocess.Popen(
        laptop.command(f"ray exec {CLUSTER} -p 5000 'sleep 600'"), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
    assert_the_laptop_sees_mlflow_through(port_forward, laptop)

    laptop.run(f"ray rsync-down {CLUSTER} '~/tacl-sweeps/results/' ~/cluster-results/")
    laptop.run(f"ray down -y {CLUSTER}")
    wait_until(lambda: not head.has_process("gcs_server") and not surviving_worker.has_process("raylet"))
    port_forward.kill()
    port_forward.wait()

    fetched = Path(shutil.copytree(laptop.home / "cluster-results", tmp_path / "results"))
    assert_each_workers_last_run_equals_a_local_one(fetched / "omniglot-quick", omniglot_dir)
    assert_mlflow_has_the_report(fetched, tmp_path)
