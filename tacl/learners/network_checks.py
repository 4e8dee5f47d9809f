"""Trial runs of a user's network on real inputs, to learn its structure and to reject it if it can't be scored.

A score is reproducible only if the prediction for a row depends on nothing but the weights and that row. `probe` checks
this, and its errors name the cause and the fix.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from tacl.core import InputError, LossName, Tensor, global_generators, torch
from tacl.core.device_errors import is_device_error
from tacl.model import Model, _logits_of
from tacl.network_state import Modes, in_training
from tacl.randomness import seeded_globally

# How far a row's output may move, relative to its norm and absolutely, when the other rows of its batch change.
_OTHER_ROWS_RTOL = 0.01
_OTHER_ROWS_ATOL = 1e-6

ONE_INPUT_HINT = (
    "A network gets one tensor. Join your inputs with torch.cat or torch.stack, and wrap the network in a module "
    "whose forward takes them apart again."
)


def takes_indices(network: torch.nn.Module) -> bool:
    """Return whether the network has an embedding layer, and so takes integer inputs."""
    return any(isinstance(layer, torch.nn.Embedding | torch.nn.EmbeddingBag) for layer in network.modules())


def has_lazy_layers(network: torch.nn.Module) -> bool:
    """Return whether any parameter still waits for a first input to get its shape."""
    return any(map(torch.nn.parameter.is_lazy, [*network.parameters(), *network.buffers()]))


def initialize_lazy_layers(network: torch.nn.Module, x: Tensor, seed: int) -> None:
    """Create the weights of any lazy layers in place, by a seeded forward pass on `x` in eval mode."""
    if not has_lazy_layers(network):
        return
    with seeded_globally(seed, "lazy layers"), in_training(network), _as_input_errors(network, x):
        network(x.clone())


def count_outputs(network: torch.nn.Module, x: Tensor) -> int:
    """Return how many values the network puts out for one example, by a seeded forward pass on `x` in eval mode."""
    return output_of_one_example(network, x).numel()


def output_of_one_example(network: torch.nn.Module, x: Tensor) -> Tensor:
    """Return the network's output for the first row of `x`. Integers become floats unless it has an embedding."""
    x = x.clone() if x.is_floating_point() or takes_indices(network) else x.float()
    with seeded_globally("outputs"), torch.no_grad(), in_training(network), _as_input_errors(network, x):
        output = _logits_of(network(x))
    _check_one_row_per_example(output, x)
    return output[0]


def trace_model(network: torch.nn.Module, loss: LossName, x: Tensor, seed: int) -> Model:
    """Return a `Model` whose `layers` come from a forward pass on `x`.

    The pass shows in which order the fully connected layers are used, and which of them feed a BatchNorm that
    normalises by batch statistics. It also initializes lazy layers, and makes the checks of `probe`.
    """
    initialize_lazy_layers(network, x, seed)
    model = Model(network, loss)
    linear_outputs: dict[str, Tensor] = {}  # in order of first use
    feeds_batch_norm: set[str] = set()

    def record(name: str, training: bool, layer: torch.nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if name in model.layers:
            linear_outputs[name] = output
        elif training or layer.running_mean is None:
            feeds_batch_norm.update(linear for linear, result in linear_outputs.items() if result is inputs[0])

    with ExitStack() as hooks:
        for name, layer in network.named_modules():
            if name in model.layers or isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):
                # `layer.training` is read here, because `probe` runs the network in eval mode.
                hooks.enter_context(layer.register_forward_hook(partial(record, name, layer.training)))
        probe(model, x)
    layers = {name: name in feeds_batch_norm for name in linear_outputs}
    return Model(network, loss, layers or None)


