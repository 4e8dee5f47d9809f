"""Instances of the What & How framework (section 3.1), by name."""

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
