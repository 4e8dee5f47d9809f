"""Faster ways to compute what `MetaModel` defines: derived by hand for the paper's networks, and compiled."""

from tacl.fast.compiled import CompiledMetaModel
from tacl.fast.hand_derived import best_meta_model
