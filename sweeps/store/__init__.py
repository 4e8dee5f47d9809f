"""What a sweep keeps in its folder, what identifies a run, and what may change when a sweep resumes."""

from sweeps.store.faults import FaultLog, latest_faults
from sweeps.store.folder import Sweep, SweepFolder, file_name
from sweeps.store.identity import OnChange, RunIdentity
from sweeps.store.provenance import Provenance
from sweeps.store.records import Config, Job, Origin, OutOfTime, Records, RunRecord, origin_of
from sweeps.store.records_file import Journal, RecordsFile
from sweeps.store.run_cache import RunCache
