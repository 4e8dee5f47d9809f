"""What an edit between two invocations does to a sweep's runs and checkpoints."""

from pathlib import Path

import pytest

from sweeps.store import SweepFolder
from tests.local_sweeps import command, scores
from tests.sweeps.store.projects import CONSTANT, WITH_NETWORK, edit, write_project

FOLDER = Path("results/sweep-full")


def learners_of(invocation):
    return {run.job.learner for run in invocation.computed}


def test_an_edit_to_comments_docstrings_and_formatting_reruns_nothing(local_sweep):
    local_sweep(write_project(".", {"mine": CONSTANT}))
    edit("constant.py", "Predicts `level`", "Always predicts `level`")
    edit("constant.py", "self.level + OFFSET", "(  # The helper's share.\n self.level\n + OFFSET)")
    edit("constant.py", '"a"', "'a'")
    edit("constant.py", "        pass", '        """Do nothing."""')
    Path("constant_helper.py").write_bytes(b"\xef\xbb\xbf# Saved on Windows.\r\nOFFSET=0\r\n")
    again = local_sweep("sweep.yaml")
    assert again.computed == []
    assert "Changed" not in again.printed
    assert "Kept" not in again.printed


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("constant.py", "self.level + OFFSET", "self.level + OFFSET + 1", "its code has changed"),
        ("constant_helper.py", "0", "1", "its code has changed"),
        ("bias.txt", "0", "1", "the file bias.txt has changed"),
    ],
)
def test_an_edit_reruns_that_learner_alone_and_undoing_it_reruns_nothing(local_sweep, file, old, new, reason):
    local_sweep(write_project(".", {"mine": CONSTANT | {"extra": "bias.txt"}, "adam": {}}))
    original = scores(FOLDER)
    edit(file, old, new)
    edited = local_sweep("sweep.yaml")
    assert f"mine: {reason} (2 runs now stale)" in edited.printed
    assert learners_of(edited) == {"mine"}
    assert scores(FOLDER, current=False) == {job: score for job, score in original.items() if job[0] == "mine"}

    edit(file, new, old)
    one_higher = local_sweep("sweep.yaml", "learners.mine.level=1.5", "--learner=mine", output="elsewhere")
    assert [run.result for run in edited.computed] == [run.result for run in one_higher.computed]
    undone = local_sweep("sweep.yaml")
    assert (undone.computed, scores(FOLDER)) == ([], original)
    assert "2 current again" in undone.printed


def test_an_input_that_has_gone_is_asked_for_and_its_runs_stay_current(local_sweep):
    local_sweep(write_project(".", {"mine": CONSTANT | {"extra": "bias.txt"}}))
    Path("bias.txt").unlink()
    assert "mine has run with bias.txt, which is now missing" in local_sweep("sweep.yaml", expect=2).printed
    assert "is complete" in command("status", FOLDER)


def test_after_an_older_spec_is_restored_new_code_gets_none_of_the_unlisted_scores(local_sweep):
    local_sweep(write_project(".", {"mine": CONSTANT}))
    older_spec = (FOLDER / "spec.yaml").read_bytes()
    edit("constant_helper.py", "0", "1")
    local_sweep("sweep.yaml")
    (FOLDER / "spec.yaml").write_bytes(older_spec)
    assert "is older than this run" in command("rerun", FOLDER, "mine", "--config=1", expect=2)

    edit("constant_helper.py", "1", "2")
    local_sweep("sweep.yaml")
    local_sweep("sweep.yaml", output="alone")
    assert list(scores(FOLDER).values()) == list(scores("alone/sweep-full").values())


def test_one_more_file_among_the_choices_leaves_the_others_current(local_sweep):
    local_sweep(write_project(".", {"net": WITH_NETWORK | {"bias": {"choices": ["bias.txt", "./bias.txt"]}}}))
    Path("other.txt").write_text("9")
    more = local_sweep("sweep.yaml", "learners.net.bias={choices: [bias.txt, ./bias.txt, other.txt]}", "configs=3")
    assert [run.job for run in more.computed] == [("net", "search", 2, 0)]


