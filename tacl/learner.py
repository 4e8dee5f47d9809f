"""The public face of a learner: checked inputs, and saving."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from typing import Any

from tacl import networks
from tacl.catalog import Method
from tacl.catalog.learner_file import serialize
from tacl.catalog.named_networks import from_recipe
from tacl.core import (
    DivergenceError,
    InputError,
    LossName,
    Setting,
    Tensor,
    Values,
    detached_copy,
    saving,
    torch,
    write_atomically,
)
from tacl.learners import input_checks, network_checks
from tacl.learners.online import OnlineLearner, part_of
from tacl.model import Batch, Model, Predictor
from tacl.raw_learner import RawLearner

# A batch size is compiled for once it has followed itself this often. Few ever are, so tracing comes to an end.
_BATCHES_BEFORE_COMPILING, _MOST_COMPILED_SIZES = 20, 3


class Learner:
    """Learns online with a copy of `network`: `predict(x)`, then `observe(x, y)`, batch after batch.

    `method` is a name such as "metabgd" or "cavia+adam", and the other keywords are its hyperparameters.
    The learner works on the device and in the precision of the network's parameters.
    """

    def __init__(
        self,
        network: torch.nn.Module,
        method: str = "metabgd",
        *,
        loss: LossName,
        seed: int = 0,
        **hyperparameters: Any,
    ) -> None:
        self._method = Method.named(method)
        if not self._method.can_be_saved:
            raise InputError(f"{method} runs only inside a benchmark. Name a What & How and a rule, such as maml+bgd.")
        self._values = self._method.values(hyperparameters)
        self._seed = Setting("seed", int).check(seed)
        self._network, self._loss = detached_copy(network), Setting("loss", LossName).check(loss)
        self._started: OnlineLearner | None = None
        if not any(map(torch.nn.parameter.is_lazy, network.parameters())):
            self._start(Model(self._network, self._loss))
        self._raw_form: Values | None = None
        self._batches_by_size: Counter[int] = Counter()
        self._output_shapes: dict[tuple[int, ...], tuple[int, ...]] = {}

    @property
    def raw(self) -> RawLearner:
        """For a learner that a sweep saved: the same calls on unscaled rows, with answers in the data's own terms."""
        if not self._raw_form:
            raise InputError(
                "This learner does not know how its data was scaled: only one that a sweep has saved from a table, "
                "arrays, images, MNIST or CIFAR does, and none of format 1. Use `predict`."
            )
        return RawLearner(self, self._raw_form)

    def predict(self, x: Any) -> Tensor:
        """Values, or logits for classes, on the task that the last observed batch came from."""
        inputs = self._inputs(x)
        return self._online.predict(inputs)

    def observe(self, x: Any, y: Any) -> None:
        """Learn from a batch, which becomes the next context. After any error the learner is as it was."""
        batch, stepped = self._batch(x, y), self._online.clone()
        stepped.learn(batch)
        if not stepped.is_finite():
            raise DivergenceError(
                f"Step {stepped.steps} would make the weights infinite or NaN, so it was not taken. "
                "Lower lambda_in, eta or lr, or scale the data."
            )
        context, self._started, size = self._online.context, stepped, batch.x.shape[0]
        is_counted = (
            size not in stepped.compiled_batch_sizes and len(stepped.compiled_batch_sizes) < _MOST_COMPILED_SIZES
        )
        if is_counted and context is not None and context.x.shape[0] == size:
            self._count({size: 1})

    def recall(self, x: Any, y: Any) -> Predictor:
        """A predictor for the task that the examples (x, y) come from. The learner is left unchanged."""
        context = self._batch(x, y)
        predict = self._online.recall(context)
        return lambda x: predict(self._inputs(x))

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(
            Path(path), serialize(self._online, self._method, self._values, self._batches_by_size, self._raw_form)
        )

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], network: torch.nn.Module | None = None, method: str | None = None
    ) -> Learner:
        """Load a saved learner. No code comes from the file, so your own `network` and `method` must be given again."""
        header, tensors = saving.unpack("learner", Path(path).read_bytes(), str(path))
        if method is None and ":" in header["method"]:
            raise InputError(f"{path} uses your own code. To run it, pass method={header['method']!r}.")
        weights = part_of(tensors, "network", cpu := torch.device("cpu"))
        if network is None and header.get("recipe"):
            network = from_recipe(*header["recipe"])
        if network is None:
            if header["architecture"] is None:
                raise InputError(f"{path} was saved with a network of your own. Pass one like it: load(path, network).")
            network = networks.assemble(header["architecture"])
        network = detached_copy(network).to(getattr(torch, header["dtype"]))
        try:
            network.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(f"The network differs from the one that {path} was saved with. {error}") from None
        learner = cls(network, method or header["method"], loss=header["loss"], seed=header["seed"], **header["values"])
        if (layers := header.get("layers")) and list(layers.items()) != list(learner._online.model.layers.items()):
            learner._start(Model(learner._online.model.network, header["loss"], layers))
        saved_shapes = {name: tensor.shape for name, tensor in part_of(tensors, "rule", cpu).items()}
        if saved_shapes != {name: tensor.shape for name, tensor in learner._online.state.items()}:
            raise InputError(f"{path} was saved with another method, or with other parameters frozen. Pass the same.")
        learner._online.restore(tensors)
        learner._raw_form = header.get("raw_form")
        learner._count(dict(header.get("batches_by_size", [])))
        return learner

    @property
    def _online(self) -> OnlineLearner:
        if self._started is None:
            raise InputError("The network has lazy layers, which get their sizes from inputs. Give it a batch first.")
        return self._started

    def _start(self, model: Model) -> None:
        online = self._method.start(model, self._values, self._seed)
        assert isinstance(online, OnlineLearner)
        self._started = online

    def _count(self, batches_by_size: dict[int, int]) -> None:
        self._batches_by_size.update(batches_by_size)
        counts = self._batches_by_size.items()
        self._online.compiled_batch_sizes = {size for size, count in counts if count >= _BATCHES_BEFORE_COMPILING}

    def _inputs(self, x: Any) -> Tensor:
        inputs = input_checks.as_inputs(self._network, x)
        if not (self._output_shapes or (self._started and self._started.steps)):
            model = network_checks.fitted(self._network, self._loss, inputs, self._seed)
            if not self._started or list(model.layers.items()) != list(self._started.model.layers.items()):
                self._start(model)  # only inputs show how large lazy layers are, and in which order layers are used
        if (shape := tuple(inputs.shape)) not in self._output_shapes:
            self._output_shapes[shape] = tuple(network_checks.probe(self._online.model, inputs).shape)
        return inputs

    def _batch(self, x: Any, y: Any) -> Batch:
        inputs = self._inputs(x)
        return Batch(inputs, input_checks.as_targets(self._online.model, y, self._output_shapes[tuple(inputs.shape)]))
