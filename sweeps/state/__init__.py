"""What a sweep keeps in its folder, and what may change when it goes on."""

from sweeps.state.faults import Faults, latest_faults
from sweeps.state.folder import Sweep, SweepFolder, file_name
from sweeps.state.provenance import Provenance, commit_of, package_versions
from sweeps.state.records import (
    WORKER_DIED,
    Config,
    Job,
    Journal,
    Origin,
    OutOfTime,
    Records,
    RecordsFile,
    SeedRun,
    lineage,
)
from sweeps.state.shelf import Shelf