def test_a_run_resumes_from_its_checkpoint(local_sweep):
    local_sweep(write_project(".", {"net": WITH_NETWORK}, final_seeds=1), stop_at_step=4)
    [resumed] = local_sweep("sweep.yaml").computed
    [uninterrupted] = local_sweep("sweep.yaml", output="alone").computed
    assert (resumed.resumed_at_step, resumed.result) == (4, uninterrupted.result)


@pytest.mark.parametrize(("file", "old", "new"), [("bias.txt", "0", "2"), ("biased_net.py", "float(", "2 + float(")])
def test_a_checkpoint_from_before_an_edit_is_not_used(local_sweep, file, old, new):
    local_sweep(write_project(".", {"net": WITH_NETWORK}, final_seeds=1), stop_at_step=4)
    edit(file, old, new)
    [restarted] = local_sweep("sweep.yaml").computed
    [uninterrupted] = local_sweep("sweep.yaml", output="alone").computed
    assert (restarted.resumed_at_step, restarted.result) == (0, uninterrupted.result)
    assert "the same as recorded" in command("rerun", FOLDER, "net")


def test_a_run_that_resumes_across_a_change_of_tacl_is_noted_and_not_reused(local_sweep, monkeypatch):
    local_sweep(write_project(".", {"adam": {}}, final_seeds=1), stop_at_step=4)
    monkeypatch.setattr("sweeps.store.workload._tacl_digest", lambda: "edited")
    assert [run.resumed_at_step for run in local_sweep("sweep.yaml").computed] == [4]
    assert "the source of tacl has changed" in command("status", FOLDER)
    assert [run.resumed_at_step for run in local_sweep("sweep.yaml", "name=other").computed] == [0]


def test_runs_that_are_kept_across_a_change_of_tacl_are_named_in_the_plan_and_the_report(local_sweep, monkeypatch):
    local_sweep(write_project(".", {"adam": {}}))
    monkeypatch.setattr("sweeps.store.workload._tacl_digest", lambda: "edited")
    more = local_sweep("sweep.yaml", "final_seeds=3")
    assert len(more.computed) == 1
    assert "Kept       adam: 2 runs" in more.printed
    with SweepFolder(FOLDER).locked():  # so that MLflow is left alone
        command("report", FOLDER)
    assert "the source of tacl has changed" in (FOLDER / "report" / "index.html").read_text()


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [("bias.txt", "0", "9", "the file bias.txt has changed"), ("line.py", "40, 1", "50, 1", "code has changed")],
)
def test_a_change_to_a_benchmark_that_loads_nothing_is_rejected(local_sweep, file, old, new, reason):
    local_sweep(write_project(".", {"adam": {}}, benchmark={"name": "line.py:Line", "path": "bias.txt"}))
    records = (FOLDER / "records.jsonl").read_bytes()
    edit(file, old, new)
    assert reason in local_sweep("sweep.yaml", "final_seeds=3", expect=2).printed
    assert (FOLDER / "records.jsonl").read_bytes() == records


def test_a_subclass_of_joint_is_the_same_bound_also_without_its_code(local_sweep):
    Path("my_joint.py").write_text("from tacl.what_how import Joint\nclass MyJoint(Joint): pass")
    invocation = local_sweep(
        write_project(".", {"joint": {}, "mine": {"method": "my_joint.py:MyJoint+sgd"}, "sgd": {}})
    )
    results = {
        label: [r.result.score for r in invocation.computed if r.job.learner == label]
        for label in ("joint", "mine", "sgd")
    }
    assert results["mine"] == pytest.approx(results["joint"], rel=1e-6)  # Only Joint itself has hand-derived gradients.
    assert results["mine"] != pytest.approx(results["sgd"], rel=1e-5)
    Path("my_joint.py").unlink()
    assert "mine (bound)" in command("status", FOLDER)
