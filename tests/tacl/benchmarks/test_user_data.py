import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest
from PIL import Image

from tacl import InputError, contracts
from tacl.benchmarks import Images, NpzArrays, Table
from tacl.benchmarks.user_data import examples
from tests.helpers import finished, new_run

RNG = np.random.default_rng(0)
ROWS = [
    f"{'Zürich' if i < 30 else 'Aarau'},{a:.2f},{b:.2f},{a - b:.2f}"
    for i, (a, b) in enumerate(RNG.normal(size=(60, 2)))
]
CLEAN = "\n".join(["site,a,wind speed,y", *ROWS, ""])


def table(tmp_path, content, **settings):
    (path := tmp_path / "data.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Table(str(path), **{"target": "y", "task": "site"} | settings)


def with_row(row):
    return CLEAN.replace(ROWS[4], row)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\n\n", 5) + ",,,\n  \n",
        "Readings, by site\n\n" + CLEAN,
        CLEAN.replace("site,a,wind speed,y", " Site ,A,Wind  Speed, Y"),
        CLEAN.replace("\n", ",\n"),
    ],
    ids=range(10),
)
def test_tables_as_people_save_them_read_like_a_clean_one(tmp_path, content):
    expected = table(tmp_path, CLEAN).load(tmp_path).digest()
    assert table(tmp_path, content).load(tmp_path).digest() == expected


def test_parquet_reads_like_csv(tmp_path):
    as_csv = table(tmp_path, CLEAN)
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(as_csv.path), path := tmp_path / "data.parquet")
    assert Table(str(path), target="y", task="site").load(tmp_path).digest() == as_csv.load(tmp_path).digest()


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (with_row("Zürich,,1,1"), {}, "row 6, column 'a': the cell has no value.*missing: mean"),
        ("Title\n\n" + with_row("\nZürich,1,1,"), {"missing": "mean"}, "row 9, column 'y'"),
        (with_row("Zürich,1,2024-01-05,1"), {}, r"row 6, column 'wind speed': '2024-01-05' is not a number.*ignore"),
        (with_row('Zürich,"1,234",1,1'), {}, "row 6, column 'a': '1,234'"),
        (with_row("Zürich,1,1,high"), {}, "row 6, column 'y': 'high' is text among numbers"),
        (with_row("Zürich,1,1"), {}, "row 6: 3 cells where the header has 4"),
        (with_row("Bern,1,1,1"), {}, "'Bern' has 1 examples, too few"),
        (CLEAN, {"task": "sight"}, "unknown column 'sight'. Did you mean 'site'"),
        (CLEAN, {"task": None}, "row 2, column 'site': 'Zürich' is not a number"),
        (CLEAN.replace("wind speed", "A"), {}, "two columns named"),
        ("site,a,y\n", {}, "no rows"),
        ("", {}, "no header"),
        (b"PK\x03\x04", {}, "workbook"),
    ],
    ids=range(13),
)
def test_what_cannot_be_read_is_named_by_row_and_column(tmp_path, content, settings, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path, content, **settings).load(tmp_path)


@pytest.mark.parametrize(
    ("settings", "note", "shape"),
    [
        ({"missing": "drop"}, "1 rows with an empty cell are dropped", (59, 2)),
        ({"missing": "mean"}, "1 empty cells take", (60, 2)),
        ({"ignore": ("a",)}, "Features: wind speed.", (60, 1)),
        ({"missing": "mean", "task": None, "categorical": ("site",)}, "site (one-hot)", (60, 4)),
    ],
)
def test_each_treatment_is_stated(tmp_path, settings, note, shape):
    data = table(tmp_path, with_row("Zürich,NA,1,1"), **settings).load(tmp_path)
    x = np.concatenate([data.test["x"], data.test["held_x"]])
    assert note in " ".join(data.notes)
    assert x.shape == shape
    assert np.isfinite(x).all()


