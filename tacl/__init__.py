"""Task-agnostic continual learning via meta learning (He et al. 2019).

A learner sees one batch after another, and is never given a task id or a task boundary. It infers a task code from the
previous batch (the *What*), predicts with that code (the *How*), and updates its meta parameters with a *rule*, which
plays the part of an optimizer. Start with `Learner`, which does all of this for your own network.

The public interface is the names in `__all__`, the classes in `tacl.rules`, `tacl.what_how`, `tacl.memory` and
`tacl.benchmarks`, and all that `tacl.contracts` and the modules in `__all__` define. Everything else may change.
"""

from tacl import meta_model, model, networks, randomness
from tacl.benchmarks.base import Dataset, Problem, Task
from tacl.core import DivergenceError, InputError
from tacl.learner import Learner
from tacl.model import Batch, Model
from tacl.objective import Objective

__all__ = [
    "Batch",
    "Dataset",
    "DivergenceError",
    "InputError",
    "Learner",
    "Model",
    "Objective",
    "Problem",
    "Task",
    "meta_model",
    "model",
    "networks",
    "randomness",
]
