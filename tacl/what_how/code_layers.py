"""Functional layers for the What & How methods that add layers of their own: CAVIA, CNP and LEO.

The weights of these layers are meta parameters, with a slash in their names to set them apart from the network's.
"""

from __future__ import annotations

import math

from tacl.core import Tensor, torch
from tacl.model import Batch, Model, Params


def glorot(model: Model, outputs: int, inputs: int, rng: torch.Generator) -> Tensor:
    """Return a Glorot uniform matrix `[outputs, inputs]`, with the dtype and device of the model."""
    limit = math.sqrt(6 / (inputs + outputs))
    return torch.empty(outputs, inputs, device="cpu").uniform_(-limit, limit, generator=rng).to(model.any_weight)


def init_dense(model: Model, name: str, outputs: int, inputs: int, rng: torch.Generator) -> Params:
    """Return the initial weight and bias of a fully connected layer called `name`."""
    return {f"{name}/weight": glorot(model, outputs, inputs, rng), f"{name}/bias": model.any_weight.new_zeros(outputs)}


def dense(meta: Params, name: str, x: Tensor) -> Tensor:
    """Apply the fully connected layer called `name` to `x`, `[..., inputs]`."""
    return x @ meta[f"{name}/weight"].T + meta[f"{name}/bias"]


def output_shape(model: Model) -> tuple[int, int]:
    """Return the numbers of outputs and of inputs of the network's last fully connected layer."""
    outputs, features = model.initial[model.dense_layers()[-1][0]].shape
    return outputs, features


def init_code_input(model: Model, code_size: int, rng: torch.Generator) -> Params:
    """Return the initial weights U of the extra input, for `with_code_input`."""
    bias = model.code_bias()
    return {"code_input/weight": glorot(model, len(model.initial[bias]), code_size, rng)}


def with_code_input(model: Model, meta: Params, code: Tensor) -> Params:
    """Return network weights under which one fully connected layer gets `code` as an extra input.

    The module needs no change, as an extra input only shifts the bias: [W U]·[h; c] + b = Wh + (b + Uc).
    """
    bias = model.code_bias()
    return model.weights_in(meta) | {bias: meta[bias] + meta["code_input/weight"] @ code}


def encoder_input_size(model: Model) -> int:
    """Return the number of columns of `encoder_inputs`."""
    outputs, features = output_shape(model)
    return features + outputs if model.loss == "mse" else features


def encoder_inputs(model: Model, weights: Params, context: Batch) -> Tensor:
    """Return what an encoder gets for each context example: the network's features, and in regression the targets."""
    features = model.features(weights, context.x)
    if model.loss != "mse":
        return features
    return torch.cat([features, context.y.reshape(len(features), -1)], 1)


def class_averager(labels: Tensor, classes: int, like: Tensor) -> Tensor:
    """Return a matrix `[classes, examples]` whose product with a row for each example is the mean of each class.

    A class without examples gets 0. The matrix has the dtype of `like`.
    """
    members = (torch.arange(classes, device=labels.device)[:, None] == labels).to(like.dtype)
    return members / members.sum(1, keepdim=True).clamp(min=1)
