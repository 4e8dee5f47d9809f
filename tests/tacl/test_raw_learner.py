import numpy as np
import pandas as pd
import pytest

from tacl import InputError, Learner
from tests.helpers import finished, new_run

RNG = np.random.default_rng(0)


def winner(folder, benchmark, learner="adam", **values):
    run = new_run(learner, benchmark, **values)
    result = finished(run)
    (folder / "saved").write_bytes(run.saved_learner(run.experiment.benchmark.load().raw_form))
    return Learner.load(folder / "saved"), result


def test_a_regression_answers_in_the_targets_units_from_columns_in_any_order(tmp_path):
    frame = pd.DataFrame({"pressure": RNG.normal(1000, 30, 400), "kind": RNG.choice(["a", "b"], 400), "site": "one"})
    frame["cost"] = 5000 + 10 * frame.pressure + 400 * (frame.kind == "b")
    frame.to_csv(path := tmp_path / "rows.csv", sep=";", decimal=",")
    settings = {"name": "table", "path": str(path), "target": "cost", "task": "site", "categorical": ["kind"]}
    learner, _ = winner(tmp_path, settings, lr=0.01)
    assert learner.raw.features == ["pressure", "kind"]
    for rows in (path, frame[["kind", "pressure"]], frame.to_dict("list")):
        assert np.abs(learner.raw.predict(rows) - frame.cost).mean() < 20
    learner.save(tmp_path / "again")
    (raw := Learner.load(tmp_path / "again").raw).observe(frame, frame.cost)
    assert np.abs(raw.recall(frame, frame.cost)(frame) - frame.cost).mean() < 50
    assert (
        len(raw.predict(pd.DataFrame({"pressure": [1, None, 3], "kind": ["a", None, "b"], "other": [1, "x", 2]}))) == 3
    )
    assert raw.predict(frame.iloc[0].to_dict()) == pytest.approx(raw.predict(frame)[:1])
    with pytest.raises(InputError, match="'c' was not in the training data"):
        raw.predict({"pressure": [1], "kind": ["c"]})


@pytest.mark.parametrize(
    "scenario",
    [
        {"scenario": "split_classes", "outputs": "separate"},
        {"scenario": "permute_labels", "tasks": 1},
        {"scenario": "permute_inputs", "tasks": 1},
    ],
)
def test_classes_come_back_by_name_however_the_seed_relabelled_them(tmp_path, scenario):
    names = np.array(["ant", "bee", "cat", "dog"])[y := np.arange(200) % 4]
    np.savez(path := tmp_path / "rows.npz", x=(x := 300 + 50 * np.eye(4)[y] + RNG.normal(size=(200, 4))), y=names)
    learner, _ = winner(tmp_path, {"name": "arrays", "path": str(path), **scenario}, "er", lr=0.1)
    assert (learner.raw.classes == sorted(set(names))) == (scenario["scenario"] == "permute_inputs")
    assert learner.raw.predict(x).tolist() == learner.raw.recall(x, names)(x).tolist() == names.tolist()
    with pytest.raises(InputError, match="y holds 'eel'"):
        learner.raw.observe(x[:1], ["eel"])
