"""What the user asked for, checked before anything starts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sweeps.host import machine
from sweeps.spec import document
from sweeps.spec.document import Node
from sweeps.spec.resolve import FULL, profiles_of, resolve, resolve_each
from sweeps.spec.resolved import Spec

QUICK = "quick"


@dataclass(frozen=True)
class Request:
    spec: Spec
    profile: str
    heading: str
    variations: tuple[Spec, ...] = ()  # the sweeps of `vary`, which run in place of `spec`

    @classmethod
    def read(
        cls,
        source: Path | Node,
        profile: str | None,
        assignments: Sequence[Node],
        learners: Sequence[str],
        on_cluster: bool,
    ) -> Request:
        """A mapping that comes as a node counts as a file named sweep.yaml in the current folder."""
        root, path = (source, Path("sweep.yaml")) if isinstance(source, Node) else (document.read(source), source)
        shown = source.where if isinstance(source, Node) else source
        heading = f"Profile {profile or FULL} of {shown}."
        if profile is None and QUICK in profiles_of(root) and not (on_cluster or machine.has_gpu()):
            profile = QUICK
            heading = (
                f"Profile quick of {shown}, as this machine has no GPU or cluster. For the full run: --profile full"
            )
        profile = profile or FULL
        arguments = (root, path, profile, assignments, learners)
        return cls(resolve(*arguments), profile, heading, tuple(resolve_each(*arguments)))

    @property
    def sweeps(self) -> list[Request]:
        return [Request(spec, self.profile, self.heading) for spec in self.variations] or [self]

    @property
    def folder_name(self) -> str:
        return f"{self.spec.name}-{self.profile}"
