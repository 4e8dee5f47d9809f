"""Task-agnostic continual learning via meta learning (He et al. 2019).

The names below, and those that docs/own-data-and-code.md lists, are the public interface. Everything else may change.
"""

from tacl import _moved
from tacl.benchmarks.base import Dataset, Problem, Task
from tacl.core import Batch, DivergenceError, InputError, Model, Objective
from tacl.learner import Learner

__all__ = ["Batch", "Dataset", "DivergenceError", "InputError", "Learner", "Model", "Objective", "Problem", "Task"]

_moved.serve_old_names()
