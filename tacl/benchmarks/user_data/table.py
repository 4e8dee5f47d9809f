from dataclasses import dataclass, field
from typing import Literal

from tacl.benchmarks.user_data.examples import Examples, existing_file
from tacl.benchmarks.user_data.own_data import OwnData
from tacl.benchmarks.user_data.table_columns import TableColumns


@dataclass(frozen=True)
class Table(OwnData):
    """A CSV, TSV or Parquet file. Every column but the target, the task and those in `ignore` is a feature."""

    target: str = field(kw_only=True)
    task: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    missing: Literal["error", "mean", "drop"] = "error"
    decimal: Literal["point", "comma"] | None = None

    def read(self) -> Examples:
        columns = TableColumns(existing_file(self.path), self.target, self.decimal)
        return columns.examples(self.target, self.task, self.ignore, self.categorical, self.missing)
