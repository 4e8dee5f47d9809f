"""The metrics that `metric:` can name. They agree with scikit-learn's of the same names."""

from tacl.core.lazy import Tensor, torch
from tacl.core.losses import LossName, are_usable, example_losses
from tacl.core.metrics.base import Metric
from tacl.core.metrics.families import ErrorMetric, RateMetric


class MSE(ErrorMetric):
    """Mean squared error."""

    name = "MSE"

    def score(self, outputs: Tensor, y: Tensor) -> Tensor:
        """Return the batch's mean of the squared error that the "mse" loss gives each example."""
        return example_losses("mse", outputs, y).mean()


class MAE(ErrorMetric):
    """Mean absolute error."""

    name = "MAE"

    def score(self, outputs: Tensor, y: Tensor) -> Tensor:
        """Return the absolute error, averaged over the examples and their outputs."""
        return (outputs - y.reshape(outputs.shape)).abs().mean()


class Accuracy(RateMetric):
    """The share of examples whose highest output is that of their class."""

    name = "accuracy"

    def score(self, outputs: Tensor, y: Tensor) -> Tensor:
        """Return the accuracy of logits `[batch, classes]` on labels `[batch]`, or NaN if they have diverged."""
        accuracy = (outputs.argmax(1) == y).double().mean()
        return torch.where(are_usable("cross_entropy", outputs), accuracy, torch.nan)


class BalancedAccuracy(RateMetric):
    """The accuracy within each class, averaged over the classes that occur among the targets."""

    name = "balanced accuracy"
    is_mean_over_examples = False

    def score(self, outputs: Tensor, y: Tensor) -> Tensor:
        """Return the mean recall of logits `[batch, classes]` on labels `[batch]`, or NaN if they have diverged."""
        examples = y.bincount()
        correct = y[outputs.argmax(1) == y].bincount(minlength=len(examples))
        recalls = correct[examples > 0].double() / examples[examples > 0]
        return torch.where(are_usable("cross_entropy", outputs), recalls.mean(), torch.nan)


# The first for each loss is its default.
METRICS_BY_LOSS: dict[LossName, dict[str, type[Metric]]] = {
    "cross_entropy": {"accuracy": Accuracy, "balanced_accuracy": BalancedAccuracy},
    "mse": {"mse": MSE, "mae": MAE},
}
METRICS = METRICS_BY_LOSS["cross_entropy"] | METRICS_BY_LOSS["mse"]


def default_metric_name(loss: LossName) -> str:
    """Return "mse" for a regression problem, and "accuracy" for a classification problem."""
    return next(iter(METRICS_BY_LOSS[loss]))


def default_metric(loss: LossName, baseline: float) -> Metric:
    """Return the metric that `default_metric_name` names."""
    return METRICS[default_metric_name(loss)](baseline)