def probe(model: Model, x: Tensor) -> Tensor:
    """Return the network's output for `x` in eval mode, after checking that a row's output depends on that row alone.

    Raises:
        InputError: If the network can't take `x`, draws random numbers, keeps state between calls, mixes the rows of
            a batch, or does not return one tensor with a row for each example.
    """
    network = model.network
    _refuse_wrappers(network)
    buffers = {name: buffer.clone() for name, buffer in network.named_buffers()}
    predict = Modes(model).predicting(buffers).predictor(model.initial)
    with global_generators.seeded(0), torch.no_grad():
        rng_states = global_generators.states()
        with _as_input_errors(network, x):
            before = _attribute_fingerprints(network)
            output = predict(x)
            after = _attribute_fingerprints(network)
            second_output = predict(x)
            first_row_repeated = predict(x[[0] * len(x)])
            last_row_repeated = predict(x[[-1] * len(x)])
        if global_generators.states() != rng_states:
            raise InputError(
                "The network draws random numbers in eval mode, so its predictions would not be reproducible. "
                "Draw them only if self.training, as in F.dropout(x, p, self.training)."
            )
    for name, buffer in network.named_buffers():
        if not torch.equal(buffers[name], buffer):
            raise InputError(f"The network writes to its buffer {name!r} in eval mode. Write only if self.training.")
    _check_one_row_per_example(output, x)
    changed = [name for name, fingerprint in after.items() if before.get(name) != fingerprint]
    if changed and not torch.allclose(output, second_output, rtol=1e-5, atol=1e-7, equal_nan=True):
        raise InputError(
            f"The network keeps state in its attribute {changed[0]!r}, so its predictions would not be reproducible. "
            "Start from a fresh state in each call of forward."
        )
    _check_rows_are_independent(output, first_row_repeated, last_row_repeated)
    return output


def _refuse_wrappers(network: torch.nn.Module) -> None:
    """Reject the modules that torch can't call with other weights than their own."""
    if isinstance(network, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        raise InputError(
            f"The network is wrapped in {type(network).__name__}, and a learner works on one device. "
            "Pass network.module."
        )
    if isinstance(network, torch.jit.ScriptModule):
        raise InputError(
            "The network is TorchScript, whose weights a learner can't replace. Pass the module from before "
            "torch.jit.script or torch.jit.trace, and give it the weights with load_state_dict."
        )


def _check_one_row_per_example(output: Tensor, x: Tensor) -> None:
    if output.ndim == 0 or len(output) != len(x):
        raise InputError(
            f"The network must return one tensor with a row for each of the {len(x)} examples. "
            "Does x lack its batch dimension? A single example is x[None]."
        )


def _check_rows_are_independent(output: Tensor, first_row_repeated: Tensor, last_row_repeated: Tensor) -> None:
    """Check that a batch's first and last rows get the same outputs in batches that hold only copies of them.

    Each is compared with its copy at the opposite end, which also catches a dependence on the position in the batch.
    """
    in_batch = output[[0, -1]].float()
    among_copies = torch.stack([first_row_repeated[-1], last_row_repeated[0]]).float()
    if (in_batch - among_copies).norm() > _OTHER_ROWS_RTOL * in_batch.norm() + _OTHER_ROWS_ATOL:
        raise InputError(
            "The network's output for a row depends on the other rows of its batch, so a score would depend on their "
            "order. Normalise with a BatchNorm layer, and pass batch_first=True to recurrent and attention layers."
        )


def _attribute_fingerprints(network: torch.nn.Module) -> dict[str, object]:
    """Return, for each plain attribute of each layer, a value that changes when the attribute does."""
    return {name: _fingerprint(value) for name, value in plain_attributes(network)}


def plain_attributes(network: torch.nn.Module) -> Iterator[tuple[str, object]]:
    """Yield the dotted name and the value of each attribute of each layer that is no parameter, buffer or layer."""
    for prefix, layer in network.named_modules():
        for name, value in vars(layer).items():
            if name not in ("_parameters", "_buffers", "_modules"):
                yield f"{prefix}.{name}".lstrip("."), value


def _fingerprint(value: object) -> object:
    if not torch.is_tensor(value):
        return repr(value)
    return id(value), None if value.is_inference() else value._version  # An inference tensor counts no writes.


@contextmanager
def _as_input_errors(network: torch.nn.Module, x: Tensor) -> Iterator[None]:
    """Turn an error in a forward pass on `x` into an `InputError`, unless the device is at fault."""
    try:
        yield
    except (RuntimeError, IndexError, ValueError, TypeError) as error:
        if isinstance(error, InputError) or is_device_error(error):
            raise
        message = f"The network can't take x of shape {tuple(x.shape)}: {error}."
        if isinstance(error, TypeError) and "forward()" in str(error):
            message += f" {ONE_INPUT_HINT}"
        elif takes_indices(network) and x.is_floating_point():
            message += " An Embedding takes integers: for a benchmark's data, set `inputs: indices`."
        elif not takes_indices(network) and not x.is_floating_point():
            message += " Integer inputs need a `network` with an Embedding."
        raise InputError(message) from None
