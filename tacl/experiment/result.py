"""What one run measured, as plain data."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from tacl.experiment.evaluation import Fit, Moment, Score


@dataclass(frozen=True)
class Result:
    """`score` is of the kind that the experiment names. For a diverged run it is the trivial score."""

    status: Literal["ok", "diverged"]
    score: float
    steps: int
    scores: list[Score] = field(default_factory=list)
    summaries: dict[str, float] = field(default_factory=dict)
    online_steps: list[int] = field(default_factory=list)
    online: list[float | None] = field(default_factory=list)
    replay: list[float | None] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)
    matrix: list[list[float | None]] = field(default_factory=list)  # each task before the stream, and after each task

    def task_scores(self, moment: Moment, adapted: bool = True) -> list[float | None]:
        return [row.score for row in sorted(self.scores) if row.moment == moment and row.adapted == adapted]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Result:
        rows: dict[str, Any] = {
            "scores": list(map(Score._make, data["scores"])),
            "fits": list(map(Fit._make, data["fits"])),
        }
        return cls(**data | rows)
