"""Reads a search-space file, and turns it into a validated `Spec`: the description of one sweep.

`document` parses the YAML, `overlays` applies the profile and `--set`, and `resolve` validates the result into the
dataclasses of `resolved`, `learner_spec` and `protocol`. `Request.read` does all three. Every error names the file,
the line and the key.

Nothing here imports torch, Ray, Optuna or MLflow, so a mistake in a file is reported at once.
"""

from sweeps.spec.dimensions import Choice, Dimension, Range
from sweeps.spec.document import Node
from sweeps.spec.learner_spec import EarlierSearch, LearnerSpec
from sweeps.spec.protocol import Stage, TuneOn, split_of
from sweeps.spec.request import Request
from sweeps.spec.resolved import Resources, Sampler, Spec
