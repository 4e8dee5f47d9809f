"""Faster implementations of `MetaModel`, which computes meta gradients and predictions.

`MetaModel` itself is the autograd reference: it works for any network, and everything here is tested against it.
This package speeds it up in two ways, which can be combined:

- `hand_derived` has explicit gradient formulas for networks like the paper's, on a CPU or a GPU. `best_meta_model`
  uses them where they apply.
- `compiled` traces a step once and turns it into machine code for the CPU. `CompiledMetaModel` wraps another meta
  model, and falls back to it for whatever can't be compiled.

Neither runs the user's Python code at each step, so both must notice when it would matter. They share `origins` and
`watchlist` for that.
"""

from tacl.fast.compiled import CompiledMetaModel
from tacl.fast.hand_derived import best_meta_model
from tacl.fast.hand_derived.plain import FastPlain
