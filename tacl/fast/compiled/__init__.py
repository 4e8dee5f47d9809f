"""A step, traced once and compiled for this CPU: the autograd reference of any small network, or a hand-derived one.

tracing, with aliasing → lowering, with schedule → loops and transposition, with arithmetic → program
"""

from tacl.fast.compiled.compiled_model import CompiledMetaModel
