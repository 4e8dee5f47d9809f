"""One run of one learner on one benchmark with one seed: its stream of batches, its evaluation and its result.

Start at `single_run.Run`, which `setup.Experiment` describes. After any `pretraining`, it streams the batches
(`stream`) that a `schedule` prescribes. It keeps `online_scores`, and has an `evaluation_log` score the learner along
the way (`evaluation`). It ends with a `result`, which includes the `summaries`, the `diagnostics`, the `costs` and the
cause of any `divergence`. `saved_state` stores its learner.
"""

from tacl.experiment.evaluation import RELEARNING_STEPS
from tacl.experiment.evaluation_log import SCORE_DESCRIPTIONS, ScoreName
from tacl.experiment.no_change import no_change_score
from tacl.experiment.result import Result
from tacl.experiment.setup import Experiment
from tacl.experiment.single_run import Run
