from replay import Replay
from tacl.contracts import check_learner

check_learner(Replay())
