"""A custom learner that goes wrong in the ways that real ones do."""

import ctypes
import os
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import torch


@dataclass
class Troubled:
    """A learner with one chosen fault. The slow faults happen only in a Ray worker, so that the probe skips them.

    Attributes:
        trouble: The name of the fault.
        knob: A hyperparameter to search. For "hoards once", the memory to take, in hundreds of megabytes.
        marker: For a fault that happens once, a file that shows that it has happened.
        seconds: For "is slow", the length of a slow step.
        message: For "raises", the exception's text, in place of one with the knob's value.
    """

    trouble: str
    knob: float = 0.0
    marker: str = ""
    seconds: float = 0.0
    message: str = ""

    def start(self, network, loss, rng):
        self.in_worker = sys.argv[0].endswith("default_worker.py")
        self.steps = 0

    def predict(self, x):
        return x * (float("nan") if self.trouble == "diverges" else self.knob)

    def observe(self, x, y):
        self.steps += 1
        if self.trouble == "raises" or (self.trouble == "raises for most" and self.knob > 1e-4):
            raise RuntimeError(self.message or f"the knob is at {self.knob}")
        if self.trouble == "exits":
            sys.exit()
        if self.trouble == "segfaults":
            ctypes.string_at(0)
        if self.trouble == "has no kernel":
            raise torch.AcceleratorError("CUDA error: no kernel image is available for execution on the device")
        if self.in_worker:
            self.misbehave_in_worker()

    def misbehave_in_worker(self):
        if self.trouble == "hangs" and self.knob and self.steps == 3:
            ctypes.PyDLL(None).sleep(10_000)  # PyDLL keeps the GIL.
        if self.trouble == "is slow" and self.steps in (1, 4):
            time.sleep(self.seconds)
        if self.trouble.endswith("once") and not Path(self.marker).exists():
            Path(self.marker).touch()
            if self.trouble == "dies once":
                os.kill(os.getpid(), signal.SIGKILL)
            hoard = []
            for _ in range(int(self.knob)):
                hoard.append(b"x" * 10**8)
                time.sleep(0.05)
            time.sleep(30)
