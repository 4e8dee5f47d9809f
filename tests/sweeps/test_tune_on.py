"""`tune_on`, and the origin of the values in a best.yaml, in sweeps with real runs."""

from pathlib import Path

import numpy as np
import pytest

from sweeps.report.answer import answer
from sweeps.report.methods_paragraph import methods_paragraph
from sweeps.results import Results, audit
from sweeps.results.comparison import Comparison
from sweeps.spec import document
from sweeps.store import SweepFolder
from sweeps.tracking.result_runs import result_contents
from tacl import InputError
from tests.helpers import TINY_SINE, finished, new_run, spec_of, write_spec
from tests.local_sweeps import command

LR = {"low": 0.001, "high": 0.1, "log": True}
SINE = TINY_SINE | {"tasks": 4}
OTHER_SINE = TINY_SINE | {"min_amplitude": 4}
OTHER_NAME = "sine regression (with tasks = 2 and min_amplitude = 4.0)"


def results_of(name="space"):
    return Results.of(SweepFolder(Path(f"results/{name}-full")).open())


def searched(sweep):
    return [run for run in sweep.computed if run.job.stage == "search"]


@pytest.mark.parametrize(
    ("tune_on", "same_as", "name", "sentence"),
    [
        ({"first_tasks": 2}, TINY_SINE, "first 2 tasks", "Tuning used only the first 2 tasks and validation examples"),
        ({"benchmark": OTHER_SINE}, OTHER_SINE, OTHER_NAME, f"another benchmark: the whole stream of {OTHER_NAME}"),
        (
            {"benchmark": OTHER_SINE, "first_tasks": 1},
            OTHER_SINE | {"tasks": 1},
            f"first task of {OTHER_NAME}",
            "another benchmark: the first task of",
        ),
        ("whole_stream", SINE, "whole stream", "Tuning used the whole stream and validation examples"),
    ],
)
def test_the_search_gets_its_stream_and_the_test_runs_the_whole_one(local_sweep, tune_on, same_as, name, sentence):
    sweep = local_sweep(write_spec(Path(), benchmark=SINE, tune_on=tune_on, learners={"adam": {"lr": LR}}))
    results = results_of()
    for run in sweep.computed:
        benchmark, split = (same_as, "validation") if run.job.stage == "search" else (SINE, "test")
        alone = new_run("adam", benchmark, run.job.seed, split, lr=results.records.config_of(run.job).values["lr"])
        assert run.result.score == finished(alone).score
    comparison = Comparison(results)
    assert sentence in methods_paragraph(comparison)
    assert [content.tags["tune_on"] for content in result_contents(comparison, with_unfinished=True)] == [name]
    assert ("Tuning     on the" in sweep.printed) == (tune_on != "whole_stream")
    assert "the same as recorded" in command("rerun", "results/space-full", "adam", "--seed", 0)


@pytest.mark.parametrize("protocol", [{"tune_on": {"first_tasks": 2}}, {}], ids=["first_tasks", "tuning_share"])
def test_later_rows_change_nothing_that_the_search_knows(local_sweep, protocol):
    """That includes the penalty of a diverged run, which follows from the baseline score."""
    rng = np.random.default_rng(0)
    x, y, task = rng.normal(size=(120, 2)), rng.normal(size=120), np.repeat(range(4), 30)
    costs = []
    for name, factor in (("plain", 1), ("changed", np.where(task < 2, 1, 100))):
        np.savez(f"{name}.npz", x=x * np.c_[factor], y=y * factor, **({"task": task} if protocol else {}))
        benchmark = {"name": "arrays", "path": f"{name}.npz", "iterations": 5, "hidden": [4], "batch_size": 4}
        learners = {"sgd": {"lr": {"choices": [0.01, 1e9]}}}
        local_sweep(write_spec(Path(), name, benchmark=benchmark, learners=learners, metric="mae", **protocol))
        results = results_of(name)
        groups = results.searched(results.spec.learners["sgd"])
        assert sorted(group.diverged for group in groups) == [0, 2]
        costs.append([group.costs for group in groups])
    assert costs[0] == costs[1]


