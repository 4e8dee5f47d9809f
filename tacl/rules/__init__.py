"""Rules: the optimizers of the meta parameters (He et al. 2019, section 3.2).

A rule updates one flat vector θ from each batch. `BGD`, `OnlineEWC` and `MAS` also protect what earlier batches taught.
Any rule works with any What & How. `tacl.rules.base.Rule` is the interface, and `RULES` maps names to classes.
"""

from tacl.rules.adam import Adam
from tacl.rules.bgd import BGD
from tacl.rules.mas import MAS
from tacl.rules.online_ewc import OnlineEWC
from tacl.rules.sgd import SGD

RULES: dict[str, type] = {"bgd": BGD, "adam": Adam, "sgd": SGD, "online_ewc": OnlineEWC, "mas": MAS}
