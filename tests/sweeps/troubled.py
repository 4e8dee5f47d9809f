"""Learners that go wrong in the ways that real ones do, but only inside a Ray worker."""

import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Troubled:
    trouble: str
    knob: float = 0.0
    marker: str = ""

    def start(self, network, loss, rng):
        self.in_worker = sys.argv[0].endswith("default_worker.py")

    def predict(self, x):
        return x * (float("nan") if self.trouble == "diverges" else self.knob)

    def observe(self, x, y):
        if self.trouble == "raises" or (self.trouble == "raises for most" and self.knob > 1e-4):
            raise RuntimeError(f"the knob is at {self.knob}")
        if self.in_worker and self.trouble == "dies once" and not Path(self.marker).exists():
            Path(self.marker).touch()
            os.kill(os.getpid(), signal.SIGKILL)