def test_the_published_values_do_not_start_a_search_that_must_not_know_the_whole_stream(local_sweep):
    learners = {"bgd": {"eta": {"low": 1, "high": 100}, "reference": "paper", "samples": 2}}
    origins = []
    for name, tune_on in (("whole", None), ("first", {"first_tasks": 1})):
        local_sweep(write_spec(Path(), name, tune_on=tune_on, learners=learners, seeds=1, final_seeds=1))
        results = results_of(name)
        origins.append(results.configs_proposed(results.spec.learners["bgd"])[0].origin)
    assert origins == ["start", "random"]
    assert any("it has the published sigma_0" in warning for warning in audit.warnings(results))


def test_sweeps_share_the_runs_whose_stream_is_the_same(local_sweep):
    keys = {"learners": {"adam": {"lr": LR}, "sgd": {}}, "tune_on": {"benchmark": OTHER_SINE}}
    local_sweep(write_spec(Path(), "first", **keys))
    tested_elsewhere = local_sweep(write_spec(Path(), "second", benchmark=SINE, **keys))
    assert (len(tested_elsewhere.computed), searched(tested_elsewhere)) == (4, [])
    tuned_elsewhere = local_sweep(write_spec(Path(), "third", **keys | {"tune_on": {"first_tasks": 1}}))
    assert len(searched(tuned_elsewhere)) == 4
    assert "sgd" not in {run.job.learner for run in tuned_elsewhere.computed}


def test_a_folder_does_not_mix_protocols(local_sweep):
    file = write_spec(Path(), learners={"adam": {"lr": LR}})
    local_sweep(file)
    printed = local_sweep(file, "tune_on.first_tasks=1", expect=2).printed
    assert "tune_on.first_tasks was None, is now 1" in printed
    assert "--set name=" in printed


def test_values_from_a_best_yaml_keep_their_origin_until_they_are_edited(local_sweep):
    learners = {"er": {"lr": LR}, "adam": {}}
    local_sweep(write_spec(Path(), benchmark=SINE, tune_on={"first_tasks": 2}, learners=learners, configs=3))
    origin = (
        "For ER, a search of 3 configurations on the first 2 tasks of sine regression had chosen the learning rate."
    )

    def report(file, name, *changes):
        local_sweep(file, f"name={name}", "benchmark.min_amplitude=3", *changes)
        comparison = Comparison(results_of(name))
        return methods_paragraph(comparison), comparison

    for file, name in (("results/space-full/best.yaml", "moved"), ("results/moved-full/best.yaml", "moved-again")):
        paragraph, comparison = report(file, name)
        assert origin in paragraph
        assert "Adam was not tuned" in paragraph
        assert "Nothing was tuned" not in paragraph
        assert [entry.kind for entry in comparison.entries] == ["tuned earlier", "fixed"]
        assert "leave out the luck of the search" in " ".join(answer(comparison))

    paragraph, comparison = report("results/space-full/best.yaml", "edited", "learners.er.lr=0.05")
    assert "had chosen" not in paragraph
    assert "For ER, we changed the learning rate by hand after a search." in paragraph
    assert comparison.entries[0].kind == "fixed"
    assert "ER was not tuned" not in paragraph
    assert "beforehand" not in report("results/space-full/best.yaml", "other-method", "learners.er.method=mir")[0]


@pytest.mark.parametrize(
    ("tune_on", "message"),
    [
        ("first_tasks", r"space.yaml:2: tune_on: must be a mapping such as \{first_tasks: 2\}"),
        ("{first_task: 2}", "tune_on.first_task: .*first_tasks"),
        ("{first_tasks: 0}", "tune_on.first_tasks: must be at least 1"),
        ("{first_tasks: 10}", "must be below the stream's number of tasks, which is 10"),
        ("{first_tasks: 3, benchmark: {name: sine, tasks: 3}}", "which is 3"),
        ("{tuning_share: 0.2}", "Write it as benchmark.tuning_share"),
        ("{benchmark: {tasks: 3}}", "tune_on.benchmark: needs a name"),
        ("{benchmark: {name: sine, task: 3}}", "tune_on.benchmark.task: .*tasks"),
        ("{benchmark: {name: sine, network: resnet18}}", "Name it in the main benchmark"),
    ],
)
def test_a_mistake_is_located(tune_on, message):
    with pytest.raises(InputError, match=message):
        spec_of(f"benchmark: sine\ntune_on: {tune_on}\nlearners: {{adam: {{}}}}")


