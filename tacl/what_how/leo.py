"""LEO, which adapts to a task in a latent space from which the network's last layer is generated."""

from __future__ import annotations

from dataclasses import dataclass

from tacl.core import Positive, Tensor, Width, torch
from tacl.model import Batch, Model, Params, Predictor
from tacl.randomness import normal
from tacl.what_how.base import InnerLoop
from tacl.what_how.code_layers import (
    class_averager,
    dense,
    encoder_input_size,
    encoder_inputs,
    init_dense,
    output_shape,
)

# Standard deviations are softplus(raw − 4), so that they start near 0.02 and sampling does not drown the means.
_SD_OFFSET = 4.0


@dataclass(frozen=True)
class LEO(InnerLoop):
    """Latent embedding optimisation (Rusu et al. 2019): each output unit n has a code z_n, decoded to its weights.

    With φ the network up to its last layer, an encoder g_e, a relation network g_r and a decoder g_d:

        What:  μ_n, σ_n = mean over i in class n and all j of g_r(g_e(φ(x_i)), g_e(φ(x_j)))
               z ← z − λ_in·∇_z L(How(z), context), from z_n ~ N(μ_n, σ_n²)
        How:   the network, with row n of its last layer drawn from N(g_d(z_n))

    In regression all examples form one class, and g_e also gets y. Both Gaussians are sampled only while learning, and
    predictions use their means. The network needs a trainable `Linear` layer with a bias.

    Args:
        lambda_in: The inner step size λ_in.
        inner_steps: The number of inner steps.
        inner_reduction: Whether L is the `"mean"` or the `"sum"` of the context's losses.
        first_order: Treat the inner gradients as constants in the meta gradient, which is cheaper but approximate.
        inner_clip: The greatest length of one inner step, or None for no limit.
        code_size: The length of each z_n.

    Examples:
        >>> import torch
        >>> model = Model(torch.nn.Linear(3, 2), "cross_entropy")
        >>> leo = LEO(code_size=6)
        >>> meta = leo.init(model, torch.Generator())
        >>> context = Batch(torch.ones(4, 3), torch.tensor([0, 1, 1, 1]))
        >>> code = leo.what(model, meta, context)
        >>> code["z"].shape
        torch.Size([2, 6])
    """

    lambda_in: Positive = 0.1
    code_size: Width = 16

    def init(self, model: Model, rng: torch.Generator) -> Params:
        """Return the meta parameters: the network's weights except its last layer, and those of g_e, g_r and g_d.

        Args:
            model: The network and its loss.
            rng: The CPU generator for the weights of the added layers.
        """
        outputs, features = output_shape(model)
        last_layer = model.dense_layers()[-1]
        size = self.code_size
        # The relation network gives one Gaussian for each class or, from the single class of a regression, all of them.
        gaussians_per_class = outputs if model.loss == "mse" else 1
        return (
            {name: weight for name, weight in model.initial.items() if name not in last_layer}
            | init_dense(model, "encoder", size, encoder_input_size(model), rng)
            | init_dense(model, "relation1", 2 * size, 2 * size, rng)
            | init_dense(model, "relation2", 2 * size * gaussians_per_class, 2 * size, rng)
            | init_dense(model, "decoder", 2 * (features + 1), size, rng)
        )

    def noise(self, model: Model, rng: torch.Generator) -> Params:
        """Return one step's standard normal noise for the code and for the last layer.

        Args:
            model: The network and its loss.
            rng: The generator to draw from, on the model's device.
        """
        outputs, features = output_shape(model)
        return {
            "noise/code": normal((outputs, self.code_size), rng, model.any_weight),
            "noise/weights": normal((outputs, features + 1), rng, model.any_weight),
        }

    def what(self, model: Model, meta: Params, context: Batch | None) -> Params:
        """Return the code after encoding the context and taking the inner steps: `z`, `[outputs, code_size]`.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            context: The examples to encode and adapt to, or None to return a code of zeros.
        """
        outputs, _ = output_shape(model)
        if context is None:
            return {"z": model.any_weight.new_zeros(outputs, self.code_size)}
        # `meta` has no last layer. The initial one fills the gap, and does not affect the features.
        inputs = encoder_inputs(model, model.initial | model.weights_in(meta), context)
        encoded = dense(meta, "encoder", inputs)
        # The first relation layer on the pair (i, j) is a sum of one term for i and one for j.
        left, right = meta["relation1/weight"].chunk(2, 1)
        pairs = ((encoded @ left.T + meta["relation1/bias"])[:, None] + encoded @ right.T).relu()
        related = dense(meta, "relation2", pairs.mean(1))
        if model.loss == "mse":
            gaussians = related.mean(0).view(outputs, -1)
        else:
            gaussians = class_averager(context.y, outputs, related) @ related
        initial_code = {"z": _sample(gaussians, meta.get("noise/code"))}
        return self.descend(model, meta, initial_code, context)

    def how(self, model: Model, meta: Params, code: Params) -> Predictor:
        """Return the network with its last layer decoded from the code.

        Args:
            model: The network and its loss.
            meta: The current meta parameters.
            code: The task code from `what`.
        """
        rows = _sample(dense(meta, "decoder", code["z"]), meta.get("noise/weights"))
        weight, bias = model.dense_layers()[-1]
        return model.predictor(model.weights_in(meta) | {weight: rows[:, :-1], bias: rows[:, -1]})


def _sample(gaussians: Tensor, noise: Tensor | None) -> Tensor:
    """Sample from Gaussians whose last dimension holds the means and then the raw SDs. No noise gives the means."""
    mean, raw_sd = gaussians.chunk(2, -1)
    return mean if noise is None else mean + torch.nn.functional.softplus(raw_sd - _SD_OFFSET) * noise
