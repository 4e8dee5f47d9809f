"""The basics that every other layer uses: settings, losses, metrics, errors, files and lazy imports."""

from tacl.core.copying import detached_copy, views_of_weights
from tacl.core.default_device import cpu_by_default
from tacl.core.differentiation import autograd_gradient
from tacl.core.errors import DivergenceError, InputError, SettingError, describe_error, unknown
from tacl.core.files import write_atomically
from tacl.core.lazy import Tensor, llvmlite, pyarrow, torch, torchvision
from tacl.core.losses import LossName, example_losses
from tacl.core.metrics import MSE, Accuracy, Metric, default_metric
from tacl.core.process_settings import Precision, prepare_process, reuse_large_allocations, set_precision
from tacl.core.settings import (
    BatchSize,
    Count,
    Decay,
    NonNegative,
    Positive,
    Reduction,
    Repeats,
    Setting,
    Share,
    TaskCount,
    Values,
    Width,
    canonical_key,
    check_values,
    settings_of,
)
from tacl.core.signatures import parameters_of
from tacl.core.text import decode
from tacl.core.traits import BASELINE_CONTEXT_STEPS, Traits, traits_of
from tacl.core.wording import counted, duration, listed, rounded
