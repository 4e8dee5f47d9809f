"""Reads the keys that name streams: `benchmark`, which is tested on, and `tune_on`, which the search gets."""

from pathlib import Path

from sweeps.spec import overlays
from sweeps.spec.document import Node, optional_value
from sweeps.spec.protocol import WHOLE_STREAM, TuneOn
from tacl.catalog import BenchmarkChoice, SavedCode
from tacl.core import Count, Setting, unknown

_TUNE_ON_KEYS = ("first_tasks", "benchmark")


def read_benchmark(node: Node, base_dir: Path, saved_code: SavedCode) -> tuple[BenchmarkChoice, Node | None]:
    """Return the benchmark with its settings, and its `network` entry, which is the learners' default network."""
    node = overlays.benchmark_as_mapping(node)
    entries = dict(node.value)
    if "name" not in entries:
        node.fail("needs a name, as in {name: sine}.")
    name = entries.pop("name").validate(Setting("name", str))
    network = entries.pop("network", None)
    given = {key: entry.plain() for key, entry in entries.items()}
    with node.locating_errors():
        return BenchmarkChoice.named(name, given, base_dir, saved_code), network


def read_tune_on(node: Node | None, tested: BenchmarkChoice, base_dir: Path, saved_code: SavedCode) -> TuneOn:
    """Return the stream of the search, given the benchmark that is `tested` on."""
    if node is None or str(node.value).lower().replace(" ", "_") == WHOLE_STREAM:
        return TuneOn()
    entries = node.entries(f"{{first_tasks: 2}} or {{benchmark: mnist}}, or the word {WHOLE_STREAM}")
    for key, entry in entries.items():
        if key == "tuning_share":
            entry.fail("is a setting of a benchmark with no tasks. Write it as benchmark.tuning_share.")
        if key not in _TUNE_ON_KEYS:
            entry.fail(unknown("key", key, _TUNE_ON_KEYS))
    first_tasks = optional_value(entries, "first_tasks", Count | None)

    benchmark = tested
    if "benchmark" in entries and entries["benchmark"].value is not None:
        benchmark, network = read_benchmark(entries["benchmark"], base_dir, saved_code)
        if network:
            network.fail("a learner is tuned with the network that it is tested with. Name it in the main benchmark.")
    # Where the data decides the number of tasks, it is checked once that is loaded.
    tasks = None if benchmark.component.is_user_code else benchmark.values.get("tasks")
    if isinstance(tasks, list):  # The number of classes in each task.
        tasks = len(tasks)
    if first_tasks and tasks and first_tasks >= tasks:
        entries["first_tasks"].fail(too_many_first_tasks(tasks))

    if (benchmark.name, benchmark.values) == (tested.name, tested.values):
        return TuneOn(first_tasks)
    return TuneOn(first_tasks, benchmark.name, benchmark.values)


def too_many_first_tasks(tasks: int) -> str:
    """Return what is wrong with a `first_tasks` that leaves out none of a stream's `tasks`."""
    return f"must be below the stream's number of tasks, which is {tasks}. Lower it, or remove it to tune on them all."
