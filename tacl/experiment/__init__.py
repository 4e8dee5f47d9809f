"""One run: the stream, the evaluation, and the result."""

from tacl.experiment.evaluation import REPLAY_STEPS
from tacl.experiment.result import Result
from tacl.experiment.scorecard import SCORES_IN_WORDS, ScoreName
from tacl.experiment.single_run import BLOWN_UP, Experiment, Run
