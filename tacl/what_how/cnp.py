from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Width, torch
from tacl.model import Batch, Model, Params, Predictor
from tacl.what_how.code_layers import class_averager, dense, init_code_input, init_dense, output_shape, with_code_input


@dataclass(frozen=True)
class CNP:
    """Conditional neural process, Garnelo et al. 2018. The code is an extra input, as in CAVIA.

    What:  r = mean_i h(φ(x_i), y_i), or for classes the means of h(φ(x_i)) within each class, side by side
    How:   g(·, r)

    g is the network, φ its features at r = 0, and h an MLP with one hidden layer.
    """

    code_size: Width = 16
    encoder_width: Width = 64

    def init(self, model: Model, rng: torch.Generator) -> Params:
        outputs, features = output_shape(model)
        return (
            model.initial
            | init_dense(model, "encoder1", self.encoder_width, features + outputs * (model.loss == "mse"), rng)
            | init_dense(model, "encoder2", self.code_size, self.encoder_width, rng)
            | init_code_input(model, self._total_size(model), rng)
        )

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        if context is None:
            return {"r": model.any_weight.new_zeros(self._total_size(model))}
        seen = model.features(model.weights_in(meta), context.x)
        if model.loss == "mse":
            seen = torch.cat([seen, context.y.reshape(len(seen), -1)], 1)
        embeddings = dense(meta, "encoder2", dense(meta, "encoder1", seen).relu())
        if model.loss == "mse":
            return {"r": embeddings.mean(0)}
        return {"r": (class_averager(context.y, output_shape(model)[0], embeddings) @ embeddings).flatten()}

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        return model.predictor(with_code_input(model, meta, code["r"]))

    def _total_size(self, model: Model) -> int:
        return self.code_size * (1 if model.loss == "mse" else output_shape(model)[0])
