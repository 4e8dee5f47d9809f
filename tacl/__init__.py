"""Task-agnostic continual learning via meta learning (He et al. 2019).

The names below, and those that docs/own-data-and-code.md lists, are the public interface. Everything else may change.
"""

from tacl.benchmarks.base import Dataset, Problem, Task
from tacl.core import DivergenceError, InputError
from tacl.learner import Learner
from tacl.model import Batch, Model
from tacl.objective import Objective

__all__ = ["Batch", "Dataset", "DivergenceError", "InputError", "Learner", "Model", "Objective", "Problem", "Task"]
