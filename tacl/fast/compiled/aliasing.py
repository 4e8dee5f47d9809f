"""Turns writes into views of a tensor into a graph with no side effects."""

from __future__ import annotations

from typing import NamedTuple

from tacl.core import Tensor, torch
from tacl.fast.compiled.expressions import Shape


class Region(NamedTuple):
    """The elements of a storage that a tensor views."""

    shape: Shape
    strides: Shape
    start: int

    @classmethod
    def of(cls, tensor: Tensor) -> Region:
        return cls(tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset()))

    @property
    def stop(self) -> int:
        return self.start + 1 + sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))

    def may_overlap(self, other: Region) -> bool:
        return self.start < other.stop and other.start < self.stop


class Storage:
    """What one of torch's storages holds during a trace.

    Attributes:
        views: The node for each region whose present values some node computes.
        writes: Each region that was written, with the node that was written there, oldest first.
        is_read_only: Whether it belongs to an input or a constant, which the trace sees only in part.
    """

    def __init__(self, is_read_only: bool) -> None:
        self.views: dict[Region, torch.fx.Node] = {}
        self.writes: list[tuple[Region, torch.fx.Node]] = []
        self.is_read_only = is_read_only

    def write(self, region: Region, node: torch.fx.Node) -> None:
        self.views = {view: known for view, known in self.views.items() if not view.may_overlap(region)}
        self.views[region] = node
        self.writes.append((region, node))

    def writes_visible_in(self, region: Region) -> list[tuple[Region, torch.fx.Node]]:
        """Return the writes that still show in `region`, oldest first."""
        candidates = [write for write in self.writes if write[0].may_overlap(region)]
        unexplained = torch.zeros(max([region.stop, *(written.stop for written, _ in candidates)]), dtype=torch.bool)
        unexplained.as_strided(*region).fill_(True)
        visible = []
        for written, node in reversed(candidates):
            if unexplained.as_strided(*written).any():
                unexplained.as_strided(*written).fill_(False)
                visible.append((written, node))
        return visible[::-1]
