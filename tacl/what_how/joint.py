from dataclasses import dataclass, replace

from tacl.what_how.plain import Plain


@dataclass(frozen=True)
class Joint(Plain):
    """The usual bound: the plain network, on the examples that the other learners get, shuffled together."""

    traits = replace(Plain.traits, shuffled=True)
