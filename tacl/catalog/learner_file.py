"""The file of a saved learner: its state, and the names and values that are needed to rebuild it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from tacl import networks
from tacl.catalog.method import Method
from tacl.catalog.named_networks import from_recipe, recipe_of
from tacl.core import InputError, Values, detached_copy, saving, torch
from tacl.learners.custom_learner import CustomLearner
from tacl.learners.online import OnlineLearner, tensors_under, with_prefixes
from tacl.model import Params


def serialize(
    learner: OnlineLearner | CustomLearner,
    method: Method,
    values: Values,
    batches_by_size: Mapping[int, int],
    raw_form: Values | None,
    columns: Mapping[str, list[str]] | None = None,
) -> bytes:
    """Return the contents of a file that `Learner.load` reads.

    Args:
        learner: The learner.
        method: The method that it was started from.
        values: Its hyperparameters.
        batches_by_size: How many batches of each size it has seen. This decides which sizes are compiled, so the
            loaded learner needs it to resume bit for bit.
        raw_form: How raw rows become its inputs, for `Learner.raw`.
        columns: The column names of the tables that it was given as "x" and as "y".
    """
    network = learner.model.network
    network_settings = method.network.settings if method.network else {}
    header = {
        "method": method.name,
        "values": {key: value for key, value in values.items() if key not in network_settings},
        "loss": learner.model.loss,
        "seed": learner.seed,
        "dtype": str(learner.model.any_weight.dtype).removeprefix("torch."),
        "batches_by_size": list(batches_by_size.items()),
        "raw_form": raw_form,
        "columns": columns,
        "recipe": recipe_of(network),
        "layers": learner.model.layers,
        "architecture": networks.architecture_of(network),
    }
    if isinstance(learner, CustomLearner):  # It has changed the network, and must be started on the original.
        header |= {"start_arguments": learner.arguments, "architecture": learner.initial_architecture}
        weights = learner.initial_weights
    else:
        weights = network.state_dict()
    return saving.pack("learner", header, learner.tensors() | with_prefixes({"network": weights}))


def restore_network(
    path: str | os.PathLike[str], header: dict[str, Any], tensors: Params, network: torch.nn.Module | None
) -> torch.nn.Module:
    """Return a copy of `network` with the saved weights. If it is None, rebuild it from the file's header."""
    if network is None and header["recipe"]:
        network = from_recipe(*header["recipe"])
    if network is None:
        if header["architecture"] is None:
            raise InputError(f"{path} was saved with a network of your own. Pass one like it: load(path, network).")
        network = networks.assemble(header["architecture"])
    network = detached_copy(network).to(getattr(torch, header["dtype"]))
    weights = tensors_under(tensors, "network", torch.device("cpu"))
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"The network differs from the one that {path} was saved with. {error}") from None
    return network
