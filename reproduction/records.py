"""Moves the reproductions between an output folder and reproduction/tables/, where the repository keeps their records.

    python -m reproduction.records pack NAME... [--output results]
    python -m reproduction.records unpack [NAME...] [--output results]

`pack` stores the sweep of reproduction/NAME.yaml, finished or not. `unpack` puts it back, with its report and its runs
in MLflow. `python -m sweeps.run reproduction/NAME.yaml` then resumes it, on any machine.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from sweeps.__main__ import compare, report
from sweeps.report.across import AcrossReport
from sweeps.report.exports import best_file
from sweeps.report.report_table import ReportTable
from sweeps.report.write import comparison_tables, report_tables
from sweeps.results import Results
from sweeps.results.across import AcrossSweeps
from sweeps.results.comparison import Comparison
from sweeps.spec import Request
from sweeps.spec.protocol import FIRST_FINAL_SEED
from sweeps.store import SweepFolder

REPRODUCTION = Path(__file__).parent
TABLES = REPRODUCTION / "tables"

_CURVES = {"online", "replay", "diagnostics"}
_CURVE_DIGITS = 3  # More than a figure can show. No table is computed from a curve.


class PackedSweep(NamedTuple):
    """One sweep of a reproduction: its folder in the repository, and the name of its folder in an output folder."""

    folder: SweepFolder
    output_name: str


def packed_names() -> list[str]:
    """Return the names of the reproductions that the repository has records of."""
    return sorted(path.name for path in TABLES.iterdir() if (REPRODUCTION / f"{path.name}.yaml").exists())


def sweeps_of(name: str) -> list[PackedSweep]:
    """Return the sweeps of a reproduction. Those of a file with `vary` each have a subfolder."""
    request = Request.read(REPRODUCTION / f"{name}.yaml", "full", [], [], on_cluster=False)
    sweeps = []
    for sweep in request.sweeps:
        variation = sweep.spec.name.removeprefix(name).removeprefix("-")
        sweeps.append(PackedSweep(SweepFolder(TABLES / name / variation), sweep.folder_name))
    return sweeps


def rebuilt_tables(name: str) -> dict[Path, ReportTable]:
    """Return the tables that the packed records of a reproduction give, by the paths of their CSV files."""
    all_results = [Results.of(sweep.folder.open()) for sweep in sweeps_of(name)]
    tables = {}
    for results in all_results:
        for table in report_tables(Comparison(results)):
            tables[results.folder.path / f"{table.name}.csv"] = table
    if len(all_results) > 1:
        for table in comparison_tables(AcrossReport(AcrossSweeps(all_results))):
            tables[TABLES / name / f"{table.name}.csv"] = table
    return tables


def thinned(records: str) -> str:
    """Return the text of a records.jsonl at about a fifth of its size, with all that the report is computed from."""
    lines = records.split("\n")[:-1]  # A running sweep may be in the middle of the last line.
    return "".join(json.dumps(_thinned_record(json.loads(line)), separators=(",", ":")) + "\n" for line in lines)


def _thinned_record(record: dict[str, Any]) -> dict[str, Any]:
    """Leave a search run only its score and its divergence, and round the curves of a test run."""
    result = record.get("result")
    if not result:
        return record
    if record["stage"] == "search":
        result = {name: result.get(name) for name in ("status", "score", "steps", "divergence")}
        result |= {"scores": [], "fits": []}
    else:
        result = result | {name: _rounded(result[name]) for name in result.keys() & _CURVES}
        if record["seed"] != FIRST_FINAL_SEED:  # The report draws the predictions of that seed alone.
            result["fits"] = []
    return record | {"result": result, "key": ""}  # With no key, no other sweep reuses what is now incomplete.


def _rounded(curves: Any) -> Any:
    """Return a curve, or curves by name, with fewer digits. A point that was not finite stays None."""
    if isinstance(curves, dict):
        return {name: _rounded(curve) for name, curve in curves.items()}
    return [None if point is None else float(f"{point:.{_CURVE_DIGITS}g}") for point in curves]


def pack(name: str, output: Path) -> None:
    """Store a reproduction's spec.yaml and records from `output`, with the tables and the best.yaml that they give."""
    for packed, output_name in sweeps_of(name):
        source = SweepFolder(output / output_name)
        packed.path.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source.spec, packed.spec)
        packed.records.write_text(thinned(source.records.read_text()))
        if best := best_file(Results.of(packed.open())):
            (packed.path / "best.yaml").write_bytes(best)

    tables = rebuilt_tables(name)
    for folder in {path.parent for path in tables}:
        for outdated in folder.glob("*.csv"):
            outdated.unlink()
    for path, table in tables.items():
        path.write_text(table.csv(), encoding="utf-8")


def unpack(name: str, output: Path) -> None:
    """Copy a reproduction's records to `output`, and build its report and its MLflow runs there."""
    folders = []
    for packed, output_name in sweeps_of(name):
        target = SweepFolder(output / output_name)
        if target.spec.exists():
            print(f"{target.path} is there already, and keeps its own records. To replace them, delete it.")
        else:
            target.path.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(packed.records, target.records)
            shutil.copyfile(packed.spec, target.spec)
        report(target.path)
        folders.append(target.path)
    if len(folders) > 1:
        compare(folders, output / f"{name}-full-comparison")


def main() -> None:
    """Pack or unpack the reproductions that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["pack", "unpack"])
    parser.add_argument("names", nargs="*", metavar="NAME", help="for unpack, all by default")
    parser.add_argument("--output", type=Path, default=Path("results"))
    arguments = parser.parse_args()

    if arguments.command == "pack":
        action, names = pack, arguments.names
        choices = [file.stem for file in sorted(REPRODUCTION.glob("*.yaml"))]
    else:
        action, names = unpack, arguments.names or packed_names()
        choices = packed_names()
    if not names or not set(names) <= set(choices):
        parser.error(f"name one or more of: {', '.join(choices)}")
    try:
        for name in names:
            action(name, arguments.output)
    except FileNotFoundError as error:
        parser.error(f"there is no {error.filename}. Run that sweep first, or name its output folder with --output")


if __name__ == "__main__":
    main()
