"""What the user asked for, checked before anything starts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sweeps.host import machine
from sweeps.spec import document
from sweeps.spec.document import Node
from sweeps.spec.resolve import FULL, profiles_of, resolve
from sweeps.spec.resolved import Spec

QUICK = "quick"


@dataclass(frozen=True)
class Request:
    spec: Spec
    profile: str
    heading: str

    @classmethod
    def read(
        cls, path: Path, profile: str | None, assignments: Sequence[Node], learners: Sequence[str], on_cluster: bool
    ) -> Request:
        root = document.read(path)
        heading = f"Profile {profile or FULL} of {path}."
        if profile is None and QUICK in profiles_of(root) and not (on_cluster or machine.has_gpu()):
            profile = QUICK
            heading = (
                f"Profile quick of {path}, as this machine has no GPU or cluster. For the full run: --profile full"
            )
        profile = profile or FULL
        spec = resolve(root, path, profile, assignments, learners)
        return cls(spec, profile, heading)

    @property
    def folder_name(self) -> str:
        return f"{self.spec.name}-{self.profile}"
