"""From a search-space file to a checked `Spec`. Nothing here imports torch, Ray, Optuna or MLflow."""

from sweeps.spec.dimensions import Choice, Dimension, Range
from sweeps.spec.document import Node
from sweeps.spec.request import Request
from sweeps.spec.resolved import LearnerSpec, Resources, Sampler, Spec, Stage, split_of
