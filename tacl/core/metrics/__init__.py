"""Metrics: how predictions are scored, and how scores are compared and shown. A metric is independent of the loss.

`base` has the interface, and `families` implements most of it for errors, rates and other scores. A metric in
`built_in` or `custom` extends one family with a `name` and a `score`.
"""

from tacl.core.metrics.base import Metric, without_rounding_error
from tacl.core.metrics.built_in import (
    MAE,
    METRICS,
    METRICS_BY_LOSS,
    MSE,
    Accuracy,
    BalancedAccuracy,
    default_metric,
    default_metric_name,
)
from tacl.core.metrics.custom import CustomMetric
