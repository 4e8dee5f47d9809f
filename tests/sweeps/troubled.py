"""Learners that go wrong in the ways that real ones do. Those that would take long do so only inside a Ray worker."""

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
    trouble: str
    knob: float = 0.0
    marker: str = ""
    seconds: float = 0.0

    def start(self, network, loss, rng):
        self.in_worker, self.steps = sys.argv[0].endswith("default_worker.py"), 0

    def predict(self, x):
        return x * (float("nan") if self.trouble == "diverges" else self.knob)

    def observe(self, x, y):
        self.steps += 1
        if self.trouble == "raises" or (self.trouble == "raises for most" and self.knob > 1e-4):
            raise RuntimeError(f"the knob is at {self.knob}")
        if self.trouble == "exits":
            sys.exit()
        if self.trouble == "segfaults":
            ctypes.string_at(0)
        if self.trouble == "has no kernel":
            raise torch.AcceleratorError("CUDA error: no kernel image is available for execution on the device")
        if self.in_worker:
            self.in_a_worker()

    def in_a_worker(self):
        if self.trouble == "hangs" and self.knob and self.steps == 3:
            ctypes.PyDLL(None).sleep(10_000)  # with the GIL held
        if self.trouble == "is slow" and self.steps in (1, 4):
            time.sleep(self.seconds)
        if self.trouble.endswith("once") and not Path(self.marker).exists():
            Path(self.marker).touch()
            if self.trouble == "dies once":
                os.kill(os.getpid(), signal.SIGKILL)
            hoard = []
            for _ in range(int(self.knob)):  # megabytes, in hundreds
                hoard.append(b"x" * 10**8)
                time.sleep(0.05)
            time.sleep(30)