@pytest.mark.parametrize(
    ("settings", "tune_on", "message"),
    [
        ({}, {"first_tasks": 1}, "`tuning_share` says how many"),
        ({"scenario": "split_classes"}, {"first_tasks": 3}, "which is 3"),
        ({"scenario": "split_classes"}, {"benchmark": "sine"}, "is a regression, and `benchmark` is a classification"),
        ({"scenario": "split_classes"}, {"benchmark": {"name": "arrays", "path": "./data.npz"}}, "could see test rows"),
    ],
)
def test_a_mistake_that_only_the_data_shows_is_rejected_before_any_run(local_sweep, settings, tune_on, message):
    np.savez("data.npz", x=np.random.default_rng(0).normal(size=(120, 3)), y=np.arange(120) % 6)
    benchmark = {"name": "arrays", "path": "data.npz", **settings}
    sweep = local_sweep(
        write_spec(Path(), benchmark=benchmark, tune_on=tune_on, learners={"adam": {"lr": LR}}), expect=2
    )
    assert message in sweep.printed


@pytest.mark.parametrize(
    ("tested", "tuned", "is_allowed"),
    [
        ({"test_path": "test.csv"}, {"path": "test.csv"}, False),
        ({"test_path": "test.csv"}, {"path": "train.csv"}, True),
        ({}, {"path": "train.csv", "scaling": "none"}, True),
        ({}, {"path": "train.csv", "test_share": 0.3}, False),
    ],
)
def test_another_benchmark_may_read_the_same_file_unless_it_would_see_test_rows(local_sweep, tested, tuned, is_allowed):
    rng = np.random.default_rng(0)
    for name in ("train.csv", "test.csv"):
        Path(name).write_text("\n".join(["x,y,t", *(f"{rng.normal()},{rng.normal()},{row % 2}" for row in range(60))]))
    table = {"name": "table", "path": "train.csv", "target": "y", "task": "t"}
    file = write_spec(Path(), benchmark=table | tested, tune_on={"benchmark": table | tuned}, learners={"adam": {}})
    printed = local_sweep(file, "--dry-run", expect=0 if is_allowed else 2).printed
    assert ("could see test rows" in printed) != is_allowed


def test_a_learner_that_does_not_fit_the_tested_stream_is_rejected_before_its_search(tmp_path):
    learners = {"joint": {}, "bgd_multihead": {"eta": {"choices": [1, 2]}}}
    benchmark = SINE | {"schedule": "joint"}
    file = write_spec(tmp_path, benchmark=benchmark, tune_on={"benchmark": SINE}, learners=learners)
    assert "bgd_multihead, on the test stream" in command("run", file, "--dry-run", "--output", tmp_path, expect=2)


@pytest.mark.parametrize("order", [None, "sorted"])
def test_the_plan_says_if_a_seeds_first_classes_come_later_for_other_seeds(local_sweep, order):
    np.savez("data.npz", x=np.random.default_rng(0).normal(size=(120, 3)), y=np.arange(120) % 6)
    benchmark = {"name": "arrays", "path": "data.npz", "scenario": "split_classes", "order": order}
    file = write_spec(Path(), benchmark=benchmark, tune_on={"first_tasks": 1}, learners={"adam": {"lr": LR}})
    assert ("Each seed draws its own classes" in local_sweep(file, "--dry-run").printed) == (order is None)


def test_rerun_takes_the_winner_of_the_search_that_has_the_seed(local_sweep):
    local_sweep(write_spec(Path(), learners={"adam": {"lr": LR}}, searches=2, seeds=1, final_seeds=1))
    assert "the same as recorded" in command("rerun", "results/space-full", "adam", "--seed", 11_000)


def test_a_profile_and_an_assignment_change_the_tuning_benchmark_as_they_do_the_main_one():
    text = """
    benchmark: mnist
    tune_on: {benchmark: fashion_mnist}
    learners: {adam: {}}
    profiles: {quick: {tune_on: {benchmark: {tasks: 3}}}, whole: {tune_on: whole_stream}}
    """
    spec = spec_of(text, "tune_on.benchmark.iterations=7", profile="quick")
    values = spec.tune_on.benchmark_values
    assert (spec.tune_on.benchmark, values["tasks"], values["iterations"]) == ("fashion_mnist", 3, 7)
    assert spec_of(document.dump(spec.to_plain())).tune_on == spec.tune_on
    assert spec_of(text, profile="whole").tune_on.is_default
    assert spec_of(text, "tune_on.benchmark=mnist").tune_on.is_default
