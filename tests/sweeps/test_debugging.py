"""`rerun --pdb` stops where a run diverged, or where it raises."""

import subprocess
import sys

import pytest

from tests.helpers import write_spec

LEARNER = """
from pathlib import Path

class Doubling:
    def start(self, network, loss, rng):
        self.network, self.steps = network, 0

    def predict(self, x):
        return self.network(x)

    def observe(self, x, y):
        self.steps += 1
        if self.steps == 12:
            raise RuntimeError("a later mistake")
        if self.steps == 5 and not Path("fixed").exists():
            self.network[0].bias.data /= 0
"""


def debug(*commands):
    arguments = [sys.executable, "-m", "sweeps", "rerun", "results/space-full", "mine", "--pdb"]
    return subprocess.run(arguments, input="\n".join([*commands, ""]), text=True, capture_output=True, timeout=300)


@pytest.mark.slow
def test_the_debugger_opens_before_the_step_that_diverged_or_at_an_exception(local_sweep, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONBREAKPOINT", "0")
    (tmp_path / "doubling.py").write_text(LEARNER)
    local_sweep(write_spec(tmp_path, learners={"mine": {"method": "doubling.py:Doubling"}}, final_seeds=1))
    session = debug("p 'steps', learner.steps, tuple(x.shape)", "tbreak learner.observe", "continue", "continue")
    assert "('steps', 4, (8, 1))" in session.stdout
    assert "doubling.py(12)observe()" in session.stdout
    assert "Diverged at step 5: the network's '0.bias' became infinite or NaN" in session.stdout
    assert session.returncode == 0

    (tmp_path / "fixed").touch()
    session = debug("continue", "p 'steps', self.steps", "continue")
    assert "('steps', 12)" in session.stdout
    assert session.returncode == 1
