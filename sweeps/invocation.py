"""All the sweeps that one command asks for, one after another on one Ray."""

from dataclasses import dataclass
from pathlib import Path

from sweeps.console.terminal import Terminal
from sweeps.driver import Driver
from sweeps.execution.ray_session import RayOnDemand
from sweeps.publishing import publish_comparison
from sweeps.report.comparison import Comparison
from sweeps.spec import Request
from sweeps.state import SweepFolder
from sweeps.tracking.store import Store


@dataclass(frozen=True)
class Invocation:
    request: Request
    store: Store
    address: str | None
    data_dir: Path | None
    terminal: Terminal

    @property
    def folders(self) -> list[SweepFolder]:
        return [SweepFolder(self.store.output / each.folder_name) for each in self.request.sweeps]

    @property
    def comparison(self) -> Path | None:
        return self.store.output / f"{self.request.folder_name}-comparison" if self.request.variations else None

    def dry_run(self) -> None:
        for driver in self._drivers(RayOnDemand(self.address)):
            driver.dry_run()

    def run(self) -> bool:
        """Says whether all are complete."""
        with RayOnDemand(self.address) as cluster:
            complete = [driver.run() for driver in self._drivers(cluster)]
        scored = [sweep for folder in self.folders if self.comparison and Comparison(sweep := folder.open()).entries]
        if self.comparison and scored:
            publish_comparison(scored, self.comparison, self.terminal)
        return all(complete)

    def _drivers(self, cluster: RayOnDemand) -> list[Driver]:
        return [Driver(each, self.store, cluster, self.data_dir, self.terminal) for each in self.request.sweeps]
