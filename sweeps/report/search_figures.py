"""Plots the search: the best score so far, the score against each hyperparameter, and their importances."""

import math
from collections.abc import Iterator
from typing import Any

import optuna
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from sweeps.report import style
from sweeps.report.line_styles import line_styles
from sweeps.report.names import setting_symbol
from sweeps.report.prose import join_sentences, seed_counts
from sweeps.report.score_axis import ScoreAxis
from sweeps.report.style import ReportFigure
from sweeps.results import Results
from sweeps.search import proposer
from sweeps.search.group import RunGroup
from sweeps.spec import Choice, Range

_MIN_COSTS_FOR_IMPORTANCE = 6  # Distinct costs among a learner's configs.
_TOP_SHARE = 0.3  # The share of the configs that PED-ANOVA treats as the good ones.
_SEARCHES_PER_ROW = 2
_ABOVE_PANEL = 1.04  # As a share of the panel's height.


class SearchFigures:
    """The figures of a sweep's searches. Iterating draws those for which there are enough configs.

    Racing gives configs different numbers of seeds, so they are compared by their scores on the seeds that all share.
    A config with a run that diverged or failed ranks below all the others, and is given no score. Of several
    searches, the figures show the first, as the scores of the others are of other seeds.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self.metric = results.metric
        self.learners = results.spec.learners
        self.styles = line_styles(self.learners)
        # By learner, the configs whose shared seeds have ended.
        self.searched: dict[str, list[RunGroup]] = {}
        for label, learner in self.learners.items():
            if groups := [group for group in results.searched(learner) if results.shared_cost(group) is not None]:
                self.searched[label] = groups

    def __iter__(self) -> Iterator[ReportFigure]:
        if self.searched:
            yield self._best_so_far()
            yield self._slices()
        if importances := self._importances():
            yield self._importance_bars(importances)

    def _best_so_far(self) -> ReportFigure:
        """Plot each learner's configs in the order in which they were tried, with a line for the best one so far."""
        columns = min(len(self.searched), _SEARCHES_PER_ROW)
        figure, grid = style.subplots(math.ceil(len(self.searched) / columns), columns, width=4.4, height=2.0)
        axes = [ax for row in grid for ax in row]
        for ax, (label, groups) in zip(axes, self.searched.items(), strict=False):
            color, marker = self.styles[label]
            tried = range(1, len(groups) + 1)
            ax.step(tried, self._running_best(groups), where="post", color=color)
            scores = [group.average if group.is_healthy else None for group in groups]
            axis = ScoreAxis(self.metric, (score for score in scores if score is not None))
            for position, group, score in zip(tried, groups, scores, strict=True):
                _draw_config(ax, axis, position, score, **_marker_options(group, color, marker))
            axis.apply(ax, f"validation {self.metric.name}")
            ax.set_xlabel("configs tried")
            ax.set_title(style.escape(self.learners[label].proper_title), loc="left", pad=10)
            ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        for unused in axes[len(self.searched) :]:
            unused.remove()
        caption = (
            f"Each config's {self.metric.mean_name} validation {self.metric.name} on the seeds that it ran on. The "
            "line follows the config that would have won so far, among those that ran on all seeds."
        )
        return ReportFigure("best_so_far", join_sentences(caption, self._explain_markers()), figure)

    def _running_best(self, groups: list[RunGroup]) -> list[float]:
        """Return the winner's score after each config. It is NaN, and so not drawn, until there is a winner."""
        winner = None
        scores = []
        for group in groups:
            if group.is_healthy:
                winner = self.results.best([group, winner] if winner else [group])
            scores.append(math.nan if winner is None or winner.average is None else winner.average)
        return scores

    def _explain_markers(self) -> str:
        groups = [group for groups in self.searched.values() for group in groups]
        sentences = []
        if (searches := self.results.spec.options.searches) > 1:
            sentences.append(f"This is the first of {searches} searches.")
        if not all(group.is_healthy for group in groups):
            sentences.append("A cross above a panel is a config that has no score, because a run diverged or failed.")
        if any(group.dropped and group.is_healthy for group in groups):
            sentences.append(
                "A hollow marker is a config that racing dropped: others did better on the first seeds, so it got no "
                "more. Its few seeds may be easier or harder than the rest."
            )
        return " ".join(sentences)

    def _slices(self) -> ReportFigure:
        """Plot the configs' scores, with a row for each learner and a panel for each of its hyperparameters."""
        columns = max(len(self.learners[label].space) for label in self.searched)
        figure, axes = style.subplots(len(self.searched), columns, width=2.4, height=2.0, sharey="row")
        for row, label in zip(axes, self.searched, strict=True):
            learner = self.learners[label]
            axis = ScoreAxis(self.metric, (self._score(group) for group in self.searched[label] if group.is_healthy))
            for ax, key in zip(row, learner.space, strict=False):
                self._slice(ax, axis, label, key)
            for unused in row[len(learner.space) :]:
                unused.remove()
            row[0].set_title(style.escape(learner.proper_title), loc="left", pad=10)
            axis.apply(row[0], f"validation {self.metric.name}")
        caption = join_sentences(
            f"Each config's {self._describe_score()}, against each of its hyperparameters.",
            self._explain_markers(),
            "The star is the winner.",
        )
        if any(self.learners[label].reference is not None for label in self.searched):
            caption += " The dashed line and the ring mark the untuned config: the published or reference values."
        return ReportFigure("score_by_hyperparameter", caption, figure)

    def _slice(self, ax: Axes, axis: ScoreAxis, label: str, key: str) -> None:
        """Plot the scores of one learner's configs against one hyperparameter."""
        learner = self.learners[label]
        dimension = learner.space[key]
        groups = self.searched[label]
        color, marker = self.styles[label]

        def position(value: Any) -> Any:
            return dimension.choices.index(value) if isinstance(dimension, Choice) else value

        def draw(chosen: list[RunGroup], **options: Any) -> None:
            for group in chosen:
                score = self._score(group) if group.is_healthy else None
                _draw_config(ax, axis, position(group.config.values[key]), score, **options)

        for group in groups:
            draw([group], **_marker_options(group, color, marker))
        if winner := self.results.best(groups):
            draw([winner], marker="*", color=color, markersize=12, markeredgecolor="black")

        if reference := self.results.spec.reference_values(learner):
            value = reference[key]
            if isinstance(dimension, Choice):
                has_position = value in dimension
            else:
                has_position = value is not None and (value > 0 or not dimension.log)
            if has_position:
                ax.axvline(position(value), color=style.GREY, linestyle="--", linewidth=0.8, zorder=1)
            at_reference = [group for group in groups if group.config.values == reference]
            draw(at_reference, marker="o", color="black", fillstyle="none", markersize=10)

        ax.set_xlabel(style.escape(setting_symbol(key).proper))
        if isinstance(dimension, Choice):
            ax.set_xticks(range(len(dimension.choices)), [style.escape(str(choice)) for choice in dimension.choices])
        else:
            _format_range_axis(ax, dimension)

    def _importances(self) -> dict[str, dict[str, float]]:
        """Return each hyperparameter's importance, for the learners that have several and enough distinct costs."""
        importances = {}
        for label, groups in self.searched.items():
            space = self.learners[label].space
            history = [proposer.Observation(group.config.values, self.results.sampler_cost(group)) for group in groups]
            if len(space) > 1 and len({cost for _, cost in history}) >= _MIN_COSTS_FOR_IMPORTANCE:
                with proposer.quiet_optuna():
                    study = proposer.study_of(space, history, optuna.samplers.RandomSampler())
                    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=_TOP_SHARE)
                    importances[label] = optuna.importance.get_param_importances(study, evaluator=evaluator)
        return importances

    def _importance_bars(self, importances: dict[str, dict[str, float]]) -> ReportFigure:
        """Plot a bar chart for each learner, with the most important hyperparameter at the top."""
        figure, (axes,) = style.subplots(1, len(importances), width=2.4, height=1.6, sharex=True)
        for ax, (label, shares) in zip(axes, importances.items(), strict=True):
            keys = list(reversed(shares))
            names = [style.escape(setting_symbol(key).proper) for key in keys]
            ax.barh(names, [shares[key] for key in keys], color=self.styles[label].color)
            ax.set(title=style.escape(self.learners[label].proper_title), xlabel="importance", xlim=(0, 1))
        caption = (
            f"How much each hyperparameter distinguishes the best {_TOP_SHARE:.0%} of the configs (PED-ANOVA). "
            "Those that diverged or failed count as the worst. With few configs, this is a rough estimate."
        )
        return ReportFigure("importances", caption, figure)

    def _score(self, group: RunGroup) -> float:
        """Return the mean score on the shared seeds, of a config that has finished all of those."""
        return self.metric.average([group.results[seed].score for seed in self.results.shared_seeds(group)])

    def _describe_score(self) -> str:
        shared_seeds = [self.results.scheduler(self.learners[label]).shared_seeds for label in self.searched]
        score = f"{self.metric.mean_name} validation {self.metric.name}"
        return f"{score} on the {seed_counts(shared_seeds)} that all configs share"


