"""The conditional neural process, which infers a task code in one forward pass, with no inner loop."""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Width, torch
from tacl.model import Batch, Model, Params, Predictor
from tacl.what_how.code_layers import (
    class_averager,
    dense,
    encoder_input_size,
    encoder_inputs,
    init_code_input,
    init_dense,
    output_shape,
    with_code_input,
)


@dataclass(frozen=True)
class CNP:
    """Conditional neural process (Garnelo et al. 2018): an encoder turns the context into a code r, an extra input.

    With φ the input of the network's last layer at r = 0, and h an MLP with one hidden layer:

        What:  r = mean_i h(φ(x_i), y_i)                                 in regression
               r = the means of h(φ(x_i)) in each class, concatenated    in classification
        How:   f(·, r; θ)

    The code enters the network as in `CAVIA`. The network needs a trainable `Linear` layer with a bias.

    Args:
        code_size: The number of outputs of h. In classification, r has this many entries for each class.
        encoder_width: The width of the hidden layer of h.

    Examples:
        >>> import torch
        >>> model = Model(torch.nn.Linear(3, 2), "cross_entropy")
        >>> cnp = CNP(code_size=6)
        >>> meta = cnp.init(model, torch.Generator())
        >>> context = Batch(torch.ones(4, 3), torch.tensor([0, 1, 1, 1]))
        >>> code = cnp.what(model, meta, context)
        >>> code["r"].shape
        torch.Size([12])
    """

    code_size: Width = 16
    encoder_width: Width = 64

    def init(self, model: Model, rng: torch.Generator) -> Params:
        """Return the meta parameters: the weights of the network, of the encoder h, and of the extra input.

        Args:
            model: The network and its loss.
            rng: The CPU generator for the weights of the added layers.
        """
        return (
            model.initial
            | init_dense(model, "encoder1", self.encoder_width, encoder_input_size(model), rng)
            | init_dense(model, "encoder2", self.code_size, self.encoder_width, rng)
            | init_code_input(model, self._code_length(model), rng)
        )

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        """Return the code: `r`, `[code_size]` in regression and `[classes * code_size]` in classification.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            context: The examples to encode, or None to return a code of zeros.
        """
        if context is None:
            return {"r": model.any_weight.new_zeros(self._code_length(model))}
        inputs = encoder_inputs(model, model.weights_in(meta), context)
        embeddings = dense(meta, "encoder2", dense(meta, "encoder1", inputs).relu())
        if model.loss == "mse":
            return {"r": embeddings.mean(0)}
        classes, _ = output_shape(model)
        class_means = class_averager(context.y, classes, embeddings) @ embeddings
        return {"r": class_means.flatten()}

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        """Return the network with the code as its extra input.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            code: The task code from `what`.
        """
        return model.predictor(with_code_input(model, meta, code["r"]))

    def _code_length(self, model: Model) -> int:
        if model.loss == "mse":
            return self.code_size
        classes, _ = output_shape(model)
        return classes * self.code_size
