"""Memories of earlier examples, by name. Each adds terms to the objective, so it serves any What & How and rule."""

from tacl.memory.derpp import DERPP
from tacl.memory.er import ER
from tacl.memory.er_ace import ERACE
from tacl.memory.reservoir import Reservoir

MEMORIES: dict[str, type] = {"er": ER, "derpp": DERPP, "er_ace": ERACE}
