"""Schedules, and the streams of batches that they produce."""

import numpy as np
import pytest
import torch

from tacl import Batch, InputError, Problem, Task
from tacl.catalog import BenchmarkChoice
from tacl.experiment.schedule import Schedule
from tacl.experiment.stream import stream
from tests.helpers import TINY_SINE, finished, new_run

SCHEDULES = ["blocks", "joint", {"recurring": 0.9}, {"gradual": 0.25}]


def numbered_problem(iterations=40, sizes=(1000, 700, 900), epochs=None):
    """Return a problem in which each example's x is a unique number, and its y is its task."""
    examples = [Batch(torch.arange(size) + 1000 * task, torch.full((size,), task)) for task, size in enumerate(sizes)]
    return Problem(None, "mse", [Task(batch, batch) for batch in examples], 10, iterations, 1, epochs)


def whole_stream(problem, schedule, start=0):
    """Return all batches from `start` on, stacked to `[steps, batch]`."""
    batches = [batch for _, batch in stream(problem, schedule, 0, start)]
    return Batch(torch.stack([batch.x for batch in batches]), torch.stack([batch.y for batch in batches]))


@pytest.mark.parametrize("setting", SCHEDULES)
def test_a_stream_resumes_from_any_step(setting):
    problem = numbered_problem(sizes=(1000, 25, 900))
    schedule = Schedule.of(problem, setting, seed=0)
    x = whole_stream(problem, schedule).x
    assert x.shape == (120, 10)
    assert torch.equal(x[47:], whole_stream(problem, schedule, start=47).x)


@pytest.mark.parametrize("setting", SCHEDULES)
def test_a_shuffled_schedule_has_the_same_examples_and_mixes_all_tasks_from_the_start(setting):
    problem = numbered_problem(sizes=(1000, 25, 900))
    schedule = Schedule.of(problem, setting, seed=0)
    original = whole_stream(problem, schedule)
    shuffled = whole_stream(problem, schedule.shuffled(0))
    assert torch.equal(original.x.flatten().sort().values, shuffled.x.flatten().sort().values)
    assert torch.equal(shuffled.y[:5].unique(), original.y.unique())


def test_one_epoch_shows_each_example_once():
    problem = numbered_problem(epochs=1)
    x = whole_stream(problem, Schedule.of(problem, "blocks", 0)).x
    assert len(x.unique()) == x.numel() == 2600


def test_a_recurring_task_stays_with_the_given_probability():
    problem = numbered_problem(2000)
    tasks = whole_stream(problem, Schedule.of(problem, {"recurring": 0.9}, 0)).y[:, 0]
    assert float((tasks[1:] == tasks[:-1]).float().mean()) == pytest.approx(0.9, abs=0.015)
    assert tasks.bincount().min() > 1500


def test_a_recurring_schedule_with_probability_zero_switches_at_every_step_and_never_mixes_tasks():
    problem = numbered_problem()
    tasks = whole_stream(problem, Schedule.of(problem, {"recurring": 0}, 0)).y
    assert (tasks == tasks[:, :1]).all()
    assert (tasks[1:] != tasks[:-1]).all()


def test_gradual_shares_cross_linearly():
    problem = numbered_problem()
    schedule = Schedule.of(problem, {"gradual": 0.25}, 0)
    mean_task = whole_stream(problem, schedule).y.float().mean(1).numpy()
    assert np.abs(mean_task - np.interp(np.arange(120) + 0.5, [30, 50, 70, 90], [0, 1, 1, 2])).max() <= 0.1
    assert schedule.evaluation_points == [(30, [0]), (70, [0, 1]), (120, [0, 1, 2])]


@pytest.mark.parametrize("setting", SCHEDULES)
def test_summaries_that_need_sequential_tasks_are_left_out_of_other_schedules(setting):
    result = finished(new_run("er", TINY_SINE | {"schedule": setting}, score="anytime"))
    is_sequential = setting in ("blocks", {"gradual": 0.25})
    assert result.score == result.summaries["anytime_score"]
    assert bool(result.matrix) == is_sequential
    assert ("forgetting" in result.summaries) == is_sequential
    assert ("forward_transfer" in result.summaries) == is_sequential
    assert ("recovery_steps" in result.summaries) == (setting == "blocks")


def test_the_oracle_follows_recurring_tasks():
    assert finished(new_run("bgd_multihead", TINY_SINE | {"schedule": {"recurring": 0.5}})).status == "ok"


def test_the_oracle_rejects_batches_that_mix_tasks():
    with pytest.raises(InputError, match="mixes tasks"):
        new_run("bgd_multihead", TINY_SINE | {"schedule": {"gradual": 0.5}})


@pytest.mark.parametrize("setting", ["recurring", {"recurring": 1}, {"gradual": 0.6}, {"gradual": 0.1, "joint": 1}, 3])
def test_an_invalid_schedule_setting_is_rejected(setting):
    with pytest.raises(InputError, match=r"schedule: .*must be"):
        BenchmarkChoice.named("sine", {"schedule": setting})


@pytest.mark.parametrize("setting", ["shuffled", {"cyclic": 0.5}, {"gradual": 0.1, "joint": 1}, {}, None])
def test_an_unknown_schedule_is_an_error_that_names_the_known_ones(setting):
    with pytest.raises(InputError, match=r"unknown schedule .*blocks, gradual, recurring, joint"):
        Schedule.of(numbered_problem(), setting, 0)


@pytest.mark.parametrize("kind", ["gradual", "recurring"])
def test_a_schedule_that_lacks_its_number_is_an_error(kind):
    with pytest.raises(InputError, match=f"{kind} schedule needs a number"):
        Schedule.of(numbered_problem(), kind, 0)
