"""The result of one run, as plain data that can be stored as JSON."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from tacl.core.step_path import StepPath
from tacl.experiment.diagnostics import Curves
from tacl.experiment.divergence import Divergence
from tacl.experiment.evaluation import Fit, Moment, Score


@dataclass(frozen=True)
class Result:
    """Everything that one run measured. In the lists, None marks a value that was not finite.

    Attributes:
        status: Whether the run finished normally or diverged.
        score: The run's score, of the kind that the experiment names. A diverged run has the baseline score.
        steps: The number of steps taken.
        scores: Each task's scores right after it was learned, and at the end of the stream.
        summaries: Statistics such as forgetting, by name. See `summaries.summarize`.
        online_steps: The step of each point of `online`.
        online: The curve of online scores, downsampled by averaging.
        replay: The relearning curve. See `Evaluator.relearning_curve`.
        fits: Predictions to plot, for one-dimensional regression.
        matrix: Every task's score before the stream (row 0) and after each task (the other rows).
        online_is_held_out: Whether the online scores are of held-out examples, and not of the training batches. Data
            with no tasks needs none, as it is streamed once. With tasks, it is false only for runs of release 0.1.0.
        divergence: Where a diverged run began to diverge. Runs of release 0.1.0 lack this and the fields below.
        state_bytes: The size of what learning has changed, at the end of a run that did not diverge.
        seconds_per_step: The mean time to predict and to learn one batch.
        step_path: How most of the steps were computed. A custom learner has none.
        diagnostic_steps: The step of each point of the diagnostics. Like the time, it depends on the machine's speed.
        diagnostics: The learner's diagnostics, by name.
    """

    status: Literal["ok", "diverged"]
    score: float
    steps: int
    scores: list[Score] = field(default_factory=list)
    summaries: dict[str, float] = field(default_factory=dict)
    online_steps: list[int] = field(default_factory=list)
    online: list[float | None] = field(default_factory=list)
    replay: list[float | None] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)
    matrix: list[list[float | None]] = field(default_factory=list)
    online_is_held_out: bool = False
    divergence: Divergence | None = None
    state_bytes: int | None = field(default=None, compare=False)
    seconds_per_step: float | None = field(default=None, compare=False)
    step_path: StepPath | None = field(default=None, compare=False)
    diagnostic_steps: list[int] = field(default_factory=list, compare=False)
    diagnostics: Curves = field(default_factory=dict, compare=False)

    def task_scores(self, moment: Moment, adapted: bool = True) -> list[float | None]:
        """Return the scores at `moment` in task order, with or without a context batch. Empty if not measured."""
        return [row.score for row in sorted(self.scores) if row.moment == moment and row.adapted == adapted]

    def diagnostic_points(self, name: str) -> list[tuple[int, float | None]]:
        """Return the step and the value of each sample of a diagnostic. There are none if the run lacks it."""
        return list(zip(self.diagnostic_steps, self.diagnostics.get(name, []), strict=False))

    def to_json(self) -> dict[str, Any]:
        """Return the fields as a dict that `json.dumps` accepts."""
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Result:
        """Rebuild a result from what `to_json` returned, in which JSON has turned the named tuples into lists."""
        fields = dict(data)
        fields["scores"] = [Score(*row) for row in data["scores"]]
        fields["fits"] = [Fit(*row) for row in data["fits"]]
        if data.get("divergence"):
            fields["divergence"] = Divergence(*data["divergence"])
        return cls(**fields)
