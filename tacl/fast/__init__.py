"""Other ways to compute what `MetaModel` defines: compiled for small networks, and written out for the paper's."""

from tacl.fast.compiled import CompiledMetaModel
from tacl.fast.written import written_or_defined
