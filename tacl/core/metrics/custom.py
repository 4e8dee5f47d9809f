"""The adapter that lets a run and a report use a custom metric: an object with `score` and `higher_is_better`."""

from dataclasses import dataclass, field
from typing import Any

from tacl.core import global_generators
from tacl.core.errors import InputError
from tacl.core.lazy import Tensor, torch
from tacl.core.losses import MASKED_LOGIT, are_usable
from tacl.core.metrics.families import LinearMetric


@dataclass(frozen=True)
class CustomMetric(LinearMetric):
    """A `Metric` that delegates to the user's object.

    Attributes:
        scorer: That object. A report needs only the other fields, and leaves it None so as to import no user code.
    """

    name: str  # type: ignore[misc]
    higher_is_better: bool  # type: ignore[misc]
    scorer: Any = field(default=None, compare=False)

    is_mean_over_examples = False

    def score(self, outputs: Tensor, y: Tensor) -> Tensor:
        """Return the user's score, or NaN if the outputs have diverged. User code gets copies, on the CPU."""
        is_regression = y.is_floating_point()
        if not are_usable("mse" if is_regression else "cross_entropy", outputs):
            return torch.tensor(torch.nan, device="cpu")
        outputs = outputs.reshape(y.shape) if is_regression else outputs.clamp(min=MASKED_LOGIT)
        with global_generators.seeded(0):
            returned = self.scorer.score(outputs.detach().to("cpu", copy=True), y.to("cpu", copy=True))
        try:
            return torch.tensor(float(returned), dtype=torch.float64, device="cpu")
        except (TypeError, ValueError, RuntimeError):
            raise InputError(
                f"{type(self.scorer).__name__}.score returned {type(returned).__name__}. Return one number."
            ) from None
