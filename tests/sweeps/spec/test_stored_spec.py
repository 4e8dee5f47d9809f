"""Tests that a spec survives being written to a file and read back, even after its project has moved."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sweeps.spec import Spec, document
from sweeps.spec.resolve import resolve
from sweeps.store.folder import file_name
from tacl import InputError
from tests.helpers import ROOT, spec_of

POSITIVE = st.floats(1e-9, 1e6)
RANGES = st.builds(
    lambda a, b, log: {"min": min(a, b), "max": max(a, b), "log": log}, POSITIVE, POSITIVE, st.booleans()
)
CHOICES = st.fixed_dictionaries({"values": st.lists(POSITIVE, min_size=1, max_size=3, unique=True)})
HYPERPARAMETERS = POSITIVE | RANGES | CHOICES
LABELS = st.text(min_size=1, max_size=12).filter(lambda text: text.strip() and text.isprintable())
LEARNERS = st.fixed_dictionaries(
    {"method": st.sampled_from(["MetaBGD", "bgd", "metacog+bgd", "bgd_multihead"])},
    optional={
        "η": HYPERPARAMETERS,
        "sigma_0": HYPERPARAMETERS,
        "clip": HYPERPARAMETERS,
        "reference": st.sampled_from(["paper", {"eta": 2}, {}]),
    },
)


def read_back(spec, folder):
    """Return `spec` after a round trip through the YAML that a file in `folder` would have."""
    text = document.dump(spec.to_plain(folder))
    return Spec.from_plain(document.parse(text, "").plain(), folder)


@given(
    st.dictionaries(LABELS, LEARNERS, min_size=1, max_size=3), st.sampled_from(["sine", "mnist"]), st.integers(1, 50)
)
def test_resolving_a_resolved_spec_changes_nothing(learners, benchmark, seeds):
    spec = spec_of({"benchmark": benchmark, "learners": learners, "seeds": seeds})
    assert spec_of(document.dump(spec.to_plain())) == spec
    assert read_back(spec, ROOT).learners == spec.learners


@given(st.text(), st.text())
def test_distinct_labels_give_distinct_file_names_inside_their_folder(first, second):
    assert not set(file_name(first)) & set("./\\")
    assert (file_name(first).lower() == file_name(second).lower()) == (first == second)


def write_rule(path, field="size: int = 1"):
    """Write a custom rule `Mine` with one further field."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"import dataclasses, tacl.rules\n@dataclasses.dataclass(frozen=True)\nclass Mine(tacl.rules.SGD):\n {field}"
    )


def spec_with_rule(base_dir, **keys):
    return spec_of({"benchmark": "sine", "base_dir": base_dir, "learners": {"plain+mine.py:Mine": {}}, **keys})


def test_a_tuple_field_of_user_code_survives_storing(tmp_path):
    write_rule(tmp_path / "mine.py", "sizes: tuple = (1, 2)")
    spec = spec_with_rule(tmp_path)
    assert read_back(spec, tmp_path / "results") == spec


@pytest.mark.parametrize(("field", "message"), [("f: object = len", "must be a number"), ("method: int = 1", "Rename")])
def test_a_field_of_user_code_that_cannot_be_stored_is_rejected(tmp_path, field, message):
    write_rule(tmp_path / "mine.py", field)
    with pytest.raises(InputError, match=message):
        spec_with_rule(tmp_path)


def store(spec, folder):
    """Write `spec` to `folder` as spec.yaml, and return that file's path."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "spec.yaml"
    path.write_text(document.dump(spec.to_plain(folder)))
    return path


def test_base_dir_and_storage_path_follow_a_moved_project(tmp_path):
    project = tmp_path / "project"
    write_rule(project / "mine.py")
    store(spec_with_rule(project, storage_path="checkpoints"), project / "results" / "sweep")

    moved = project.rename(tmp_path / "moved")
    path = moved / "results" / "sweep" / "spec.yaml"
    root = document.read(path)
    spec = Spec.from_plain(root.plain(), path.parent)
    assert spec.base_dir == moved
    assert spec.options.storage_path == str(moved / "checkpoints")
    assert resolve(root, path) == spec  # The stored file is also a search-space file with the same meaning.


@pytest.mark.parametrize("storage_path", ["/scratch/checkpoints", "s3://bucket/checkpoints", None])
def test_a_storage_path_outside_the_project_does_not_move_with_it(tmp_path, storage_path):
    project = tmp_path / "project"
    spec = spec_of({"benchmark": "sine", "learners": {"adam": {}}, "base_dir": project, "storage_path": storage_path})
    plain = spec.to_plain(project / "results" / "sweep")
    assert Spec.from_plain(plain, tmp_path / "elsewhere").options.storage_path == storage_path


def test_saved_code_replaces_missing_user_code_after_its_sweep_has_moved(tmp_path):
    folder = tmp_path / "sweep"
    write_rule(folder / "code" / "0123" / "mine.py", "size: int = 7")
    store(spec_with_rule(tmp_path, saved_code={"mine.py:Mine": folder / "code" / "0123" / "mine.py"}), folder)

    moved = folder.rename(tmp_path / "moved")
    spec = resolve(document.read(moved / "spec.yaml"), moved / "spec.yaml")
    assert spec.saved_code.entries == {"mine.py:Mine": moved / "code" / "0123" / "mine.py"}
    assert spec.learners["plain+mine.py:Mine"].fixed["size"] == 7


def test_a_missing_saved_copy_is_an_error_that_names_it(tmp_path):
    with pytest.raises(InputError, match=r"saved copy .*gone\.py is missing"):
        spec_with_rule(tmp_path, saved_code={"mine.py:Mine": tmp_path / "gone.py"})


AWKWARD_TEXT = st.text("ab 0,:?#-{}[]'\"\n\\/.é*&!<=", max_size=150)


@given(st.dictionaries(AWKWARD_TEXT, st.none() | AWKWARD_TEXT, max_size=4))
@example({"x" * 100: None, "two words, which a line would be wrapped between": None})
@example({":0": "?1"})
def test_any_text_is_read_back_as_it_was_written(mapping):
    assert document.parse(document.dump({"files": mapping}), "spec.yaml").plain() == {"files": mapping}
