"""The settings of Continual-MAML. Its training loop is in `tacl.learners.continual_maml`."""

from dataclasses import dataclass

from tacl.core import Count, NonNegative, Positive, Repeats
from tacl.what_how.maml import MAML


@dataclass(frozen=True)
class CMAML(MAML):
    """Continual-MAML (Caccia et al. 2020): MAML that detects task boundaries, and updates θ only there.

    Fast weights w make the predictions, and keep adapting to each batch. With A(θ) the weights newly adapted to the
    batch from the meta parameters θ, there is a boundary where:

        L(w) − L(A(θ)) > γ

    The rule then takes one MAML step on two halves of the examples kept since the last boundary, weighted by
    1 − exp(−modulation·L), and w restarts from θ. A learner with the method `cmaml` does all this. The methods of this
    class are those of `MAML`.

    Args:
        lambda_in: The inner step size λ_in.
        inner_steps: The number of inner steps on each batch.
        inner_reduction: Whether L is the `"mean"` or the `"sum"` of the context's losses.
        first_order: Treat the inner gradients as constants in the meta gradient, which is cheaper but approximate.
        inner_clip: The greatest length of one inner step, or None for no limit.
        gamma: The threshold γ for a boundary. A lower one detects more.
        modulation: The factor in the weight of the meta step. With a lower one, a task with a low loss changes θ less.
        kept: The largest number of examples to keep since the last boundary.
    """

    inner_steps: Repeats = 1
    gamma: NonNegative = 0.5
    modulation: Positive = 1.0
    kept: Count = 256
