"""Tracks in-place writes during a trace, so that the traced graph has no side effects.

In torch, several tensors can view one storage, and a write through one of them changes the others. The tracer logs each
write here. When a changed view is read later, the tracer assembles its values from the logged writes.
"""

from __future__ import annotations

from typing import NamedTuple

from tacl.core import Tensor, torch
from tacl.fast.compiled.expressions import Shape


class Region(NamedTuple):
    """The elements of a storage that a tensor views. The fields are the arguments of `Tensor.as_strided`."""

    shape: Shape
    strides: Shape
    start: int

    @classmethod
    def of(cls, tensor: Tensor) -> Region:
        """Return the region that `tensor` views."""
        return cls(tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset()))

    @property
    def stop(self) -> int:
        """The offset just past the region's last element."""
        return self.start + 1 + sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))

    def may_overlap(self, other: Region) -> bool:
        """Return whether the ranges of offsets intersect. Interleaved regions may still share no element."""
        return self.start < other.stop and other.start < self.stop


class Storage:
    """The contents of one torch storage during a trace, in terms of graph nodes.

    Attributes:
        views: For each region whose current values some node computes, that node.
        writes: Each region that was written, with the node that was written there, oldest first.
        is_read_only: Whether it belongs to an input or a constant, which the trace sees only in part.
    """

    def __init__(self, is_read_only: bool) -> None:
        self.views: dict[Region, torch.fx.Node] = {}
        self.writes: list[tuple[Region, torch.fx.Node]] = []
        self.is_read_only = is_read_only

    def write(self, region: Region, node: torch.fx.Node) -> None:
        """Log that the result of `node` was written to `region`, and drop the views that this may have changed."""
        self.views = {view: view_node for view, view_node in self.views.items() if not view.may_overlap(region)}
        self.views[region] = node
        self.writes.append((region, node))

    def writes_visible_in(self, region: Region) -> list[tuple[Region, torch.fx.Node]]:
        """Return the writes to `region` that later ones have not completely overwritten, oldest first."""
        candidates = [(written, node) for written, node in self.writes if written.may_overlap(region)]
        size = max([region.stop, *(written.stop for written, _ in candidates)])
        # Going back in time, this marks the elements of `region` whose latest write has not been found yet.
        uncovered = torch.zeros(size, dtype=torch.bool)
        uncovered.as_strided(*region).fill_(True)
        visible = []
        for written, node in reversed(candidates):
            if uncovered.as_strided(*written).any():
                uncovered.as_strided(*written).fill_(False)
                visible.append((written, node))
        return visible[::-1]
