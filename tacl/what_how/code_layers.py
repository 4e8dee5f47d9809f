"""Small pieces for the instances that bring layers of their own."""

from __future__ import annotations

import math

from tacl.core import Tensor, torch
from tacl.model import Model, Params


def glorot(model: Model, outputs: int, inputs: int, rng: torch.Generator) -> Tensor:
    limit = math.sqrt(6 / (inputs + outputs))
    return torch.empty(outputs, inputs).uniform_(-limit, limit, generator=rng).to(model.any_weight)


def init_dense(model: Model, name: str, outputs: int, inputs: int, rng: torch.Generator) -> Params:
    return {f"{name}/weight": glorot(model, outputs, inputs, rng), f"{name}/bias": model.any_weight.new_zeros(outputs)}


def dense(meta: Params, name: str, x: Tensor) -> Tensor:
    return x @ meta[f"{name}/weight"].T + meta[f"{name}/bias"]


def output_shape(model: Model) -> tuple[int, int]:
    """The outputs and the inputs of the last fully connected layer."""
    outputs, features = model.initial[model.dense_layers()[-1][0]].shape
    return outputs, features


def init_code_input(model: Model, code_size: int, rng: torch.Generator) -> Params:
    bias = model.code_bias()
    return {"code_input/weight": glorot(model, len(model.initial[bias]), code_size, rng)}


def with_code_input(model: Model, meta: Params, code: Tensor) -> Params:
    """Weights that give a fully connected layer `code` as an extra input: [W U]·[h; c] + b = Wh + (b + Uc)."""
    bias = model.code_bias()
    return model.weights_in(meta) | {bias: meta[bias] + meta["code_input/weight"] @ code}


def class_averager(labels: Tensor, classes: int, like: Tensor) -> Tensor:
    """A classes × examples matrix that averages over each class's examples, and gives 0 for an absent class."""
    members = (torch.arange(classes, device=labels.device)[:, None] == labels).to(like.dtype)
    return members / members.sum(1, keepdim=True).clamp(min=1)
