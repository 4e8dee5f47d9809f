"""Replay memories, which mix stored examples into each step. `MEMORIES` maps names to classes.

A memory holds only settings, and the learner keeps its `Reservoir`. It works by adding terms to the loss, so it can be
combined with any What & How and any rule. `tacl.memory.base.Memory` is the interface, and `ER` a base class to extend.
"""

from tacl.memory.base import LearnerView
from tacl.memory.derpp import DERPP
from tacl.memory.er import ER
from tacl.memory.er_ace import ERACE
from tacl.memory.mir import MIR
from tacl.memory.reservoir import Reservoir
from tacl.objective import Term

MEMORIES: dict[str, type] = {"er": ER, "derpp": DERPP, "er_ace": ERACE, "mir": MIR}
