"""How the search went: the best so far, the score against each hyperparameter, and their importances."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import optuna
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from sweeps.report import style
from sweeps.report.latex import symbol
from sweeps.report.prose import seeds_in_words
from sweeps.report.style import Picture
from sweeps.results import Results
from sweeps.search import proposer
from sweeps.search.group import RunGroup
from sweeps.spec import Choice
from sweeps.store import Sweep

_FEWEST_FOR_IMPORTANCE = 6


class SearchFigures:
    def __init__(self, sweep: Sweep) -> None:
        self.standings, self.learners = Results.of(sweep), sweep.spec.learners
        self.metric, self.looks = self.standings.metric, style.looks(self.learners)
        scored = {label: self.standings.searched(each) for label, each in self.learners.items()}
        scored = {
            label: [g for g in groups if self.standings.shared_cost(g) is not None] for label, groups in scored.items()
        }
        self.searched = {label: groups for label, groups in scored.items() if groups}
        seeds = {self.standings.scheduler(self.learners[label]).shared_seeds for label in self.searched}
        shared = seeds_in_words(seeds or [1])
        self.on_shared_seeds = f"validation score on the {shared} that all configs share"

    def __iter__(self) -> Iterator[Picture]:
        if self.searched:
            yield self._best_so_far()
            yield self._slices()
        if importances := self._importances():
            yield self._importance_bars(importances)

    def _best_so_far(self) -> Picture:
        figure, ((ax,),) = style.grid(1, 1)
        handles = {}
        for label, groups in self.searched.items():
            best = list(accumulate(map(self._score, groups), max if self.metric.higher_is_better else min))
            look: dict[str, Any] = self.looks[label]._asdict()
            (handles[self.learners[label].proper_title],) = ax.step(range(1, len(best) + 1), best, where="post", **look)
        ax.set_xlabel("configs tried")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        self._score_axis(ax, "best validation")
        style.legend(figure, handles)
        return Picture("best_so_far", f"The best {self.on_shared_seeds}.", figure)

    def _score(self, group: RunGroup) -> float:
        return self.standings.metric.score_from_cost(self.standings.shared_cost(group) or 0)

    def _slices(self) -> Picture:
        columns = max(len(self.learners[label].space) for label in self.searched)
        figure, axes = style.grid(len(self.searched), columns, width=2.4, height=2.0, sharey="row")
        for row, (label, groups) in zip(axes, self.searched.items(), strict=True):
            for ax, key in zip(row, self.learners[label].space, strict=False):
                self._slice(ax, label, key, groups)
            for unused in row[len(self.learners[label].space) :]:
                unused.remove()
            row[0].set_title(style.literal(self.learners[label].proper_title), loc="left")
            self._score_axis(row[0], "validation")
        caption = (
            f"Each config's {self.on_shared_seeds}. A cross had a seed that diverged or failed, a hollow marker was "
            "dropped by racing, and the star won."
        )
        if any(self.learners[label].reference is not None for label in self.searched):
            caption += " The dashed line is the reference's value, and the ring its score."
        return Picture("score_by_hyperparameter", caption, figure)

    def _slice(self, ax: Axes, label: str, key: str, groups: list[RunGroup]) -> None:
        dimension, best = self.learners[label].space[key], self.standings.best(groups)
        color, marker = self.looks[label]

        def place(value: Any) -> Any:
            return dimension.choices.index(value) if isinstance(dimension, Choice) else value

        def draw(chosen: list[RunGroup], **look: object) -> None:
            x = [place(group.config.values[key]) for group in chosen]
            ax.plot(x, list(map(self._score, chosen)), linestyle="", **look)  # type: ignore[arg-type]

        draw([g for g in groups if g.is_healthy and not g.dropped], marker=marker, color=color)
        draw([g for g in groups if g.is_healthy and g.dropped], marker=marker, color=color, markerfacecolor="none")
        draw([g for g in groups if not g.is_healthy], marker="x", color="#555555", markersize=5)
        draw([best] if best else [], marker="*", color=color, markersize=12, markeredgecolor="black")
        reference = self.standings.spec.reference_values(self.learners[label])
        if reference and (reference[key] in dimension if isinstance(dimension, Choice) else reference[key]):
            ax.axvline(place(reference[key]), color="#555555", linestyle="--", linewidth=0.8, zorder=1)
        draw([g for g in groups if g.config.values == reference], marker="o", color="black", fillstyle="none", ms=10)
        ax.set_xlabel(style.literal(symbol(key).proper))
        if isinstance(dimension, Choice):
            ax.set_xticks(range(len(dimension.choices)), [style.literal(str(choice)) for choice in dimension.choices])
            return
        ax.set_xscale("log" if dimension.log else "linear")
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.update_datalim([(dimension.low, self._score(groups[0])), (dimension.high, self._score(groups[0]))])
        ax.autoscale_view()
        left, right = ax.get_xlim()
        if dimension.log and right < 100 * left:  # powers of ten alone may leave it with one label, or none
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if right < 30 * left else (1, 3)))
            ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))

    def _importances(self) -> dict[str, dict[str, float]]:
        found = {}
        for label, groups in self.searched.items():
            space = self.learners[label].space
            history = [proposer.Observation(g.config.values, self.standings.sampler_cost(g)) for g in groups]
            if len(space) > 1 and len({cost for _, cost in history}) >= _FEWEST_FOR_IMPORTANCE:
                with proposer.quiet_optuna():
                    study = proposer.study_of(space, history, optuna.samplers.RandomSampler())
                    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.3)
                    found[label] = optuna.importance.get_param_importances(study, evaluator=evaluator)
        return found

    def _importance_bars(self, importances: dict[str, dict[str, float]]) -> Picture:
        figure, (axes,) = style.grid(1, len(importances), width=2.4, height=1.6, sharex=True)
        for ax, (label, shares) in zip(axes, importances.items(), strict=True):
            ax.barh(
                [style.literal(symbol(key).proper) for key in shares][::-1],
                list(shares.values())[::-1],
                color=self.looks[label].color,
            )
            ax.set(title=style.literal(self.learners[label].proper_title), xlabel="importance", xlim=(0, 1))
        caption = (
            "How much each hyperparameter sets the best 30% of configs apart (PED-ANOVA). "
            "Rough where there are few configs."
        )
        return Picture("importances", caption, figure)

    def _score_axis(self, ax: Axes, kind: str) -> None:
        ax.set_ylabel(f"{kind} {self.metric.name}")
        if not self.metric.higher_is_better and ax.dataLim.ymax > 5 * ax.dataLim.ymin > 0:
            ax.set_yscale("log")
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
            ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
            ax.yaxis.set_minor_formatter(NullFormatter())