def _marker_options(group: RunGroup, color: str, marker: str) -> dict[str, Any]:
    """Return the look of a config's marker: a cross if it has no score, and hollow if it was dropped."""
    if not group.is_healthy:
        return {"marker": "x", "color": style.GREY, "markersize": 5}
    return {"marker": marker, "color": color, "markerfacecolor": "none" if group.dropped else color}


def _draw_config(ax: Axes, axis: ScoreAxis, x: float, score: float | None, **options: Any) -> None:
    """Draw a config's marker at its score, or above the panel if it has none."""
    if score is None:
        ax.plot(x, _ABOVE_PANEL, linestyle="", transform=ax.get_xaxis_transform(), clip_on=False, **options)
    else:
        ax.plot(x, score, linestyle="", **options)
        axis.mark_off_chart(ax, [x], [score], options["color"])


def _format_range_axis(ax: Axes, dimension: Range) -> None:
    """Make the x axis span the whole range."""
    ax.set_xscale("log" if dimension.log else "linear")
    ax.xaxis.set_minor_locator(NullLocator())
    ax.update_datalim([(dimension.low, 1), (dimension.high, 1)], updatey=False)
    ax.autoscale_view()
    left, right = ax.get_xlim()
    if dimension.log and right < 100 * left:  # Powers of ten alone may give one label, or none.
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if right < 30 * left else (1, 3)))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
