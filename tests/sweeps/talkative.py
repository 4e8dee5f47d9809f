"""A custom learner that prints in every way, reports a diagnostic, and can be saved."""

import ctypes
import logging
import os
import sys
import time
from dataclasses import dataclass

import torch


@dataclass
class Talkative:
    """Predicts the running mean of the targets.

    Attributes:
        lines: How many further lines it prints at each step.
        ending: "crashes" or "hangs" after it has printed, but only in a Ray worker.
        seconds: How long each step takes in a Ray worker.
    """

    lines: int = 0
    ending: str = ""
    seconds: float = 0.0

    def start(self, network, loss, rng):
        self.mean, self.steps = torch.zeros(()), 0
        print("a private row, from s3://key:hunter2@bucket/rows")
        print("to stderr", file=sys.stderr)
        os.write(1, b"from C \xff\n")
        logging.getLogger("mine").info("logged")

    def predict(self, x):
        return self.mean.expand(len(x), 1)

    def observe(self, x, y):
        self.steps += 1
        self.mean = self.mean.lerp(y.mean(), 1 / self.steps)
        print(f"step {self.steps}\n" * self.lines, end="")
        if sys.argv[0].endswith("default_worker.py"):
            time.sleep(self.seconds)
            if self.ending == "crashes":
                ctypes.string_at(0)
            if self.ending == "hangs" and self.steps == 4:
                time.sleep(10_000)

    def diagnostics(self):
        return {"count/steps": self.steps}

    def state_dict(self):
        return {"mean": self.mean, "steps": self.steps}

    def load_state_dict(self, state):
        self.mean, self.steps = state["mean"], state["steps"]
