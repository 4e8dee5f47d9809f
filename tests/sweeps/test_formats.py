"""What earlier releases stored must go on opening. tests/formats holds one sample of each version: never edit them."""

import shutil

import pytest
from pyarrow import parquet

from sweeps import resuming
from sweeps.folder import SweepFolder
from sweeps.spec import document
from sweeps.spec.resolve import resolve
from sweeps.tables import write_tables
from sweeps.workload import Workload
from tacl import Learner
from tests.helpers import ROOT

V1 = ROOT / "tests" / "formats" / "v1"


def test_a_version_1_sweep_opens_and_can_go_on(tmp_path):
    sweep = SweepFolder(shutil.copytree(V1, tmp_path / "sweep")).open()
    write_tables(sweep)
    runs = parquet.read_table(sweep.folder.path / "runs.parquet").to_pylist()
    assert len(runs) == 10
    assert [row["score"] for row in runs if row["stage"] == "final"] == [9.052684545516968]
    spec = resolve(document.read(sweep.folder.spec), sweep.folder.spec)
    _, provenance = resuming.continued(sweep, spec, Workload(spec, "full", None).provenance)
    assert provenance.sweep_id == sweep.provenance.sweep_id
    assert len(sweep.standings.searched(spec.learners["metabgd"])) == 3


def test_a_version_1_learner_loads():
    assert float(Learner.load(V1 / "learner.safetensors").predict([[1.0]])) == pytest.approx(1.288, abs=1e-3)