def test_the_task_column_makes_tasks_in_order_and_is_no_feature(tmp_path):
    benchmark = table(tmp_path, CLEAN)
    data = benchmark.load(tmp_path)
    assert "Zürich, Aarau" in " ".join(data.notes)
    assert [task.train.x.shape for task in benchmark.build(0, "test", data.test).tasks] == [(24, 2)] * 2
    for arrays in (data.validation, data.test):  # scaled by the training rows of that split alone
        np.testing.assert_allclose([arrays["x"].mean(0), arrays["x"].std(0)], [[0, 0], [1, 1]], atol=1e-6)
    contracts.check_benchmark(benchmark)


def test_a_table_without_tasks_is_scored_online_on_rows_that_the_search_never_sees(tmp_path):
    x = RNG.normal(size=1000)
    content = "x,y\n" + "".join(f"{value},{'up' if value > 0 else 'down'}\n" for value in x)
    benchmark = {"name": "table", "path": table(tmp_path, content).path, "target": "y", "batch_size": 10}
    search, test = (new_run("adam", benchmark, split=split, lr=0.01) for split in ("validation", "test"))
    assert (search.problem.task_steps, test.problem.task_steps) == ([30], [30, 70])
    assert finished(test).score == pytest.approx(float(test.online_scores[30:].mean()))
    assert test.result().score > 0.9


def test_data_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "MAX_BYTES", 1000)
    np.savez_compressed(tmp_path / "bomb.npz", x=np.zeros(5000))
    for benchmark in (table(tmp_path, CLEAN), NpzArrays(str(tmp_path / "bomb.npz"))):
        with pytest.raises(InputError, match="the limit is"):
            benchmark.load(tmp_path)


@pytest.mark.parametrize(
    ("settings", "outputs", "labels"),
    [
        ({"scenario": "permute_labels"}, 6, 6),
        ({"scenario": "permute_inputs"}, 6, 6),
        ({"scenario": "split_classes"}, 2, 2),
        ({"scenario": "split_classes", "outputs": "separate"}, 6, 2),
    ],
)
def test_scenarios(tmp_path, settings, outputs, labels):
    np.savez(path := tmp_path / "data.npz", x=RNG.normal(size=(120, 2, 3)), y=np.arange(120) % 6)
    benchmark = NpzArrays(str(path), tasks=3, **settings)
    problem = benchmark.build(0, "test", benchmark.load(tmp_path).test)
    assert problem.network[-1].out_features == outputs
    assert [len(task.held_out.y.unique()) for task in problem.tasks] == [labels] * 3
    assert len({(task.train.x.numpy().tobytes(), task.train.y.numpy().tobytes()) for task in problem.tasks}) == 3
    contracts.check_benchmark(benchmark)


def test_an_npz_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    np.savez(path := tmp_path / "data.npz", x=np.array([Trap()]), y=[0])
    with pytest.raises(InputError, match="numbers or text"):
        NpzArrays(str(path)).load(tmp_path)
    assert not (tmp_path / "sprung").exists()


def test_class_folders_of_images(tmp_path):
    for index in range(40):
        (folder := tmp_path / ["dark", "light"][index % 2]).mkdir(exist_ok=True)
        pixels = RNG.integers(100, size=(20 + index, 30, 3), dtype=np.uint8) + 150 * (index % 2)
        Image.fromarray(pixels).save(folder / f"{index}.{['png', 'JPG'][index % 3 == 0]}")
    (tmp_path / "dark" / "notes.txt").write_text("")
    settings = {"scenario": "permute_labels", "tasks": 1, "size": 12, "iterations": 20}
    assert "notes.txt" in " ".join(Images(str(tmp_path), **settings).load(tmp_path).notes)
    assert finished(new_run("adam", {"name": "images", "path": str(tmp_path), **settings})).score == 1
    (tmp_path / "dark" / "0.JPG").write_bytes(b"broken")
    with pytest.raises(InputError, match=r"0\.JPG"):
        Images(str(tmp_path), **settings).load(tmp_path)
