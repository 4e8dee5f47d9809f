"""What a user's network does with real inputs, and why it is refused if it is."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from tacl.core import InputError, LossName, Tensor, torch
from tacl.model import Model
from tacl.network_state import Modes, in_training
from tacl.randomness import derive_seed, seeded_torch


def takes_indices(network: torch.nn.Module) -> bool:
    return any(isinstance(layer, torch.nn.Embedding | torch.nn.EmbeddingBag) for layer in network.modules())


def sized(network: torch.nn.Module, x: Tensor, seed: int) -> torch.nn.Module:
    """With the weights of its lazy layers in place."""
    if any(map(torch.nn.parameter.is_lazy, network.parameters())):
        with seeded_torch(derive_seed(seed, "lazy layers"), x.device), in_training(network), _blamed_on(network, x):
            network(x.clone())
    return network


def fitted(network: torch.nn.Module, loss: LossName, x: Tensor, seed: int) -> Model:
    """The model, with its fully connected layers in the order in which it uses them on `x`."""
    model, outputs, normalised = Model(sized(network, x, seed), loss), dict[str, Tensor](), set[str]()

    def watch(name: str, learns: bool, layer: torch.nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if name in model.layers:
            outputs[name] = output
        elif learns or layer.running_mean is None:
            normalised.update(earlier for earlier, result in outputs.items() if result is inputs[0])

    with ExitStack() as hooks:
        for name, layer in network.named_modules():
            if name in model.layers or isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):
                hooks.enter_context(layer.register_forward_hook(partial(watch, name, layer.training)))
        probe(model, x)
    return Model(network, loss, {name: name in normalised for name in outputs} or None)


def probe(model: Model, x: Tensor) -> Tensor:
    """The network's prediction on `x`, after making sure that it is a pure function of the weights and one row."""
    buffers = {name: buffer.clone() for name, buffer in model.network.named_buffers()}
    predict = Modes(model).predicting(buffers).predictor(model.initial)
    with seeded_torch(0, x.device) as rng, torch.no_grad():
        unused = rng.get_state()
        with _blamed_on(model.network, x):
            before, output = _attributes(model.network), predict(x)
            changed = [name for name, value in _attributes(model.network).items() if before.get(name) != value]
            again, firsts, lasts = predict(x), predict(x[[0] * len(x)]), predict(x[[-1] * len(x)])
        if not torch.equal(unused, rng.get_state()):
            raise InputError(
                "The network draws random numbers in eval mode, so a prediction would not repeat. "
                "Draw them only if self.training, as in F.dropout(x, p, self.training)."
            )
    for name, buffer in model.network.named_buffers():
        if not torch.equal(buffers[name], buffer):
            raise InputError(f"The network writes to its buffer {name!r} in eval mode. Write only if self.training.")
    if not torch.is_tensor(output):
        raise InputError(f"The network returns a {type(output).__name__}. Wrap it in a module that returns one tensor.")
    if output.ndim == 0 or len(output) != len(x):
        raise InputError(
            f"The network must return one tensor with a row for each of the {len(x)} examples. "
            "Does x lack its batch dimension? A single example is x[None]."
        )
    if changed and not torch.allclose(output, again, 1e-5, 1e-7, equal_nan=True):
        raise InputError(
            f"The network keeps state in its attribute {changed[0]!r}, so a prediction would not repeat. "
            "Start from a fresh state in each call of forward."
        )
    ends, among_their_like = output[[0, -1]].float(), torch.stack([firsts[-1], lasts[0]]).float()
    if (ends - among_their_like).norm() > 0.01 * ends.norm() + 1e-6:
        raise InputError(
            "The network's output for a row depends on the other rows of its batch, so a score would depend on their "
            "order. Normalise with a BatchNorm layer, and pass batch_first=True to recurrent and attention layers."
        )
    return output


def _attributes(network: torch.nn.Module) -> dict[str, object]:
    """Enough of each to tell that it has changed."""
    return {
        f"{prefix}.{name}".lstrip("."): (id(value), value._version) if torch.is_tensor(value) else repr(value)
        for prefix, layer in network.named_modules()
        for name, value in vars(layer).items()
        if name not in ("_parameters", "_buffers", "_modules")
    }


@contextmanager
def _blamed_on(network: torch.nn.Module, x: Tensor) -> Iterator[None]:
    try:
        yield
    except (torch.OutOfMemoryError, torch.AcceleratorError):
        raise
    except (RuntimeError, IndexError, ValueError) as error:
        mend = ""
        if takes_indices(network) == x.is_floating_point():
            embedding = "An Embedding takes whole numbers: for a benchmark's data, set `inputs: indices`."
            mend = f" {embedding if x.is_floating_point() else 'Whole numbers need a `network` with an Embedding.'}"
        raise InputError(f"The network can't take x of shape {tuple(x.shape)}: {error}.{mend}") from None
