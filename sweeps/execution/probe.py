"""Times a few steps of each learner before a sweep starts, in a child process, as user code may exit, crash or hang.

The child runs this module. It reads one pickled request from stdin, and prints a JSON line for each learner: its label,
and either the seconds of a whole run or the text of an InputError.
"""

import importlib
import json
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Mapping
from functools import partial

from sweeps.execution import forking
from tacl.benchmarks.base import Arrays, Dataset
from tacl.core import InputError, Precision, prepare_process, torch
from tacl.experiment import Experiment, Run

_SECONDS_PER_LEARNER = 0.3
_TIMEOUT_SECONDS = 60


class Probe:
    """A child process that answers one request. It starts at once, to import torch while the driver loads the data."""

    def __init__(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )

    def seconds_per_run(
        self, experiments: Mapping[str, Experiment], dataset: Dataset, device: str, threads: int, precision: Precision
    ) -> dict[str, float]:
        """Return, by label, the estimated seconds of a whole run of each experiment.

        Experiments that fail are left out, since their real runs will report the failure. So are those that the child
        does not reach before it dies or times out, and all of them if `device` is a GPU that this machine lacks.

        Raises:
            InputError: If an experiment raises one.
        """
        data = {experiment.split: dataset.arrays(experiment.split) for experiment in experiments.values()}
        request = pickle.dumps((experiments, data, device, threads, precision))
        try:
            printed, _ = self._child.communicate(request, _TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired as timeout:
            printed = timeout.stdout or b""
        finally:
            self.close()
        answers = dict(json.loads(line) for line in printed.splitlines())
        for label, answer in answers.items():
            if isinstance(answer, str):
                raise InputError(f"{label}: {answer}")
        return answers

    def close(self) -> None:
        """End the child process."""
        self._child.kill()
        self._child.wait()


def _estimate_run_seconds(experiment: Experiment, data: Arrays, device: str) -> float:
    run = Run(experiment, data, device, full_evaluation=False)
    # Two steps are not typical: the first has no context batch, and the second pays for one-time work.
    run.advance(0)
    run.advance(0)
    first_step = run.steps_done
    start = time.perf_counter()
    run.advance(_SECONDS_PER_LEARNER)
    run.learner.is_finite()  # Waits for a GPU to finish.
    seconds_per_step = (time.perf_counter() - start) / max(1, run.steps_done - first_step)
    if experiment.user_components and run.problem.has_tasks and not run.diverged:
        run.evaluator.score(run.learner, task=0, adapted=True)  # It rejects user code that evaluation would change.
    return seconds_per_step * run.all_steps


def _answer_request() -> None:
    """In the child, read the request and write the answers."""
    answers_descriptor = os.dup(1)
    importlib.import_module("torch")  # Before the wait for the request.
    os.dup2(2, 1)  # What user code prints must not mix with the answers.
    experiments, data, device, threads, precision = pickle.load(sys.stdin.buffer)

    def answer(labels: list[str]) -> None:
        prepare_process(threads, precision)
        if device != "cpu" and not torch.cuda.is_available():
            return
        for label in labels:
            try:
                experiment = experiments[label]
                seconds_or_error: float | str = _estimate_run_seconds(experiment, data[experiment.split], device)
            except InputError as error:
                seconds_or_error = str(error)
            except (Exception, SystemExit):
                continue
            os.write(answers_descriptor, json.dumps([label, seconds_or_error]).encode() + b"\n")

    # User code may change any global state, so no other learner follows it in the same process.
    with_user_code = [label for label, experiment in experiments.items() if experiment.user_components]
    built_in = [label for label in experiments if label not in with_user_code]
    *earlier_groups, last_group = [built_in, *([label] for label in with_user_code)]
    if earlier_groups and device == "cpu":
        forking.preload_libraries()
    for group in earlier_groups:
        forking.fork(partial(answer, group)).join()
    answer(last_group)


if __name__ == "__main__":
    _answer_request()
    os._exit(0)  # The driver is waiting, so skip the interpreter's clean-up.
