"""One run: the stream, the evaluation, and the result."""

from tacl.experiment.evaluation import RELEARNING_STEPS
from tacl.experiment.evaluation_log import SCORES_IN_WORDS, ScoreName
from tacl.experiment.result import Result
from tacl.experiment.single_run import Experiment, Run
