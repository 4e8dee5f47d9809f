"""Writes a learner as a file: its state, and the names and values that are needed to rebuild it."""

from collections.abc import Mapping

from tacl import networks
from tacl.catalog.method import Method
from tacl.catalog.named_networks import recipe_of
from tacl.core import Values, saving
from tacl.learners.online import OnlineLearner


def serialize(
    online: OnlineLearner, method: Method, values: Values, batches_by_size: Mapping[int, int], raw_form: Values | None
) -> bytes:
    """Return the contents of a file that `Learner.load` reads.

    Args:
        online: The learner.
        method: The method that it was started from.
        values: Its hyperparameters.
        batches_by_size: How many batches of each size it has seen. This decides which sizes are compiled, so the
            loaded learner needs it to resume bit for bit.
        raw_form: How raw rows become its inputs, for `Learner.raw`.
    """
    network = online.model.network
    network_settings = method.network.settings if method.network else {}
    header = {
        "method": method.name,
        "values": {key: value for key, value in values.items() if key not in network_settings},
        "loss": online.model.loss,
        "seed": online.seed,
        "dtype": str(online.model.any_weight.dtype).removeprefix("torch."),
        "batches_by_size": list(batches_by_size.items()),
        "raw_form": raw_form,
        "recipe": recipe_of(network),
        "layers": online.model.layers,
        "architecture": networks.architecture_of(network),
    }
    weights = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    return saving.pack("learner", header, online.tensors() | weights)
