"""A stale result is worse than a slow one."""

import shutil

import numpy as np
import pytest
from sweeps.execution.keys import Keys

from sweeps.execution import keys
from sweeps.spec import document
from sweeps.spec.overlays import parse_assignment
from sweeps.spec.resolve import resolve
from sweeps.store import RunCache
from sweeps.store.workload import Workload
from tests.helpers import seed_runs

NET = """
from dataclasses import dataclass
from key_helper import WIDTH

@dataclass
class Net:
    weights: str = ""
    def build(self, input_shape, outputs): ...
"""
SPEC = "benchmark: {name: arrays, path: data.npz, network: key_net.py:Net}\nlearners: {it: {method: sgd}}"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "key_net.py").write_text(NET)
    (tmp_path / "key_helper.py").write_text("WIDTH = 1")
    np.savez(tmp_path / "data.npz", x=np.arange(20.0), y=np.arange(20) % 2)
    return tmp_path


def key_of(project, *changes, stage="search", seed=0):
    spec = resolve(document.parse(SPEC, ""), project / "space.yaml", assignments=list(map(parse_assignment, changes)))
    workload = Workload(spec, "full", None)
    return Keys(workload).of_run("it", workload.experiment("it", stage, spec.learners["it"].fixed, seed))


def test_all_that_can_change_a_score_changes_the_key(project, monkeypatch):
    changes = ["benchmark.batch_size=4", "benchmark.tuning_share=0.5", "benchmark.context_size=2", "score=online"]
    changes += ["precision=tf32", "resources.gpu=1", "resources.cpu=2", "benchmark.network=null"]
    changes += ["learners.it.lr=0.5", "learners.it.method=mas"]
    found = [key_of(project), key_of(project, seed=1), key_of(project, stage="final")]
    found += [key_of(project, change) for change in changes]
    for edit in (
        lambda: (project / "key_net.py").write_text(NET + "#"),
        lambda: (project / "key_helper.py").write_text("WIDTH = 2"),
        lambda: np.savez(project / "data.npz", x=np.arange(20.0) ** 2, y=np.arange(20) % 2),
        lambda: monkeypatch.setattr(keys, "_library_digest", lambda: "edited"),
        lambda: monkeypatch.setattr(keys, "package_versions", lambda: {"torch": "9", "numpy": "9"}),
    ):
        edit()
        found.append(key_of(project))
    for weights in ("old", "newer"):
        (project / "weights" / "inner").mkdir(parents=True, exist_ok=True)
        (project / "weights" / "inner" / "file").write_text(weights)
        found.append(key_of(project, "learners.it.weights=weights"))
    assert len(set(found)) == len(found)


def test_names_places_and_budgets_do_not(project, tmp_path_factory):
    moved = shutil.copytree(project, tmp_path_factory.mktemp("moved") / "project")
    (moved / "data.npz").rename(moved / "other.npz")
    assert key_of(project) == key_of(moved, "benchmark.path=other.npz", "name=other", "configs=2", "racing=true")


def test_a_sweep_that_is_being_written_damaged_or_deleted_spoils_nothing(swept, tmp_path):
    *_, damaged, cut_short = runs = seed_runs(swept.folder)
    records = shutil.copytree(swept.folder, tmp_path / "other") / "records.jsonl"
    lines = records.read_text().splitlines(keepends=True)
    records.write_text(
        "".join(line.replace('"result"', "result") if damaged.key in line else line for line in lines)[:-1]
    )
    cache = RunCache(tmp_path)
    assert [run for each in runs for _, run in cache.runs(each.key)] == [
        run for run in runs if run not in (damaged, cut_short)
    ]
    records.write_text("".join(lines[1:]))
    assert not list(cache.runs(runs[0].key))
    records.unlink()
    assert not list(cache.runs(runs[0].key))
