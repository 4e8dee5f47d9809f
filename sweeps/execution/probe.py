"""Times a few steps of each learner, in a process of its own: users' code may exit, crash or hang."""

import json
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Mapping

from tacl.benchmarks.base import Arrays
from tacl.core import InputError, Precision, prepare_process, torch
from tacl.experiment import Experiment, Run

_SECONDS_OF_STEPS, _MOST_SECONDS = 0.3, 60


class Probe:
    """It starts at once, so that it imports torch while the driver loads the data."""

    def __init__(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )

    def seconds_per_run(
        self, experiments: Mapping[str, Experiment], data: Arrays, device: str, threads: int, precision: Precision
    ) -> dict[str, float]:
        """For the learners that it gets to. It raises their InputErrors, and leaves all else to their seeds."""
        try:
            printed, _ = self._child.communicate(
                pickle.dumps((experiments, data, device, threads, precision)), _MOST_SECONDS
            )
        except subprocess.TimeoutExpired as late:
            printed = late.stdout or b""
        finally:
            self.close()
        answers = dict(map(json.loads, printed.splitlines()))
        for label, answer in answers.items():
            if isinstance(answer, str):
                raise InputError(f"{label}: {answer}")
        return answers

    def close(self) -> None:
        self._child.kill()
        self._child.wait()


def _measure(experiment: Experiment, data: Arrays, device: str) -> float:
    run = Run(experiment, data, device, full_evaluation=False)
    run.advance(0)  # the first step has no context
    run.advance(0)  # and the second pays for what is done once
    start, first = time.perf_counter(), run.step
    run.advance(_SECONDS_OF_STEPS)
    run.learner.is_finite()  # waits for a GPU
    return (time.perf_counter() - start) / max(1, run.step - first) * run.total_steps


def _serve() -> None:
    answers, has_gpu = os.dup(1), torch.cuda.is_available()
    os.dup2(2, 1)  # users' code may print
    experiments, data, device, threads, precision = pickle.load(sys.stdin.buffer)
    prepare_process(threads, precision)
    for label, experiment in experiments.items() if has_gpu or device == "cpu" else ():
        try:
            answer: float | str = _measure(experiment, data, device)
        except InputError as error:
            answer = str(error)
        except (Exception, SystemExit):
            continue
        os.write(answers, json.dumps([label, answer]).encode() + b"\n")


if __name__ == "__main__":
    _serve()
    os._exit(0)
