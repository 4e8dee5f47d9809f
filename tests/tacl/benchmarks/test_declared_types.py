"""A file's own word on its columns counts, and where it has none, a doubtful reading is pointed out."""

import numpy as np
import pandas as pd
import pytest

from tacl import InputError
from tacl.benchmarks import NpzArrays, Table


def arff(tmp_path, attributes, rows, **settings):
    text = "\n".join(["% A comment.", "@relation 'a relation'", *attributes, "@data", *rows, ""])
    (tmp_path / "data.arff").write_text(text)
    return Table(str(tmp_path / "data.arff"), **{"target": "y"} | settings)


def classes_of(benchmark):
    return benchmark.load(None).raw_form["classes"]


def notes_of(benchmark):
    return "\n".join(benchmark.load(None).notes)


@pytest.mark.parametrize(
    ("declared", "count", "settings", "classes"),
    [
        ("{" + ",".join(map(str, range(25))) + "}", 25, {}, list(range(25))),
        ("integer", 3, {}, []),
        ("REAL", 3, {"problem": "classification"}, [0, 1, 2]),
        ("numeric", 3, {"categorical": ("y",)}, ["0", "1", "2"]),
        ("{0, 1, 2}", 3, {"problem": "regression"}, []),
    ],
)
def test_an_arff_declaration_decides_unless_a_setting_does(tmp_path, declared, count, settings, classes):
    rows = [f"{row}.5,{row % count}" for row in range(30)]
    benchmark = arff(tmp_path, ["@attribute a real", f"@attribute y {declared}"], rows, **settings)
    assert classes_of(benchmark) == classes
    assert "Warning" not in notes_of(benchmark)


def test_nominal_features_are_one_hot_however_they_are_spelt(tmp_path):
    attributes = [
        "@attribute 'day no' { 1 , 2 , 7 }",
        "@attribute\tshare{'50\\%','it\\'s',NA} % don't mind this",
        "@attribute y {none, '1', \"a, b\"}",
    ]
    rows = ["7,'50\\%',none % a remark", "1, 'it\\'s', '1'", "% a line", '2,NA,"a, b"', "{0 7}"]
    examples = arff(tmp_path, attributes, rows).read()
    assert examples.form["columns"] == [["day no", ["1", "2", "7"]], ["share", ["50%", "NA", "it's"]]]
    assert examples.x.tolist() == [[0, 0, 1, 1, 0, 0], [1, 0, 0, 0, 0, 1], [0, 1, 0, 0, 1, 0], [0, 0, 1, 1, 0, 0]]
    assert examples.y.tolist() == ["none", "1", "a, b", "none"]


@pytest.mark.parametrize("ending", ["} % the label", "}", "} ;", ""])
def test_a_long_list_of_quoted_values_is_read_or_rejected_without_hanging(tmp_path, ending):
    values = [f"'value {number}'" for number in range(200)]
    attributes = ["@attribute a numeric", "@attribute y {" + ",".join(values) + ending]
    benchmark = arff(tmp_path, attributes, [f"1,{values[7]}", f"3,{values[199]}"])
    if ending in ("} ;", ""):
        with pytest.raises(InputError, match="line 4: give the attribute"):
            benchmark.read()
    else:
        assert benchmark.read().y.tolist() == ["value 7", "value 199"]


@pytest.mark.parametrize("row", ["1,c", "one,a", "1", "1,a,{5}", "1,'5% off',3"])
def test_a_row_that_breaks_the_declarations_is_named(tmp_path, row):
    with pytest.raises(InputError, match="line 7"):
        arff(tmp_path, ["@attribute a numeric", "@attribute y {a,b}"], ["2,b", row]).read()


def test_declared_classes_stay_apart_although_they_are_equal_as_numbers(tmp_path):
    attributes = ["@attribute a integer[0, 9]", "@attribute y {2.1,2.10,02.1}"]
    rows = ["1 2.1", "2\t2.10", "3,02.1"] * 4
    assert classes_of(arff(tmp_path, attributes, rows)) == ["02.1", "2.1", "2.10"]


@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, pd.DataFrame.to_feather])
def test_pandas_categories_are_labels(tmp_path, write):
    frame = pd.DataFrame({"shop": [10, 30] * 25, "size": ["s", "m"] * 25, "y": list(range(25)) * 2})
    write(frame.astype("category"), tmp_path / "data")
    benchmark = Table(str(tmp_path / "data"), target="y")
    assert benchmark.read().x[:2].tolist() == [[1, 0, 0, 1], [0, 1, 1, 0]]
    assert classes_of(benchmark) == list(range(25))


def arrays(tmp_path, y, **settings):
    np.savez(tmp_path / "data.npz", x=np.linspace(0, 1, len(y)), y=y)
    return NpzArrays(str(tmp_path / "data.npz"), **settings)


def test_many_repeated_integers_get_a_warning_until_the_problem_is_set(tmp_path):
    y = np.arange(300) % 60
    assert "60 distinct integers" in notes_of(arrays(tmp_path, y))
    assert classes_of(arrays(tmp_path, y, problem="classification")) == list(range(60))
    for benchmark in (arrays(tmp_path, y, problem="regression"), arrays(tmp_path, y + 0.5)):
        assert "Warning" not in notes_of(benchmark)


def test_several_tags_in_a_row_are_said_to_be_scored_as_a_regression(tmp_path):
    tags = np.array([[1, 1, 0], [0, 0, 0], [0, 1, 1]] * 10)
    assert "multi-label" in notes_of(arrays(tmp_path, tags))
    with pytest.raises(InputError, match=r"multi-label.*`problem: regression`"):
        arrays(tmp_path, tags, problem="classification").load(None)


def test_labels_in_bytes_must_be_utf_8(tmp_path):
    names = np.array(["été", "hiver"] * 10)
    assert classes_of(arrays(tmp_path, np.char.encode(names, "utf-8"))) == ["hiver", "été"]
    with pytest.raises(InputError, match="not UTF-8"):
        arrays(tmp_path, np.char.encode(names, "cp1252")).load(None)


@pytest.mark.parametrize("pattern", ["%Y-%m-%dT%H:%M", "%d.%m.%Y", "%m/%d/%y %I:%M %p", None])
def test_time_stamps_are_not_recommended_as_categories(tmp_path, pattern):
    times = pd.Series(pd.date_range("2021-01-01", periods=96, freq="6h"))
    frame = pd.DataFrame({"when": times.dt.strftime(pattern) if pattern else times, "y": np.linspace(0, 1, 96)})
    frame.to_parquet(tmp_path / "data")
    with pytest.raises(InputError, match=r"is a date or a time. Set `ignore: \[when\]`") as raised:
        Table(str(tmp_path / "data"), target="y").read()
    assert "categorical" not in str(raised.value)
    assert "Warning: 'when' is one-hot" in notes_of(Table(str(tmp_path / "data"), target="y", categorical=("when",)))
