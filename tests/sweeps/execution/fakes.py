"""Replacements for Ray and the clock, so that tests of the driver and the workers start no Ray and never sleep."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from types import SimpleNamespace

from sweeps.execution.capacity import Capacity
from sweeps.execution.heartbeat import HeartbeatSender, WorkerLocation
from sweeps.spec import Resources

WORKER = WorkerLocation("node-7", "ray-id-of-node-7", "/logs/worker.err")


@dataclass
class FakeClock:
    now: float = 1000.0

    def __call__(self):
        return self.now


@dataclass
class FakeStore:
    values: dict = field(default_factory=dict)
    writes: int = 0

    def get(self, key):
        return self.values.get(key)

    def put(self, key, value):
        self.values[key] = value
        self.writes += 1

    def delete(self, key):
        self.values.pop(key, None)


@dataclass
class FakeStackDumpTimer:
    seconds: float | None = None

    def restart(self, seconds):
        self.seconds = seconds

    def cancel(self):
        self.seconds = None


class FakeCapacity(Capacity):
    """A fixed cluster with one CPU."""

    def __init__(self):
        super().__init__(Resources(1, 0), embedded=True)

    def _usable_nodes(self):
        return [] if WORKER.node_id in self.excluded_nodes else [{"CPU": 1}]


class FakeWorker:
    """A `RayWorker` on the CPU, whose references to data are the arrays themselves."""

    name = WORKER.host
    device = "cpu"
    has_gpu = False

    def __init__(self):
        self.stack_dump = FakeStackDumpTimer()
        self.heartbeat_store = FakeStore()
        self.output = SimpleNamespace(capturing=nullcontext)

    def fetch(self, reference):
        return reference

    def start_heartbeats(self, key, stall_seconds):
        return HeartbeatSender(key, stall_seconds, WORKER, self.heartbeat_store, self.stack_dump)

    def select_device(self):
        pass
