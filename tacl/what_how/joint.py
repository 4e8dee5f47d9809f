"""Joint training, the usual upper bound for continual learners."""

from dataclasses import dataclass, replace

from tacl.what_how.plain import Plain


@dataclass(frozen=True)
class Joint(Plain):
    """The plain network, trained on the same examples as the other learners, but with all tasks shuffled together.

    It has no forgetting to overcome, so reports mark it as a bound, and it does not compete. The class only
    declares this in `traits`, and a run does the shuffling.
    """

    traits = replace(Plain.traits, shuffled=True)
