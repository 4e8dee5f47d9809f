"""Any benchmark can be described, whatever settings it has or lacks."""

from dataclasses import dataclass

import pytest

from sweeps.console.publishing import publish_comparison
from sweeps.console.terminal import Terminal
from sweeps.report.exports import write_exports
from sweeps.report.prose import describe_benchmark
from sweeps.report.write import write_report
from sweeps.results import Results
from sweeps.results.comparison import Comparison
from tacl.benchmarks import BENCHMARKS, Sine
from tests.sweeps.report.made_up import made_up_results, with_provenance, with_spec


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return with_provenance(made_up_results(tmp_path_factory.mktemp("prose"), {"adam": {}}, final_seeds=1), steps=2000)


@pytest.mark.parametrize(
    ("benchmark", "settings", "expected"),
    [
        (
            "mnist",
            {"scenario": "split_classes", "outputs": "separate", "tasks": 5, "batch_size": 10, "hidden": [9, 8]},
            "5 tasks of class-incremental split MNIST in 2,000 batches of 10. "
            "The network had hidden layers of 9 and 8 ReLU units.",
        ),
        (
            "table",
            {"path": "data/plants.csv.gz", "epochs": 1, "hidden": [], "schedule": "joint"},
            "plants data in 2,000 batches (1 epoch per task). The tasks were shuffled together. The model was linear.",
        ),
        ("file.py:Mine", {"tasks": 3, "hidden": [4]}, "Mine in 2,000 batches."),
        ("wave", {}, "wave in 2,000 batches."),
        ("wave", {"path": None, "tasks": 2}, "2 tasks of wave in 2,000 batches."),
        ("wave", {"scenario": "split_classes"}, "split wave in 2,000 batches."),
        ("wave", {"scenario": "split_classes", "outputs": [3]}, "split wave in 2,000 batches."),
        ("wave", {"hidden": [4]}, "wave in 2,000 batches. The network had hidden layers of 4 units."),
        ("wave", {"hidden": 64, "channels": 3, "activation": None}, "wave in 2,000 batches."),
        ("wave", {"tasks": ["a"], "epochs": "all", "batch_size": None, "path": 3}, "wave in 2,000 batches."),
        ("wave", {"schedule": {"recurring": "often"}}, "wave in 2,000 batches."),
    ],
)
def test_only_the_settings_that_are_understood_are_described(results, benchmark, settings, expected):
    description = describe_benchmark(with_spec(results, benchmark=benchmark, benchmark_values=settings))
    assert description == f"We streamed {expected}"


@dataclass(frozen=True)
class Wave:
    """A benchmark with no settings."""

    def build(self, seed, split, data):
        return Sine(tasks=1, iterations=2).build(seed, split, data)


@pytest.mark.parametrize("is_still_registered", [True, False])
def test_a_benchmark_under_a_new_name_gets_a_report_and_a_comparison(tmp_path, monkeypatch, is_still_registered):
    monkeypatch.setitem(BENCHMARKS, "wave", Wave)
    stored = made_up_results(tmp_path / "sweep", {"adam": {}}, benchmark="wave", final_seeds=1)
    stored.folder.write_spec(stored.spec, stored.provenance)
    if not is_still_registered:
        monkeypatch.delitem(BENCHMARKS, "wave")

    results = Results.of(stored.folder.open())
    write_exports(results)
    write_report(Comparison(results))
    publish_comparison([results.sweep], tmp_path / "comparison", Terminal(quiet=True))
    assert "We streamed wave in 2 batches." in (results.folder.report / "index.html").read_text()
    assert "MSE on wave" in (tmp_path / "comparison" / "index.html").read_text()
