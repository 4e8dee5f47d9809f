"""The definition, traced once and compiled: for any small network and any What & How, on a CPU.

tracing → lowering, with schedule → loops, with arithmetic → program
"""

from tacl.fast.compiled.compiled_model import CompiledMetaModel
