"""Runs examples/slurm.sh under a real Slurm, on two isolated test machines that share one folder."""

import sys

import pytest

from tests.cluster.machines import network
from tests.helpers import ETA, ROOT, seed_runs, wait_until, write_spec

pytestmark = pytest.mark.cluster

CONFIG = """
ClusterName=test
SlurmctldHost=laptop
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MpiDefault=none
SlurmdParameters=config_overrides
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
GresTypes=gpu
KillWait=5
NodeName=head,worker1 CPUs=8 Gres=gpu:2
PartitionName=all Nodes=head,worker1 Default=YES
"""
# While the file `wait` exists, every run but the first few waits, so the first job can't finish.
WAITING = """
import os, subprocess, sys, time
from dataclasses import dataclass
from pathlib import Path

@dataclass
class Waiting:
    eta: float = 1.0
    def start(self, network, loss, rng):
        folder = Path(os.environ["SLURM_SUBMIT_DIR"])
        records = folder / "results/space-full/records.jsonl"
        # If Python opened the records, they would count as an input, and their growth would make the runs stale.
        has_a_run = lambda: subprocess.call(["grep", "-q", '"run"', records]) == 0
        while sys.argv[0].endswith("default_worker.py") and (folder / "wait").exists() and has_a_run():
            time.sleep(1)
    def predict(self, x):
        return x / self.eta
    def observe(self, x, y):
        pass
"""
LEARNERS = {"mine": {"method": "waiting.py:Waiting", "eta": ETA}}
WORKER_TITLE = "ray::_Inner"  # Tune's name for a trainable with parameters.


class Slurm:
    """A running Slurm, whose jobs are submitted from `home`."""

    def __init__(self, home, login, nodes):
        self.home, self.login, self.nodes = home, login, nodes

    def submit(self, file, options=""):
        command = f"sbatch --parsable --cpus-per-task=1 {options} {ROOT}/examples/slurm.sh {file}"
        return self.login.run(f"cd {self.home}; {command}").strip()

    def state(self, job):
        return self.login.run(f"squeue --noheader --states=all --job {job} --format %T").strip()

    def has_ended(self, job):
        return self.state(job) not in ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")

    def wait_for_end(self, job):
        """Return the job's final state and its output."""
        wait_until(lambda: self.has_ended(job), pause=1)
        return self.state(job), (self.home / f"slurm-{job}.out").read_text()


@pytest.fixture
def slurm(namespaces, program, tmp_path, short_folder):
    program("slurmctld")
    home = short_folder
    gres = "Name=gpu File=/dev/full\nName=gpu File=/dev/zero\n"
    for name, text in {"slurm.conf": CONFIG, "gres.conf": gres, "waiting.py": WAITING, "wait": ""}.items():
        (home / name).write_text(text)
    (home / ".venv").symlink_to(sys.prefix)
    with network(tmp_path, 3, {"SLURM_CONF": home / "slurm.conf"}, visible=[home]) as (login, *nodes):
        login.run("mkdir /run/slurmctld; slurmctld")
        for node in nodes:
            # With this file, Ray probes no metadata address.
            (node.home / "ray_bootstrap_config.yaml").write_text("{}")
            node.run("mkdir /run/slurmd; slurmd")
        yield Slurm(home, login, nodes)


def test_a_job_that_hits_its_time_limit_resumes_when_it_is_submitted_again(slurm):
    folder = slurm.home / "results" / "space-full"
    file = write_spec(slurm.home, learners=LEARNERS, configs=4)
    first = slurm.submit(file)
    wait_until(
        lambda: slurm.has_ended(first) or (seed_runs(folder) and slurm.nodes[1].has_process(WORKER_TITLE)), pause=1
    )
    slurm.login.run(f"scontrol update job {first} TimeLimit=1 || true")
    outcome, printed = slurm.wait_for_end(first)
    assert outcome == "TIMEOUT", printed
    wait_until(
        lambda: not any(node.has_process("raylet") or node.has_process("sweeps.run") for node in slurm.nodes),
        seconds=20,
        pause=1,
    )

    runs_of_first_job = seed_runs(folder)
    (slurm.home / "wait").unlink()
    outcome, printed = slurm.wait_for_end(slurm.submit(file))
    assert outcome == "COMPLETED", printed
    runs = seed_runs(folder)
    assert 0 < len(runs_of_first_job) < len(runs) == len({run.job for run in runs}) == 4 * 2 + 2
    assert runs[: len(runs_of_first_job)] == runs_of_first_job


def test_two_jobs_share_a_node(slurm):
    """One job runs from start to end while the other, on the same node, is in the middle of a run."""
    on_one_node = "--nodes=1 --nodelist=head"
    waiting = slurm.submit(write_spec(slurm.home, learners=LEARNERS, configs=2), on_one_node)
    wait_until(lambda: slurm.has_ended(waiting) or seed_runs(slurm.home / "results" / "space-full"), pause=1)
    other = slurm.submit(write_spec(slurm.home, "other", learners={"adam": {}}), on_one_node)
    outcome, printed = slurm.wait_for_end(other)
    assert (outcome, slurm.state(waiting)) == ("COMPLETED", "RUNNING"), printed

    (slurm.home / "wait").unlink()
    outcome, printed = slurm.wait_for_end(waiting)
    assert outcome == "COMPLETED", printed
    assert "warning" not in printed
    assert [len(seed_runs(slurm.home / "results" / name)) for name in ("space-full", "other-full")] == [2 * 2 + 2, 2]
