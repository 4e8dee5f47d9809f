"""Faster ways to compute what `MetaModel` defines: derived by hand for the paper's networks, and compiled."""

from tacl.fast.compiled import CompiledMetaModel
from tacl.fast.written import written_or_defined
