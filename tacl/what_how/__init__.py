"""The built-in What & How methods (He et al. 2019, section 3.1).

Each infers a task code from a context batch (What), and turns the code into a predictor (How). They differ in what the
code is: all the weights (`MAML`), masks on the weights (`MetaCoG`), a mix of weight sets (`MetaELLA`), an extra input
(`CAVIA`, `CNP`), or a latent form of the last layer (`LEO`). `Plain` has none.

In the equations, f(·; w) is the network with weights w, and L its loss. `tacl.meta_model.WhatHow` is the interface,
and `WHAT_HOWS` maps names to classes.
"""

from tacl.what_how.cavia import CAVIA
from tacl.what_how.cmaml import CMAML
from tacl.what_how.cnp import CNP
from tacl.what_how.joint import Joint
from tacl.what_how.leo import LEO
from tacl.what_how.maml import MAML
from tacl.what_how.metacog import MetaCoG
from tacl.what_how.metaella import MetaELLA
from tacl.what_how.plain import Plain

WHAT_HOWS: dict[str, type] = {
    "plain": Plain,
    "maml": MAML,
    "metacog": MetaCoG,
    "metaella": MetaELLA,
    "cavia": CAVIA,
    "leo": LEO,
    "cnp": CNP,
    "cmaml": CMAML,
    "joint": Joint,
}
