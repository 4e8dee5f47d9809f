"""One sweep through real Ray, Optuna and MLflow, read back as a user would."""

import re
from collections import Counter
from statistics import fmean, geometric_mean

import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from sweeps.__main__ import app
from sweeps.spec import document
from sweeps.spec.resolve import resolve
from sweeps.store.folder import SweepFolder
from tests.helpers import TINY_SINE, cli, finished, new_run, seed_runs, write_spec


def rows(swept, name, **wanted):
    table = parquet.read_table(swept.folder / f"{name}.parquet").to_pylist()
    return [row for row in table if row.items() >= wanted.items()]


def test_it_talks_to_nobody_and_leaves_nothing_behind(swept):
    assert swept.contacts == []
    assert not list((swept.root / "elsewhere").iterdir())
    assert not list((swept.root / "home").glob("*ray*"))


def test_the_terminal_shows_the_plan_the_results_and_no_chatter(swept):
    starts = [line.split()[0] for line in swept.printed.splitlines() if line.strip()]
    assert starts.index("Estimate") < starts.index("Test") < starts.index("Report") < starts.index("MLflow")
    assert f"-m sweeps ui --output '{swept.output}'" in swept.printed
    assert "bgd_multihead (oracle)" in swept.printed
    assert not re.search("INFO|WARNING|Trial|raylet|Warning|\\.cc:|\x1b", swept.printed), swept.printed


def test_the_stages_use_their_own_seeds_and_data(swept):
    assert Counter(row["stage"] for row in rows(swept, "runs")) == {"search": 24, "final": 10, "reference": 10}
    found = {(row["stage"], row["split"], row["seed"] >= 1000) for row in rows(swept, "scores")}
    assert found == {("search", "validation", False), ("final", "test", True), ("reference", "test", True)}
    origins = [config.origin for config in SweepFolder(swept.folder).open().records.configs["bgd_multihead"]]
    assert origins[:3] == ["random", "random", "model"]  # a later proposal may repeat one, and be drawn anew


def test_a_score_is_what_the_run_gives_without_ray(swept):
    (row,) = rows(swept, "runs", learner="metabgd", stage="search", config=1, seed=1)
    alone = new_run(
        "metabgd", TINY_SINE | {"tasks": 3}, 1, "validation", samples=2, eta=row["eta"], lambda_in=row["lambda_in"]
    )
    assert row["score"] == finished(alone).score
    by_task = rows(swept, "scores", learner="metabgd", stage="search", config=1, seed=1, moment="end", adapted=True)
    assert row["score"] == pytest.approx(fmean(each["score"] for each in by_task))


def test_best_yaml_is_a_search_space_file_with_the_winner(swept):
    search = rows(swept, "runs", learner="metabgd", stage="search")
    best = min(search, key=lambda row: geometric_mean(r["score"] for r in search if r["config"] == row["config"]))
    spec = resolve(document.read(swept.folder / "best.yaml"), swept.folder / "best.yaml")
    assert spec.learners["metabgd"].fixed["eta"] == best["eta"]
    assert {row["eta"] for row in rows(swept, "runs", learner="metabgd", stage="final")} == {best["eta"]}


def test_a_time_limit_that_leaves_one_config_computes_nothing_twice_and_tunes_nothing(tmp_path):
    learners = {"sgd": {"lr": {"low": 0.001, "high": 0.1}, "reference": {"lr": 0.01}}}
    printed = cli("sweeps.run", write_spec(tmp_path, learners=learners, time_limit="1s"), "--output", tmp_path)
    runs = seed_runs(folder := tmp_path / "space-full")
    assert sorted(run.job.seed for run in runs if not run.reused_from) == [0, 1000, 1001]
    assert sorted(run.job.seed for run in runs if run.reused_from) == [1000, 1001]
    assert len(list(folder.glob("learners/sgd/*.safetensors"))) == 4
    assert re.findall(r"^sgd +(\w+)", printed, re.MULTILINE) == ["reference"]
    assert "cut its search to 1 of 2 configs and 1 of 2 validation seeds" in printed
    assert "SGD was not tuned." in (folder / "report" / "methods.tex").read_text().replace("\n", " ")


def test_status(swept):
    result = CliRunner().invoke(app, ["status", str(swept.folder)])
    assert "is complete" in result.output
    assert "22/22" in result.output
    assert str(swept.folder) in CliRunner().invoke(app, ["status", str(swept.output)]).output
