from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Positive, Tensor, Width, torch
from tacl.model import Batch, Model, Params, Predictor
from tacl.randomness import normal
from tacl.what_how.base import InnerLoop
from tacl.what_how.code_layers import class_averager, dense, init_dense, output_shape

# Standard deviations are softplus(raw − 4), so that they start near 0.02 and sampling does not drown the means.
_SD_OFFSET = 4.0


@dataclass(frozen=True)
class LEO(InnerLoop):
    """Latent embedding optimisation, Rusu et al. 2019. Each output unit n has a code z_n, decoded to its weights.

    What:  μ_n, σ_n = mean over i in class n and all j of g_r(g_e(φ(x_i)), g_e(φ(x_j)))
           z ← z − λ_in·∇_z L(How(z), context), from z_n ~ N(μ_n, σ_n²)
    How:   the network, with row n of its last layer drawn from N(g_d(z_n))

    φ is the network up to its last layer. In regression all examples form one class and g_e also sees y.
    Predictions use the means of both Gaussians.
    """

    lambda_in: Positive = 0.1
    code_size: Width = 16

    def init(self, model: Model, rng: torch.Generator) -> Params:
        outputs, features = output_shape(model)
        last, size = model.dense_layers()[-1], self.code_size
        regression = model.loss == "mse"
        return (
            {name: weight for name, weight in model.initial.items() if name not in last}
            | init_dense(model, "encoder", size, features + outputs * regression, rng)
            | init_dense(model, "relation1", 2 * size, 2 * size, rng)
            | init_dense(model, "relation2", 2 * size * (outputs if regression else 1), 2 * size, rng)
            | init_dense(model, "decoder", 2 * (features + 1), size, rng)
        )

    def noise(self, model: Model, rng: torch.Generator) -> Params:
        outputs, features = output_shape(model)
        return {
            "noise/code": normal((outputs, self.code_size), rng, model.any_weight),
            "noise/weights": normal((outputs, features + 1), rng, model.any_weight),
        }

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        outputs, _ = output_shape(model)
        if context is None:
            return {"z": model.any_weight.new_zeros(outputs, self.code_size)}
        seen = model.features(model.initial | model.weights_in(meta), context.x)
        if model.loss == "mse":
            seen = torch.cat([seen, context.y.reshape(len(seen), -1)], 1)
        encoded = dense(meta, "encoder", seen)
        # The first relation layer on the pair (i, j) is a sum of one term for i and one for j.
        left, right = meta["relation1/weight"].chunk(2, 1)
        pairs = ((encoded @ left.T + meta["relation1/bias"])[:, None] + encoded @ right.T).relu()
        related = dense(meta, "relation2", pairs.mean(1))
        if model.loss == "mse":
            gaussians = related.mean(0).view(outputs, -1)
        else:
            gaussians = class_averager(context.y, outputs, related) @ related
        return self.descend(model, meta, {"z": _draw(gaussians, meta.get("noise/code"))}, context)

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        rows = _draw(dense(meta, "decoder", code["z"]), meta.get("noise/weights"))
        weight, bias = model.dense_layers()[-1]
        return model.predictor(model.weights_in(meta) | {weight: rows[:, :-1], bias: rows[:, -1]})


def _draw(gaussians: Tensor, noise: Tensor | None) -> Tensor:
    mean, raw_sd = gaussians.chunk(2, -1)
    return mean if noise is None else mean + torch.nn.functional.softplus(raw_sd - _SD_OFFSET) * noise
