import numpy as np
import pytest
import torch

from tacl import Batch, InputError, Problem, Task
from tacl.catalog import BenchmarkChoice
from tacl.experiment.schedule import Schedule
from tacl.experiment.stream import stream
from tests.helpers import TINY_SINE, finished, new_run

SCHEDULES = ["blocks", "joint", {"recurring": 0.9}, {"gradual": 0.25}]


def problem(iterations=40, sizes=(1000, 700, 900), epochs=None):
    """Each x is its own number, and y is its task."""
    tasks = [Batch(torch.arange(size) + 1000 * t, torch.full((size,), t)) for t, size in enumerate(sizes)]
    return Problem(None, "mse", [Task(each, each) for each in tasks], 10, iterations, 1, epochs)


def streamed(problem, schedule, start=0):
    x, y = zip(*(batch for _, batch in stream(problem, schedule, 0, start)), strict=True)
    return torch.stack(x), torch.stack(y)


@pytest.mark.parametrize("setting", SCHEDULES)
def test_a_stream_goes_on_from_any_step_and_its_shuffle_has_the_same_examples(setting):
    small = problem(sizes=(1000, 25, 900))
    schedule = Schedule.of(small, setting, seed=0)
    x, shuffled = streamed(small, schedule)[0], streamed(small, schedule.shuffled(0))[0]
    assert x.shape == (120, 10)
    assert torch.equal(x[47:], streamed(small, schedule, start=47)[0])
    assert torch.equal(x.flatten().sort()[0], shuffled.flatten().sort()[0])
    assert len((shuffled[:5] // 1000).unique()) == len((x // 1000).unique())


def test_one_epoch_shows_each_example_once():
    x, _ = streamed(once := problem(epochs=1), Schedule.of(once, "blocks", 0))
    assert len(x.unique()) == x.numel() == 2600


def test_a_recurring_task_stays_with_the_given_probability():
    tasks = streamed(long := problem(2000), Schedule.of(long, {"recurring": 0.9}, 0))[1][:, 0]
    assert float((tasks[1:] == tasks[:-1]).float().mean()) == pytest.approx(0.9, abs=0.015)
    assert tasks.bincount().min() > 1500


def test_gradual_shares_cross_linearly():
    schedule = Schedule.of(problem(), {"gradual": 0.25}, 0)
    mean_task = streamed(problem(), schedule)[1].float().mean(1).numpy()
    assert np.abs(mean_task - np.interp(np.arange(120) + 0.5, [30, 50, 70, 90], [0, 1, 1, 2])).max() <= 0.1
    assert schedule.evaluation_points == [(30, [0]), (70, [0, 1]), (120, [0, 1, 2])]


@pytest.mark.parametrize("setting", SCHEDULES)
def test_summaries_that_need_an_order_are_left_out_without_one(setting):
    result = finished(new_run("er", TINY_SINE | {"schedule": setting}, score="anytime"))
    in_order = setting in ("blocks", {"gradual": 0.25})
    assert result.score == result.summaries["anytime_score"]
    assert {bool(result.matrix), "forgetting" in result.summaries, "forward_transfer" in result.summaries} == {in_order}
    assert ("recovery_steps" in result.summaries) == (setting == "blocks")


def test_the_oracle_follows_recurring_tasks_and_refuses_mixed_batches():
    assert finished(new_run("bgd_multihead", TINY_SINE | {"schedule": {"recurring": 0.5}})).status == "ok"
    with pytest.raises(InputError, match="mixes tasks"):
        new_run("bgd_multihead", TINY_SINE | {"schedule": {"gradual": 0.5}})


@pytest.mark.parametrize("setting", ["recurring", {"recurring": 1}, {"gradual": 0.6}, {"gradual": 0.1, "joint": 1}, 3])
def test_a_wrong_schedule_is_refused(setting):
    with pytest.raises(InputError, match=r"schedule: .*must be"):
        BenchmarkChoice.named("sine", {"schedule": setting})
