"""Checks that a network's outputs depend on the weights that a learner gives it, and on no others.

A learner calls its own copy of the network, with weights that it holds outside the module. A layer that `forward`
reaches by another way than the module's registered attributes gets none of them, and would never train. There are many
such ways, so the checks watch what a forward pass does, and read the Python objects only to name the culprit.
"""

from __future__ import annotations

import gc
import inspect
import types
from collections.abc import Sequence
from typing import Any

from tacl.core import InputError, Tensor, torch, views_of_weights
from tacl.learners.network_checks import plain_attributes
from tacl.model import Model
from tacl.network_state import Modes

_MAX_OBJECTS_SEARCHED = 100_000


def check_weights(model: Model, x: Tensor, original: torch.nn.Module | None = None, *, in_training: bool) -> None:
    """Raise an InputError unless the outputs for `x` depend on the learner's weights, and on no other trainable tensor.

    Args:
        model: The learner's model.
        x: Inputs that the network is known to take.
        original: The user's network, if the model's is a copy. Not even its frozen weights and buffers may be read.
        in_training: Whether to check the pass that learns, which must also have a gradient, or the one that predicts.
    """
    network = model.network
    in_mode = Modes(model).learning({}, seed=0) if in_training else Modes(model).predicting({})
    originals = [] if original is None else [*original.parameters(), *original.buffers()]
    # A tensor that the copy shares with the original on purpose, through its own `__deepcopy__`, is the copy's too.
    shared = {id(tensor) for tensor in [*network.parameters(), *network.buffers()]}
    watch = _watch_for([*(tensor for tensor in originals if id(tensor) not in shared), *views_of_weights(network)])

    with torch.inference_mode(False), torch.enable_grad():
        weights = {name: weight.clone().requires_grad_(in_training) for name, weight in model.initial.items()}
        with watch:
            first, second = (_graph_leaves(in_mode(weights, x)) for _ in range(2))
    own = {id(weight) for weight in weights.values()}
    # A leaf that the pass makes itself, as for a gradient with respect to x, is a new one each time.
    foreign = [leaf for key, leaf in first.items() if key in second and key not in own]
    if culprits := [*watch.seen, *foreign]:
        raise InputError(_foreign_tensor_message(network, original, culprits[0]))
    if in_training and own.isdisjoint(first):
        raise InputError(
            "The network's outputs have no gradient with respect to its trainable parameters, so it would never learn. "
            "Does forward detach them, run under torch.no_grad, or leave out every layer that is not frozen?"
        )


def _watch_for(tensors: Sequence[Tensor]) -> Any:
    """Return a context manager whose list `seen` gets those of `tensors` from which an operation computes a tensor."""
    watched = {id(tensor): tensor for tensor in tensors}  # The references keep the ids from being used again.

    class Watch(torch.overrides.TorchFunctionMode):  # defined here, because naming its base imports torch
        def __init__(self) -> None:
            self.seen: list[Tensor] = []

        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            arguments = torch.utils._pytree.tree_leaves((args, kwargs))
            result = function(*args, **(kwargs or {}))
            if torch.is_tensor(result):  # Reading a shape or a device does no harm.
                self.seen += [argument for argument in arguments if id(argument) in watched]
            return result

    return Watch()


def _graph_leaves(output: Tensor) -> dict[int, Tensor]:
    """Return the tensors, by id, to which a backward pass from `output` would give a gradient."""
    leaves = {}
    visited = set()
    nodes: list[Any] = [output.grad_fn]
    while nodes:
        node = nodes.pop()
        if node is None or node in visited:
            continue
        visited.add(node)
        if node.name() == "torch::autograd::AccumulateGrad":
            leaves[id(node.variable)] = node.variable
        nodes += [earlier for earlier, _ in node.next_functions]
    return leaves


def _foreign_tensor_message(network: torch.nn.Module, original: torch.nn.Module | None, tensor: Tensor) -> str:
    attribute = _attribute_leading_to(network, tensor)
    way = f"its attribute {attribute!r}" if attribute else "a buffer, a global variable or a class attribute"
    for owner in [network] if original is None else [original, network]:
        for name, candidate in [*owner.named_parameters(), *owner.named_buffers()]:
            if candidate is tensor:
                return (
                    f"The network reaches {name!r} through {way}, and so misses the learner's own copy of it, which "
                    "is the one that is trained, saved and loaded. Use the layer in a method, through self."
                )
    return (
        f"The network reaches a trainable tensor through {way}, and that is not one of its parameters, so it would "
        "never train. Keep layers in a torch.nn.ModuleList, and take views of a weight inside forward. If it is meant "
        "to stay fixed, freeze a layer with requires_grad_(False), and keep a tensor as tensor.detach().clone()."
    )


def _attribute_leading_to(network: torch.nn.Module, tensor: Tensor) -> str | None:
    """Return the name of a plain attribute of one of the network's layers from which `tensor` can be reached."""
    visited = {id(layer) for layer in network.modules()}
    return next((name for name, value in plain_attributes(network) if _leads_to(value, tensor, visited)), None)


def _leads_to(start: object, tensor: Tensor, visited: set[int]) -> bool:
    """Return whether `tensor` is among the objects that `start` refers to, other than through those in `visited`."""
    pending = [start]
    while pending and len(visited) < _MAX_OBJECTS_SEARCHED:
        value = pending.pop()
        if value is tensor or (torch.is_tensor(value) and id(tensor) in _graph_leaves(value)):
            return True
        if id(value) in visited or isinstance(value, type | types.ModuleType):
            continue
        visited.add(id(value))
        if inspect.isfunction(value):  # Of its module's globals, only those that it names count.
            pending += [value.__closure__, value.__defaults__, *map(value.__globals__.get, value.__code__.co_names)]
        else:
            pending += gc.get_referents(value)
    return False
