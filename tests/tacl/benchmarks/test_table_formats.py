"""Tests that a table gives the same arrays in every supported format, as written by common tools."""

import arff
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import feather

from tacl import InputError
from tacl.benchmarks import Table


def write_arff(frame, path):
    attributes = [(name, "STRING" if name == "y" else "NUMERIC") for name in frame]
    path.write_text(arff.dumps({"relation": "it", "attributes": attributes, "data": frame.to_numpy().tolist()}))


def write_like_r(frame, path):
    """Write like R's write.table: with spaces, quotes, and row names that have no heading."""
    frame.rename(str).to_csv(path, sep=" ", index_label=False, quoting=2)


WRITERS = {
    "index.csv": lambda frame, path: frame.to_csv(path),
    "resaved.csv": lambda frame, path: frame.rename_axis("Unnamed: 0").reset_index().to_csv(path),
    "german.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig", index=False),
    "unicode.txt": lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16", lineterminator="\r\n"),
    **{f"packed.csv.{suffix}": lambda frame, path: frame.to_csv(path) for suffix in ("gz", "bz2", "xz", "zip")},
    "book.xlsx": lambda frame, path: frame.to_excel(path, startrow=2),
    "data.feather": lambda frame, path: frame.to_feather(path),
    "data.parquet": lambda frame, path: frame.set_axis(frame.index.to_numpy()[::-1] ** 2).to_parquet(path),
    "folder": lambda frame, path: frame.assign(part=0).to_parquet(path, partition_cols=["part"]),
    "data.arff": write_arff,
    "data.data": write_like_r,
}
NUMBERS = st.integers(-(10**7), 10**7).map(lambda cents: cents / 100)
LABELS = st.sampled_from(["y", "n", "très bien", "a,b;c", "it's"])


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=12)
@given(st.lists(st.tuples(NUMBERS, st.integers(0, 9), LABELS), min_size=2, max_size=8))
def test_every_format_gives_the_same_arrays(tmp_path_factory, name, rows):
    frame = pd.DataFrame(rows, columns=["wind speed", "b", "y"])
    path = tmp_path_factory.mktemp("table") / name
    WRITERS[name](frame, path)
    examples = Table(str(path), target="y").read()
    assert np.array_equal(examples.x, frame[["wind speed", "b"]].to_numpy(float))
    assert examples.y.tolist() == frame["y"].tolist()


def test_an_r_table_whose_first_label_equals_the_targets_name(tmp_path):
    frame = pd.DataFrame({"a": [1.5, 2.5, 3.5], "b": [7, 4, 9], "y": ["y", "n", "n"]})
    write_like_r(frame, tmp_path / "data")
    assert Table(str(tmp_path / "data"), target="y").read().y.tolist() == ["y", "n", "n"]


@pytest.mark.parametrize(
    ("header", "target"), [("0,1,2", "2"), ("2019,2020,y", "y"), ("a,b,2020", "2020"), ("f,f,t\na,b,y", "y")]
)
def test_numbers_can_name_columns(tmp_path, header, target):
    path = tmp_path / "data.csv"
    path.write_text(f"{header}\n5,2,1\n3,3,0\n")
    assert Table(str(path), target=target).read().x.tolist() == [[5, 2], [3, 3]]


def test_wavelengths_can_name_the_columns_beside_a_text_target(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("402.1,400.5,y,403.9\n5,2,cat,1\n3,3,dog,1\n")
    assert Table(str(path), target="y").read().y.tolist() == ["cat", "dog"]


def test_the_arff_dialects_of_weka_and_moa_are_read(tmp_path):
    attributes = '@ATTRIBUTE\ta\tINTEGER\n@attribute day date "yyyy-MM-dd"\n@attribute y {up,down}'
    path = tmp_path / "data.arff"
    path.write_text(f"% note\n@relation\tr\n{attributes}\n@data\n0.75,2020-01-01,up,\n2,?,down,\n")
    examples = Table(str(path), target="y", ignore=("day",)).read()
    assert (examples.x.tolist(), examples.y.tolist()) == ([[0.75], [2]], ["up", "down"])


def test_numeric_workbook_cells_keep_their_values_whatever_the_decimal_mark(tmp_path):
    pd.DataFrame({"a": [762, 2.175], "y": ["1,5", "2.000,5"]}).to_excel(tmp_path / "data.xlsx")
    examples = Table(str(tmp_path / "data.xlsx"), target="y", decimal="comma").read()
    assert (examples.x.tolist(), examples.y.tolist()) == ([[762], [2.175]], [1.5, 2000.5])


def test_a_label_is_the_same_however_a_tool_writes_it(tmp_path):
    (tmp_path / "train").write_text("kind,ok,y\n1.0,True,0\n2.0,False,1\n")
    table = pa.table({"kind": pa.array(["1", "2"], pa.string_view()), "ok": [True, False], "y": [0, 1]})
    feather.write_feather(table, tmp_path / "test")
    examples = Table(
        str(tmp_path / "train"), target="y", test_path=str(tmp_path / "test"), categorical=("kind", "ok")
    ).read()
    assert examples.x.tolist() == [[1, 0, 0, 1], [0, 1, 1, 0]] * 2


def test_a_categorical_column_with_no_values_is_rejected_by_name(tmp_path):
    (tmp_path / "data.csv").write_text("a,k,y\n1,NA,0\n2,,1\n")
    with pytest.raises(InputError, match=r"'k' is empty.*ignore: \[k\]"):
        Table(str(tmp_path / "data.csv"), target="y", categorical=("k",)).read()


@pytest.mark.parametrize("cells", [("True", "False"), ("TRUE", "FALSE"), ("true", "false")])
def test_a_column_of_truth_values_is_read_as_ones_and_zeros(tmp_path, cells):
    (tmp_path / "data.csv").write_text(f"ok,y\n{cells[0]},a\n{cells[1]},b\n{cells[0]},b\n")
    assert Table(str(tmp_path / "data.csv"), target="y").read().x.tolist() == [[1], [0], [1]]
