"""`Learner`, the class through which a program learns online with its own network and data.

It wraps a learner that trusts its inputs, and adds input checks, recovery from errors, saving and loading.
"""

from __future__ import annotations

import os
import warnings
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from tacl.catalog import Method, is_user_code
from tacl.catalog.learner_file import restore_network, serialize
from tacl.catalog.withheld_rows import Withheld, placeholders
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
from tacl.learners import network_checks
from tacl.learners.batch_checker import BatchChecker
from tacl.learners.column_order import ColumnOrder
from tacl.learners.custom_learner import CustomLearner, start_arguments
from tacl.learners.online import OnlineLearner, tensors_under
from tacl.learners.restoring_check import check_restoring
from tacl.learners.weight_checks import check_weights
from tacl.model import Batch, Model, Params, Predictor
from tacl.raw_learner import RawLearner

# The step is compiled for a batch size once this many batches of that size have followed one of the same size.
_BATCHES_BEFORE_COMPILING = 20
# Compiling is slow, so a stream with many different batch sizes must not trigger it without end.
_MAX_COMPILED_SIZES = 3


class Learner:
    """A continual learner that trains a copy of a network online, without task labels or task boundaries.

    Call `predict(x)` and then `observe(x, y)`, batch after batch. The last observed batch is the *context*: methods
    such as MetaBGD infer the current task from it, and adapt their predictions to that task. To predict for an earlier
    task, pass a few of its examples to `recall`.

    A method has two parts. The *What & How* infers the task from the context (What) and turns the result into a
    predictor (How). The *rule* updates the parameters that all tasks share. A replay memory is an optional third part.
    docs/methods.md lists them all, with their hyperparameters.

    Args:
        network: A module that maps inputs `[batch, ...]` to one tensor `[batch, ...]`, or to an output with `logits`.
            It is copied, and the original never changes. The learner works on the device and in the precision of its
            parameters, also under `torch.autocast`, and leaves those with `requires_grad=False` frozen.
        method: A short name such as `"metabgd"` or `"adam"`, or parts joined by `+`, such as `"cavia+adam"` or
            `"maml+bgd+er"`. A custom part is named `file.py:Name`, as is a custom learner, which needs `state_dict`
            and `load_state_dict` here.
        loss: `"mse"` for regression, or `"cross_entropy"` for classification.
        seed: The seed of all of the learner's randomness, such as BGD's samples and dropout masks.
        **hyperparameters: The hyperparameters of the method's parts, such as `lambda_in`, `eta` or `lr`. Any that are
            left out take their defaults.

    Raises:
        InputError: If the method, the loss or a hyperparameter is unknown or invalid, or if the method runs only
            inside a benchmark.

    Examples:
        Learn y = x and then y = -x. Nothing tells the learner that the task has changed.

        >>> import torch
        >>> from tacl import Learner
        >>> network = torch.nn.Linear(1, 1)
        >>> learner = Learner(network, "maml+sgd", loss="mse", lambda_in=0.4, lr=0.01)
        >>> x = torch.linspace(-1, 1, 8).unsqueeze(1)
        >>> for y in [x, x, x, -x, -x, -x]:
        ...     learner.observe(x, y)
        >>> learner.predict([[1.0]]).round()
        tensor([[-1.]])

        A few examples of the first task bring that task back.

        >>> predict_first_task = learner.recall(x, x)
        >>> predict_first_task([[1.0]]).round()
        tensor([[1.]])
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
        self._set_up(network, method, loss, seed, hyperparameters)

    def _set_up(self, network: torch.nn.Module, method: str, loss: LossName, seed: int, values: Values) -> None:
        """Initialize the learner. `load` calls this itself, since a custom hyperparameter may be named `seed`."""
        self._method = Method.named(method)
        if not self._method.can_be_saved:
            raise InputError(
                f"{method} runs only inside a benchmark. Name a What & How and a rule, such as maml+bgd, or a learner "
                "that has the methods state_dict and load_state_dict."
            )
        self._values = self._method.values(values)
        self._seed = Setting("seed", int).check(seed)
        self._network = detached_copy(network)
        self._device_type = next((weight.device.type for weight in network.parameters()), "cpu")
        self._checker = BatchChecker(network, needs_gradient=not self._method.custom)
        self._loss = Setting("loss", LossName).check(loss)
        # Lazy layers have no weights, and a custom learner can't be told the shapes, until the first batch arrives.
        self._online_or_none: OnlineLearner | CustomLearner | None = None
        if not network_checks.has_lazy_layers(network):
            model = Model(self._network, self._loss)  # This rejects a network that no learner can use.
            if not self._method.custom:
                self._start(model)
        self._raw_form: Values | None = None
        self._batches_by_size: Counter[int] = Counter()
        self._withheld = Withheld()

    def __deepcopy__(self, memo: dict[int, Any]) -> Learner:
        copied = memo[id(self)] = object.__new__(type(self))
        vars(copied).update(detached_copy(vars(self), memo))
        return copied

    @property
    def raw(self) -> RawLearner:
        """A view of this learner that takes unscaled rows, and answers in the data's own units or class names.

        The view has the same `predict`, `observe` and `recall`. It exists only for a learner that a sweep saved,
        because only that file records how the data was scaled.

        Raises:
            InputError: If the learner has no record of how its data was scaled.
        """
        if not self._raw_form:
            raise InputError(
                "This learner does not know how its data was scaled. That is recorded only when a sweep saves a "
                "learner trained on a table, arrays, images, MNIST or CIFAR, and not in files of format 1. "
                "Use `predict` with scaled inputs."
            )
        return RawLearner(self, self._raw_form, self._checker.columns)

    def predict(self, x: Any) -> Tensor:
        """Return the outputs for `x`, on the task that the last observed batch came from.

        Args:
            x: Inputs `[batch, ...]`, as a tensor, an array, a DataFrame or nested lists. The first DataFrame fixes
                the order of the columns, and those of later ones are matched to it by name.

        Returns:
            The predicted values `[batch, ...]` for `"mse"`, or logits `[batch, classes]` for `"cross_entropy"`.

        Raises:
            InputError: If `x` is empty, is not finite or does not fit the network, or if the network's output for a
                row is random or depends on the other rows. Also if the call needs rows that the learner's file lacked.

        Examples:
            >>> import torch
            >>> learner = Learner(torch.nn.Linear(4, 3), "adam", loss="cross_entropy")
            >>> learner.predict(torch.ones(5, 4)).shape
            torch.Size([5, 3])
        """
        self._withheld.check("predict")
        # The wrapped learner is looked up late, because checking the first inputs may start it.
        return self._predict_with(lambda inputs: self._online.predict(inputs), x)

    def observe(self, x: Any, y: Any) -> None:
        """Take one learning step on a batch, which then becomes the context.

        Batches may differ in size. If the call raises, the learner is unchanged and can still be used. Only a custom
        learner that fails in its own `observe` keeps what that has changed.

        Args:
            x: Inputs `[batch, ...]`, as for `predict`.
            y: For `"mse"`, targets in the shape of the network's output, apart from dimensions of length 1. For
                `"cross_entropy"`, class indices `[batch]`.

        Raises:
            InputError: If `x` or `y` is not finite or has the wrong shape, or if a class index is out of range. Also
                if the call needs rows that the learner's file lacked.
            DivergenceError: If the step would make the weights infinite or NaN.

        Examples:
            >>> import torch
            >>> learner = Learner(torch.nn.Linear(4, 3), "adam", loss="cross_entropy")
            >>> learner.observe(torch.ones(2, 4), [0, 2])
            >>> learner.observe(torch.ones(2, 4), [0, 3])
            Traceback (most recent call last):
                ...
            tacl.core.errors.InputError: y must hold integers from 0 to 2, as the network has 3 outputs.
        """
        self._withheld.check("observe")
        with self._without_autocast():
            batch = self._checked_batch(x, y)
            previous = self._online
            # The step is taken on a clone, so that an error leaves this learner as it was.
            updated = previous.clone()
            updated.learn(batch)
        if isinstance(updated, CustomLearner) or isinstance(previous, CustomLearner):
            self._online_or_none = updated
            if not updated.is_finite():
                raise DivergenceError(f"Step {updated.steps} has made the learner diverge. Load a saved copy of it.")
            return
        if any(tensor.requires_grad for tensor in updated.state.values()):
            # This batch has taken a branch to a weight that is not the learner's, which the first one did not.
            check_weights(updated.model, batch.x, in_training=True)
        for message in updated.path_log.take_fallbacks():
            warnings.warn(message, stacklevel=2)
        if not updated.is_finite():
            raise DivergenceError(
                f"Step {updated.steps} would make the weights infinite or NaN, so it was not taken. "
                "Lower lambda_in, eta or lr, or scale the data."
            )
        self._online_or_none = updated
        self._withheld = self._withheld.after_step()

        size = batch.x.shape[0]
        compiled_sizes = updated.compiled_batch_sizes
        may_compile = size not in compiled_sizes and len(compiled_sizes) < _MAX_COMPILED_SIZES
        if may_compile and previous.context is not None and previous.context.x.shape[0] == size:
            self._count_batches(updated, {size: 1})

    def recall(self, x: Any, y: Any) -> Predictor:
        """Return a predictor for the task that the examples `(x, y)` come from, leaving the learner unchanged.

        A method that infers tasks uses the examples as its context. A method that does not, such as `"adam"`, takes
        five learning steps on them, on a copy of itself.

        Args:
            x: Inputs `[batch, ...]` from the task, as for `predict`.
            y: Their targets, as for `observe`.

        Returns:
            A function that maps inputs to outputs, as `predict` does. Later calls of `observe` do not affect it.

        Raises:
            InputError: If `x` or `y` is invalid, or the call needs rows that the file lacked, as for `observe`.
        """
        self._withheld.check("recall")
        with self._without_autocast():
            context = self._checked_batch(x, y)
            online = self._online
            if isinstance(online, CustomLearner):  # Its clones share their state, so only a new learner is a copy.
                tensors = online.tensors()
                online = self._new_custom_learner(online)
                online.restore(tensors)
            predictor = online.recall(context)
        return lambda x: self._predict_with(predictor, x)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the learner to a safetensors file, from which `load` resumes it bit for bit.

        If a custom learner would resume differently, because its `state_dict` leaves something out, you get a warning.

        Args:
            path: The file to write. An existing file is replaced atomically.

        Raises:
            InputError: If the learner waits for its first batch, as one with lazy layers does, or if it still
                lacks rows that were left out of its file.
        """
        self._withheld.check("save")
        content = serialize(
            self._online, self._method, self._values, self._batches_by_size, self._raw_form, self._checker.columns.names
        )
        write_atomically(Path(path), content)
        if isinstance(online := self._online, CustomLearner):
            try:
                check_restoring(online, online.tensors(), lambda: self._new_custom_learner(online))
            except InputError as error:
                warnings.warn(f"The learner in {path} will not resume exactly. {error}", stacklevel=2)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], network: torch.nn.Module | None = None, method: str | None = None
    ) -> Learner:
        """Load a learner that `save` or a sweep wrote.

        Loading never runs code from the file, so a custom network or method must be passed again.

        A sweep on your own data uploads its learners to MLflow without the training rows that they hold. With such a
        file, each call gives exactly what it gives with the whole file, or raises an `InputError` if it needs the rows.

        Args:
            path: The file to read.
            network: A network with the same architecture as the saved one. It is copied, and the copy gets the saved
                weights and precision. The learner works on its device. It can be left out for a plain `Sequential`
                or `resnet18`, which is then rebuilt on the CPU.
            method: The method's name. It is needed only if the method is custom, or has a custom part.

        Returns:
            The learner, in the state in which it was saved.

        Raises:
            InputError: If the file is not a saved learner or is from a newer release, or if `network` or `method` is
                missing or differs from the saved one.

        Examples:
            >>> import pathlib, tempfile, torch
            >>> network = torch.nn.Linear(2, 1)
            >>> learner = Learner(network, "adam", loss="mse")
            >>> x = torch.ones(3, 2)
            >>> learner.observe(x, torch.zeros(3))
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     path = pathlib.Path(folder, "learner.safetensors")
            ...     learner.save(path)
            ...     loaded = Learner.load(path, network)
            >>> torch.equal(loaded.predict(x), learner.predict(x))
            True
        """
        header, tensors = saving.unpack("learner", Path(path).read_bytes(), str(path))
        tensors |= placeholders(header["withheld"])
        if method is None and is_user_code(header["method"]):
            raise InputError(f"{path} uses your own code. To run it, pass method={header['method']!r}.")
        loaded = restore_network(path, header, tensors, network)
        learner = cls.__new__(cls)
        learner._set_up(loaded, method or header["method"], header["loss"], header["seed"], header["values"])
        learner._checker.original = network
        learner._restore(path, header, tensors)
        return learner

    @property
    def _online(self) -> OnlineLearner | CustomLearner:
        """The wrapped learner. It is an error to ask for it while it waits for the first batch."""
        if self._online_or_none is None:
            subject = "A custom learner starts" if self._method.custom else "The network has lazy layers, which start"
            raise InputError(f"{subject} from the sizes of the inputs. Give it a batch first.")
        return self._online_or_none

    def _start(self, model: Model, arguments: Values | None = None) -> None:
        """Replace the wrapped learner with an untrained one for `model`."""
        self._online_or_none = self._new_learner(model, arguments)

    def _new_learner(self, model: Model, arguments: Values | None) -> OnlineLearner | CustomLearner:
        if self._method.custom:  # It changes the network that it is given.
            model = Model(detached_copy(model.network), model.loss)
        online = self._method.start(model, self._values, self._seed, start_arguments=arguments)
        assert isinstance(online, OnlineLearner | CustomLearner)
        return online

    def _new_custom_learner(self, like: CustomLearner) -> CustomLearner:
        learner = self._new_learner(Model(self._network, self._loss), like.arguments)
        assert isinstance(learner, CustomLearner)
        return learner

    def _restore(self, path: str | os.PathLike[str], header: Values, tensors: Params) -> None:
        """Load the state that a file holds, or raise an InputError if that is of another method."""
        # The file records the shapes and the order of the layers, which only a batch could show otherwise.
        layers, arguments = header["layers"], header.get("start_arguments")
        if self._method.custom:
            arguments = {
                key: tuple(value) if key == "input_shape" else value for key, value in (arguments or {}).items()
            }
            self._start(Model(self._network, self._loss), arguments)
        elif layers and not self._has_layer_order(layers):
            self._start(Model(self._network, self._loss, layers))
        online = self._online
        state = online.state if isinstance(online, OnlineLearner) else {}
        if _shapes(tensors_under(tensors, "rule", torch.device("cpu"))) != _shapes(state):
            raise InputError(
                f"{path} was saved with another method, or with other parameters frozen. "
                "Pass the same method, and a network with the same parameters frozen."
            )
        online.restore(tensors)
        self._raw_form = header["raw_form"]
        self._checker.columns = ColumnOrder(header["columns"])
        if isinstance(online, OnlineLearner):
            self._withheld = Withheld.of(header["withheld"], tensors, online)
            self._count_batches(online, dict(header["batches_by_size"]))

    def _has_layer_order(self, layers: dict[str, bool]) -> bool:
        """Return whether the wrapped learner's `Model.layers` equals `layers`, including their order."""
        return list(layers.items()) == list(self._online.model.layers.items())

    def _count_batches(self, online: OnlineLearner, batches_by_size: dict[int, int]) -> None:
        """Add to the count of each batch size, and turn on compilation for the sizes that are frequent enough."""
        self._batches_by_size.update(batches_by_size)
        counts = self._batches_by_size.items()
        online.compiled_batch_sizes = {size for size, count in counts if count >= _BATCHES_BEFORE_COMPILING}

    def _without_autocast(self) -> AbstractContextManager[object]:
        """Return a context in which the caller's autocast is off. A rule's small steps would vanish in its rounding."""
        if torch.is_autocast_enabled(self._device_type):
            return torch.autocast(self._device_type, enabled=False)
        return nullcontext()

    def _predict_with(self, predictor: Predictor, x: Any) -> Tensor:
        """Check `x`, and return the predictor's outputs for it."""
        with self._without_autocast():
            inputs = self._checked_inputs(x)
            self._checker.columns.remember("x", x)
            return predictor(inputs)

    def _checked_inputs(self, x: Any) -> Tensor:
        """Return `x` as a tensor that the network is known to take."""
        inputs = self._checker.as_tensor(self._network, x)
        if self._checker.is_unused:
            self._adapt_to_first_inputs(inputs)
        if not self._checker.has_passed(inputs):
            model = Model(self._network, self._loss) if self._method.custom else self._online.model
            self._checker.check_network(model, inputs)
        return inputs

    def _adapt_to_first_inputs(self, inputs: Tensor) -> None:
        """Size the lazy layers and find the order in which the layers are used, both of which only inputs show."""
        if self._online_or_none is not None and self._online_or_none.steps:
            return  # a loaded learner that has taken steps got both from its file
        model = network_checks.trace_model(self._network, self._loss, inputs, self._seed)
        if self._method.custom:
            self._start(model, start_arguments(self._method.custom.type, self._network, inputs))
        elif self._online_or_none is None or not self._has_layer_order(model.layers):
            self._start(model)

    def _checked_batch(self, x: Any, y: Any) -> Batch:
        """Return `x` and `y` as a batch that fits the network and the loss."""
        inputs = self._checked_inputs(x)
        batch = self._checker.as_batch(self._online.model, inputs, y)
        self._checker.columns.remember("x", x)
        self._checker.columns.remember("y", y)
        return batch


def _shapes(tensors: Params) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
