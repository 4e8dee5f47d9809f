from dataclasses import dataclass

from tacl.core import Count, NonNegative, Positive, Repeats
from tacl.what_how.maml import MAML


@dataclass(frozen=True)
class CMAML(MAML):
    """Continual-MAML, Caccia et al. 2020. It is MAML at a boundary; `learners/continual_maml.py` finds those."""

    inner_steps: Repeats = 1
    gamma: NonNegative = 0.5
    modulation: Positive = 1.0
    kept: Count = 256
