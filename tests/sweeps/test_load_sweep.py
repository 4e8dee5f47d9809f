"""`load_sweep` opens a stored sweep, and `study` hands a search to Optuna."""

import math
import sys

import optuna
import pyarrow
import pytest
from matplotlib import pyplot
from optuna.trial import TrialState
from optuna.visualization import matplotlib as plots
from pyarrow import parquet

from sweeps import load_sweep
from sweeps.report.exports import concatenate
from tacl import InputError
from tests.helpers import ETA, write_spec
from tests.sweeps.report.made_up import DIVERGED, made_up_results

LEARNER = """
from dataclasses import dataclass

@dataclass
class Constant:
    value: float = 0.0

    def start(self, network, loss, rng): ...
    def predict(self, x): return x * 0 + self.value + {shift}
    def observe(self, x, y): ...
"""


def stored(folder, learners, score, **options):
    results = made_up_results(folder, learners, score, **options)
    results.folder.write_spec(results.spec, results.provenance)
    return load_sweep(folder)


def test_it_gives_the_stored_tables_without_writing_or_importing_and_tells_old_curves_from_new(local_sweep, tmp_path):
    file = write_spec(tmp_path, learners={"mine": {"method": "constant.py:Constant", "value": {"choices": [0, 1]}}})
    for shift in (0, 1):
        (tmp_path / "constant.py").write_text(LEARNER.format(shift=shift))
        local_sweep(file)
    del sys.modules["constant"]
    folder = tmp_path / "results" / "space-full"
    files = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}

    result = load_sweep("results/space-full")
    assert result.study("mine").best_params == result.best["mine"]
    assert len(result.study("mine").trials) == 2
    assert (result.complete, result.folder) == (True, folder)
    assert result.runs == parquet.read_table(folder / "runs.parquet")
    assert result.scores == parquet.read_table(folder / "scores.parquet")
    assert "constant" not in sys.modules
    assert files == {path: path.stat().st_mtime_ns for path in folder.rglob("*")}

    for name in ("runs", "scores", "curves", "matrix"):
        rows = parquet.read_table(folder / f"{name}.parquet", columns=["config", "current"]).to_pylist()
        assert {(row["config"], row["current"]) for row in rows} == {(0, False), (1, False), (2, True), (3, True)}


def test_a_trial_has_its_configs_mean_score_and_real_values(tmp_path):
    learners = {"bgd": {"eta": ETA, "clip": {"choices": [None, 10]}}}
    study = stored(tmp_path, learners, lambda job, values: values["eta"] * 4**job.seed if job.seed < 2 else 1).study(
        "BGD"
    )
    assert study.direction == optuna.study.StudyDirection.MINIMIZE
    assert [trial.value for trial in study.trials] == pytest.approx([2 * trial.params["eta"] for trial in study.trials])
    assert {trial.params["clip"] for trial in study.trials} <= {None, 10}
    assert study.trials_dataframe()["user_attrs_config"].tolist() == [0, 1, 2]


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_optunas_plots_take_a_raced_search_and_its_best_trial_is_the_winner(tmp_path):
    def score(job, values):  # The first seed flatters every config, and the highest values diverge.
        return DIVERGED if values["eta"] > 15 else (1 + abs(math.log(values["eta"] / 4))) * (10 if job.seed else 1)

    learners = {"bgd": {"eta": ETA, "sigma_0": {"low": 0.01, "high": 0.1}}}
    result = stored(tmp_path, learners, score, configs=12, seeds=3, racing=True)
    study = result.study("bgd")
    assert study.best_params.items() <= result.best["bgd"].items()
    assert study.best_value > min(trial.value for trial in study.trials if trial.value)
    assert {trial.state for trial in study.trials} == {TrialState.COMPLETE, TrialState.FAIL}
    importances = optuna.importance.get_param_importances(study)
    assert importances.keys() == {"eta", "sigma_0"}
    for plot in (plots.plot_optimization_history, plots.plot_slice, plots.plot_parallel_coordinate):
        assert plot(study) is not None
    pyplot.close("all")


def test_mistakes_are_named(tmp_path):
    result = stored(tmp_path / "sweep", {"bgd": {"eta": ETA}, "adam": {}}, lambda *_: 1.0)
    with pytest.raises(InputError, match=r"needs a learner with a search.*Known: bgd\."):
        result.study("adam")
    with pytest.raises(InputError, match="is not a sweep's folder"):
        load_sweep(tmp_path)


def test_tables_in_which_a_hyperparameter_has_different_types_are_joined():
    tables = {"a": pyarrow.table({"lr": [0.1], "n": [1]}), "b": pyarrow.table({"lr": ["auto"]})}
    assert concatenate(tables).to_pylist() == [
        {"sweep": "a", "lr": "0.1", "n": 1},
        {"sweep": "b", "lr": '"auto"', "n": None},
    ]
