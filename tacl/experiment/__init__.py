"""One run of one learner on one benchmark with one seed: its stream of batches, its evaluation and its result.

Start at `single_run.Run`. It streams the batches (`stream`) that a `schedule` prescribes, has an `evaluation_log` score
the learner along the way (`evaluation`), and ends with a `result` that includes the `summaries`.
"""

from tacl.experiment.evaluation import RELEARNING_STEPS
from tacl.experiment.evaluation_log import SCORE_DESCRIPTIONS, ScoreName
from tacl.experiment.no_change import no_change_score
from tacl.experiment.result import Result
from tacl.experiment.single_run import Experiment, Run
