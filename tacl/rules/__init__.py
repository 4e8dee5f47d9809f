"""Rules that learn and protect the meta parameters (section 3.2), by name."""

from tacl.rules.adam import Adam
from tacl.rules.bgd import BGD
from tacl.rules.mas import MAS
from tacl.rules.online_ewc import OnlineEWC
from tacl.rules.sgd import SGD

RULES: dict[str, type] = {"bgd": BGD, "adam": Adam, "sgd": SGD, "online_ewc": OnlineEWC, "mas": MAS}
