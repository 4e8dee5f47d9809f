"""Chooses the profile, and resolves everything that a command asks for before any of it starts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sweeps.host import machine
from sweeps.spec import document
from sweeps.spec.document import Node
from sweeps.spec.resolve import FULL, profiles_of, resolve, resolve_variations
from sweeps.spec.resolved import Spec

QUICK = "quick"


@dataclass(frozen=True)
class Request:
    """The validated sweep, or sweeps, that one command asks for.

    Attributes:
        spec: The sweep that the file describes, ignoring `vary`.
        profile: The name of the profile in use.
        heading: A line for the user that says which profile that is.
        variations: The sweeps of `vary`, which run in place of `spec`.
    """

    spec: Spec
    profile: str
    heading: str
    variations: tuple[Spec, ...] = ()

    @classmethod
    def read(
        cls,
        source: Path | Node,
        profile: str | None,
        assignments: Sequence[Node],
        learners: Sequence[str],
        on_cluster: bool,
    ) -> Request:
        """Read and validate a search-space file.

        Args:
            source: The file, or a mapping as a node, which counts as a file named sweep.yaml in the current folder.
            profile: None chooses `quick` if the file has it and there is no GPU or cluster, and otherwise `full`.
            assignments: The values of `--set`.
            learners: The learners to run. If empty, the file decides.
            on_cluster: Whether the sweep will run on a cluster.
        """
        if isinstance(source, Node):
            root = source
            path = Path("sweep.yaml")
            source_name = source.where
        else:
            root = document.read(source)
            path = source
            source_name = str(source)

        if profile is None and QUICK in profiles_of(root) and not (on_cluster or machine.has_gpu()):
            profile = QUICK
            heading = (
                f"Profile quick of {source_name}, as this machine has no GPU or cluster. "
                "For the full run: --profile full"
            )
        else:
            profile = profile or FULL
            heading = f"Profile {profile} of {source_name}."

        spec = resolve(root, path, profile, assignments, learners)
        variations = resolve_variations(root, path, profile, assignments, learners)
        return cls(spec, profile, heading, tuple(variations))

    @property
    def sweeps(self) -> list[Request]:
        """A request for each sweep to run: one for each variation, or else just this one."""
        if not self.variations:
            return [self]
        return [Request(spec, self.profile, self.heading) for spec in self.variations]

    @property
    def folder_name(self) -> str:
        return f"{self.spec.name}-{self.profile}"
