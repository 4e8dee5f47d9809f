"""Task-agnostic continual learning via meta learning (He et al. 2019).

The names below and those in `tacl.contracts` are the public interface. Everything else may change.
"""

from tacl.benchmarks.base import Dataset, Problem, Task
from tacl.errors import DivergenceError, InputError
from tacl.learner import Learner
from tacl.model import Batch, Model
from tacl.objective import Objective

__all__ = ["Batch", "Dataset", "DivergenceError", "InputError", "Learner", "Model", "Objective", "Problem", "Task"]
