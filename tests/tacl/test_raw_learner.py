"""Tests of `Learner.raw`, which runs a saved learner on unscaled rows."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tacl import InputError, Learner
from tests.helpers import finished, new_run

RNG = np.random.default_rng(0)


def train_and_load(folder, benchmark, method="adam", **values):
    """Train a learner on a benchmark, save it as a sweep does, and load it."""
    run = new_run(method, benchmark, **values)
    finished(run)
    (folder / "saved").write_bytes(run.saved_learner(run.experiment.benchmark.load().raw_form))
    return Learner.load(folder / "saved")


@pytest.fixture(scope="module")
def frame():
    """A regression table with a numeric and a categorical feature, far from unit scale."""
    frame = pd.DataFrame({"pressure": RNG.normal(1000, 30, 400), "kind": RNG.choice(["a", "b"], 400), "site": "one"})
    frame["cost"] = 5000 + 10 * frame.pressure + 400 * (frame.kind == "b")
    return frame


@pytest.fixture(scope="module")
def csv_path(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "rows.csv"
    frame.to_csv(path, sep=";", decimal=",")
    return path


@pytest.fixture(scope="module")
def regressor(csv_path):
    """A learner that was trained on `frame`. The tests share it, so none may call `observe` on it."""
    benchmark = {"name": "table", "path": str(csv_path), "target": "cost", "task": "site", "categorical": ["kind"]}
    return train_and_load(csv_path.parent, benchmark, lr=0.01)


def test_features_lists_the_feature_columns(regressor):
    assert regressor.raw.features == ["pressure", "kind"]


def test_predictions_are_in_the_targets_units_for_a_file_a_frame_or_a_mapping(regressor, frame, csv_path):
    for rows in (csv_path, frame[["kind", "pressure"]], frame.to_dict("list")):
        assert np.abs(regressor.raw.predict(rows) - frame.cost).mean() < 20


def test_a_learner_that_is_saved_again_can_observe_and_recall_raw_rows(regressor, frame, tmp_path):
    regressor.save(tmp_path / "again")
    raw = Learner.load(tmp_path / "again").raw
    raw.observe(frame, frame.cost)
    predict = raw.recall(frame, frame.cost)
    assert np.abs(predict(frame) - frame.cost).mean() < 50


def test_missing_values_and_extra_columns_are_accepted(regressor):
    rows = pd.DataFrame({"pressure": [1, None, 3], "kind": ["a", None, "b"], "other": [1, "x", 2]})
    assert len(regressor.raw.predict(rows)) == 3


def test_a_mapping_of_scalars_is_one_row(regressor, frame):
    assert regressor.raw.predict(frame.iloc[0].to_dict()) == pytest.approx(regressor.raw.predict(frame)[:1])


def test_an_unknown_category_is_rejected(regressor):
    with pytest.raises(InputError, match="'c' was not in the training data"):
        regressor.raw.predict({"pressure": [1], "kind": ["c"]})


@pytest.mark.parametrize(
    "scenario",
    [
        {"scenario": "split_classes", "outputs": "separate"},
        {"scenario": "permute_labels", "tasks": 1},
        {"scenario": "permute_inputs", "tasks": 1},
    ],
)
def test_predictions_are_class_names_however_the_scenario_relabelled_them(tmp_path, scenario):
    y = np.arange(200) % 4
    x = 300 + 50 * np.eye(4)[y] + RNG.normal(size=(200, 4))
    names = np.array(["ant", "bee", "cat", "dog"])[y]
    path = tmp_path / "rows.npz"
    np.savez(path, x=x, y=names)
    learner = train_and_load(tmp_path, {"name": "arrays", "path": str(path), **scenario}, "er", lr=0.1)
    assert (learner.raw.classes == sorted(set(names))) == (scenario["scenario"] == "permute_inputs")
    assert learner.raw.predict(x).tolist() == learner.raw.recall(x, names)(x).tolist() == names.tolist()
    with pytest.raises(InputError, match="y holds 'eel'"):
        learner.raw.observe(x[:1], ["eel"])


def test_images_with_their_channels_last_are_rejected_and_flat_rows_are_not(tmp_path):
    x = RNG.random((60, 3, 8, 8))
    np.savez(tmp_path / "images.npz", x=x, y=np.arange(60) % 2)
    raw = train_and_load(tmp_path, {"name": "arrays", "path": str(tmp_path / "images.npz")}).raw
    assert list(raw.predict(x.reshape(60, -1))) == list(raw.predict(x))
    with pytest.raises(InputError, match=r"shape \(8, 8, 3\).*channels first"):
        raw.predict(x.transpose(0, 2, 3, 1))


def test_a_learner_that_was_trained_on_a_folder_of_images_predicts_from_their_paths(tmp_path):
    for (shade, grey), number in product({"dark": 40, "light": 200}.items(), range(15)):
        (tmp_path / "images" / shade).mkdir(parents=True, exist_ok=True)
        Image.new("L", (16, 16), grey + number).save(tmp_path / "images" / shade / f"{number}.png")
    benchmark = {"name": "images", "path": str(tmp_path / "images"), "scenario": "permute_labels", "tasks": 1}
    raw = train_and_load(tmp_path, benchmark | {"iterations": 60, "batch_size": 8}, lr=0.01).raw
    Image.new("RGB", (50, 30), (210, 210, 210)).save(tmp_path / "other size.jpg")
    assert raw.predict([tmp_path / "other size.jpg", str(tmp_path / "images/dark/3.png")]).tolist() == ["light", "dark"]


def test_a_target_of_truth_values_can_be_observed_as_booleans(frame, tmp_path):
    frame = frame.assign(is_high=frame.pressure > 1000)[["pressure", "site", "is_high"]]
    frame.to_csv(tmp_path / "rows.csv", index=False)
    benchmark = {"name": "table", "path": str(tmp_path / "rows.csv"), "target": "is_high", "task": "site"}
    raw = train_and_load(tmp_path, benchmark | {"iterations": 1}, lr=0.03).raw
    for _ in range(30):
        raw.observe(frame, ~frame.is_high)
    assert raw.predict({"pressure": [900, 1100]}).tolist() == [1, 0]
