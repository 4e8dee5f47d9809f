"""Replay memories, which mix stored examples into each step. `MEMORIES` maps names to classes.

A memory holds only settings, and the learner keeps its `Reservoir`. It works by adding terms to the loss, so it can be
combined with any What & How and any rule.
"""

from tacl.memory.derpp import DERPP
from tacl.memory.er import ER
from tacl.memory.er_ace import ERACE
from tacl.memory.reservoir import Reservoir

MEMORIES: dict[str, type] = {"er": ER, "derpp": DERPP, "er_ace": ERACE}
