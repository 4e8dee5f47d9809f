"""Hand-written meta gradients for the paper's networks. They compute what `MetaModel` defines."""

from tacl.core import torch
from tacl.fast.hand_derived.maml import FastMAML
from tacl.fast.hand_derived.metacog import FastMetaCoG
from tacl.fast.hand_derived.metaella import FastMetaELLA
from tacl.fast.hand_derived.multi_head import FastMultiHead
from tacl.fast.hand_derived.plain import FastPlain
from tacl.meta_model import MetaModel
from tacl.model import Layout, Model
from tacl.networks import architecture_of
from tacl.what_how import CMAML, MAML, Joint, MetaCoG, MetaELLA, Plain
from tacl.what_how.base import WhatHow
from tacl.what_how.multi_head import MultiHead

_FAST: dict[type, type[FastPlain]] = {
    Plain: FastPlain,
    Joint: FastPlain,
    CMAML: FastMAML,
    MultiHead: FastMultiHead,
    MAML: FastMAML,
    MetaCoG: FastMetaCoG,
    MetaELLA: FastMetaELLA,
}


def best_meta_model(model: Model, what_how: WhatHow, layout: Layout) -> MetaModel:
    suitable = all(
        (w.is_cpu or w.is_cuda) and w.dtype in (torch.float32, torch.float64) for w in model.initial.values()
    )
    # By exact type, because a subclass may have changed the mathematics.
    if suitable and type(what_how) in _FAST and (architecture := architecture_of(model.network)):
        return _FAST[type(what_how)](model, what_how, layout, architecture)
    return MetaModel(model, what_how, layout)
