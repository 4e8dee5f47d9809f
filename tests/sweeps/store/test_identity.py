"""What belongs to a run's identity, and what each kind of change does to the keys that derive from it."""

import shutil
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

import tacl
from sweeps.spec import document
from sweeps.spec.overlays import parse_assignment
from sweeps.spec.resolve import resolve
from sweeps.store import RunIdentity, named_files, workload
from sweeps.store.identity import ON_CHANGE
from sweeps.store.workload import Workload
from tacl.core import Setting

NET = """
from dataclasses import dataclass
from key_helper import WIDTH
@dataclass
class Net:
    weights: str = "weights"
    def build(self, input_shape, outputs): ...
"""
SPEC = "benchmark: {name: arrays, path: data.npz, network: key_net.py:Net}\nlearners: {it: {method: sgd}}"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "key_net.py").write_text(NET)
    (tmp_path / "key_helper.py").write_text("WIDTH = 1")
    (tmp_path / "weights" / "inner").mkdir(parents=True)
    (tmp_path / "weights" / "inner" / "file").write_text("old")
    np.savez(tmp_path / "data.npz", x=np.arange(20.0), y=np.arange(20) % 2)
    return tmp_path


def workload_of(project, *changes):
    assignments = [parse_assignment(change) for change in changes]
    return Workload(resolve(document.parse(SPEC, ""), project / "space.yaml", assignments=assignments), "full", None)


def identity_of(project, *changes, stage="search", seed=0):
    loaded = workload_of(project, *changes)
    return loaded.run_identity("it", loaded.experiment("it", stage, loaded.spec.learners["it"].fixed, seed))


def assert_change(before, after, part, keeps_checkpoint=False, keeps_batches=True):
    assert part in {difference.part for difference in before.differences(after)}
    assert before.cache_key != after.cache_key
    assert (before.checkpoint_name({}, {}) == after.checkpoint_name({}, {})) == keeps_checkpoint
    assert before.has_same_batches(after) == keeps_batches


def test_the_table_says_what_a_change_to_each_part_does():
    assert list(ON_CHANGE) == [field.name for field in fields(RunIdentity)]


@pytest.mark.parametrize(
    ("change", "part", "effects"),
    [
        ("benchmark.batch_size=4", "stream", {"keeps_batches": False}),
        ("benchmark.tuning_share=0.5", "stream", {"keeps_batches": False}),
        ("benchmark.context_size=2", "setup", {}),
        ("benchmark.hidden=[2]", "setup", {}),
        ("score=online", "score", {}),
        ("precision=tf32", "score", {}),
        ("benchmark.network=null", "learner", {}),
        ("learners.it.method=mas", "learner", {}),
        ("learners.it.lr=0.5", "values", {}),
        ("resources.gpu=1", "machine", {"keeps_checkpoint": True}),
        ("resources.cpu=2", "machine", {"keeps_checkpoint": True}),
    ],
)
def test_a_change_to_the_spec(project, change, part, effects):
    assert_change(identity_of(project), identity_of(project, change), part, **effects)


@pytest.mark.parametrize("other", [{"seed": 1}, {"stage": "final"}])
def test_another_seed_or_split(project, other):
    assert_change(identity_of(project), identity_of(project, **other), "seed_and_split")


@pytest.mark.parametrize(
    ("file", "text", "part"),
    [
        ("key_net.py", NET + "    SCALE = 2", "learner_code"),
        ("key_helper.py", "WIDTH = 2", "learner_code"),
        ("weights/inner/file", "new", "named_files"),
        ("weights/another", "", "named_files"),
    ],
)
def test_an_edit_to_a_file(project, file, text, part):
    before = identity_of(project)
    (project / file).write_text(text)
    assert_change(before, identity_of(project), part)


def test_other_data(project):
    before = identity_of(project)
    np.savez(project / "data.npz", x=np.arange(20.0) ** 2, y=np.arange(20) % 2)
    assert_change(before, identity_of(project), "data", keeps_batches=False)


def test_another_version_of_torch(project, monkeypatch):
    before = identity_of(project)
    versions = workload.package_versions() | {"torch": "9"}
    monkeypatch.setattr(workload, "package_versions", lambda: versions)
    assert_change(before, identity_of(project), "library", keeps_checkpoint=True)


def test_names_places_and_budgets_change_nothing(project, tmp_path_factory):
    moved = shutil.copytree(project, tmp_path_factory.mktemp("moved") / "project")
    (moved / "data.npz").rename(moved / "other.npz")
    assert identity_of(project) == identity_of(
        moved, "benchmark.path=other.npz", "name=other", "configs=2", "racing=true"
    )


def test_the_source_of_tacl_counts_without_its_comments_and_docstrings(tmp_path, monkeypatch):
    checkout = shutil.copytree(Path(tacl.__file__).parent, tmp_path / "tacl", ignore=shutil.ignore_patterns("*.pyc"))
    original = workload._tacl_digest()
    monkeypatch.setattr(tacl, "__file__", str(checkout / "__init__.py"))
    rule = checkout / "rules" / "sgd.py"
    rule.write_text("# A comment.\n\n" + rule.read_text().replace('"""', '"""Reworded. ', 1))
    assert workload._tacl_digest.__wrapped__() == original
    rule.write_text(rule.read_text() + "\nMOMENTUM = 0.9\n")
    assert workload._tacl_digest.__wrapped__() != original


def test_a_named_folder_is_scanned_once_for_all_runs(project, monkeypatch):
    scanned, scan = [], named_files._scan
    monkeypatch.setattr(named_files, "_scan", lambda path: scanned.append(path) or scan(path))
    loaded = workload_of(project)
    for seed in range(20):
        loaded.run_identity("it", loaded.experiment("it", "search", loaded.spec.learners["it"].fixed, seed))
    assert scanned == [project / "weights"]


def test_every_file_of_a_large_folder_counts(tmp_path):
    (tmp_path / "images").mkdir()
    for number in range(10_020):
        (tmp_path / "images" / str(number)).touch()
    before = named_files.NamedFiles(tmp_path).digests({"images": Setting("image_dir", str)})
    *_, last = (tmp_path / "images").iterdir()
    last.write_text("edited")
    assert named_files.NamedFiles(tmp_path).digests({"images": Setting("image_dir", str)}) != before
