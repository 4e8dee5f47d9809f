"""Tests that every published table follows from the records in reproduction/tables/."""

import csv
import json
import shutil
from statistics import fmean, stdev

import pytest
from typer.testing import CliRunner

from reproduction import quoted_tables, records
from sweeps.__main__ import app
from sweeps.report.exports import best_file
from sweeps.report.write import report_tables
from sweeps.results import Results
from sweeps.results.comparison import Comparison
from sweeps.spec import Request
from sweeps.store import SweepFolder
from tests.helpers import ROOT, mlflow_runs

NAMES = sorted(file.stem for file in records.REPRODUCTION.glob("*.yaml"))


def cells(text):
    """Return all cells of a CSV file, with numbers as floats, whose last digits depend on the version of SciPy."""

    def parsed(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    return [parsed(cell) for row in csv.reader(text.splitlines()) for cell in row]


def tables_of(folder):
    return {table.name: table.csv() for table in report_tables(Comparison(Results.of(folder.open())))}


@pytest.mark.parametrize("name", NAMES)
def test_the_records_give_the_stored_tables_and_best_yaml(name):
    tables = records.rebuilt_tables(name)
    stored = {path for folder in {path.parent for path in tables} for path in folder.glob("*.csv")}
    assert stored == tables.keys()
    for path, table in tables.items():
        assert cells(path.read_text(encoding="utf-8")) == pytest.approx(cells(table.csv())), path
    for folder, _ in records.sweeps_of(name):
        assert (folder.path / "best.yaml").read_bytes() == best_file(Results.of(folder.open()))


@pytest.mark.parametrize("name", NAMES)
def test_the_records_are_those_of_the_search_space_file(name):
    request = Request.read(records.REPRODUCTION / f"{name}.yaml", "full", [], [], on_cluster=False)
    for sweep, (folder, _) in zip(request.sweeps, records.sweeps_of(name), strict=True):
        stored = folder.open()
        assert stored.spec.to_plain() == sweep.spec.to_plain()
        assert not any(stored.outdated_because(learner) for learner in stored.spec.learners.values())


@pytest.mark.parametrize("page", quoted_tables.PAGES, ids=lambda page: page.name)
def test_the_docs_quote_the_tables_as_the_records_give_them(page):
    text = page.read_text(encoding="utf-8")
    assert quoted_tables.filled(text) == text


def test_a_quoted_cell_is_replaced_by_the_mean_and_sd_of_the_recorded_scores():
    lines = (records.TABLES / "mnist_table2" / "records.jsonl").read_text().splitlines()
    runs = [record for record in map(json.loads, lines) if record.get("kind") == "run" and record["learner"] == "bgd"]
    percent = [100 * run["result"]["score"] for run in runs]
    top = "<!-- from: - | mnist_table2/results:With context -->\n\n| Method | Note | Accuracy |\n|---|---|---|\n"
    expected = f"{top}| BGD | mine | {fmean(percent):.2f} ± {stdev(percent):.2f} |\n"
    assert quoted_tables.filled(f"{top}| BGD | mine | 99 |\n") == expected


def test_thinning_changes_no_table_and_drops_a_line_that_is_half_written(tmp_path):
    folder = SweepFolder(shutil.copytree(ROOT / "tests/released/v2/stored/output/racing-full", tmp_path / "racing"))
    tables, whole = tables_of(folder), folder.records.read_text()
    folder.records.write_text(records.thinned(whole + '{"kind":"ru'))
    assert folder.records.stat().st_size < 0.6 * len(whole)
    assert tables_of(folder) == tables


def test_packing_a_sweep_stores_its_files_and_replaces_the_outdated_tables(tmp_path, monkeypatch):
    shipped = records.TABLES / "split_mnist_mir"
    shutil.copytree(shipped, tmp_path / "output" / "split_mnist_mir-full")
    packed = tmp_path / "tables" / "split_mnist_mir"
    packed.mkdir(parents=True)
    (packed / "outdated.csv").touch()
    monkeypatch.setattr(records, "TABLES", packed.parent)
    records.pack("split_mnist_mir", tmp_path / "output")
    assert {path.name for path in packed.glob("*.csv")} == {path.name for path in shipped.glob("*.csv")}
    for name in ("spec.yaml", "records.jsonl", "best.yaml"):
        assert (packed / name).read_bytes() == (shipped / name).read_bytes()


def test_report_rebuilds_a_shipped_folder_and_leaves_its_files_as_they_are(tmp_path):
    folder = shutil.copytree(
        records.TABLES / "mnist_table2",
        tmp_path / "mnist_table2",
        ignore=shutil.ignore_patterns(".*", "report", "*.parquet"),
    )
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert CliRunner().invoke(app, ["report", str(folder)]).exit_code == 0
    assert {name: (folder / name).read_bytes() for name in before} == before
    assert not list(folder.glob("*yours*"))
    assert (folder / "report/figures/scores.png").exists()
    assert cells((folder / "report/tables/results.csv").read_text()) == pytest.approx(
        cells(before["results.csv"].decode())
    )


@pytest.mark.long
def test_unpacking_opens_the_sweeps_of_a_vary_in_mlflow_and_never_replaces_records(tmp_path):
    records.unpack("sine_protocols", tmp_path)
    assert (tmp_path / "sine_protocols-full-comparison/index.html").exists()
    for _, output_name in records.sweeps_of("sine_protocols"):
        client, _ = mlflow_runs(f"sqlite:///{tmp_path}/mlflow.db", output_name)
        experiment = client.get_experiment_by_name(output_name)
        rows = client.search_runs([experiment.experiment_id], "tags.kind = 'result'")
        assert {row.info.run_name for row in rows} == {"MetaBGD", "MetaCoG", "BGD", "ER"}

    own_records = SweepFolder(tmp_path / output_name).records
    own_records.write_text(own_records.read_text() + "\n")
    before = own_records.read_bytes()
    records.unpack("sine_protocols", tmp_path)
    assert own_records.read_bytes() == before
