"""Tests of the benchmarks on the user's tables, arrays and images."""

import gzip

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest
import torch
from PIL import Image

from tacl import InputError, Model, contracts
from tacl.benchmarks import Images, NpzArrays, Table
from tacl.benchmarks.user_data import examples
from tacl.learners.network_checks import probe
from tests.helpers import finished, new_run

RNG = np.random.default_rng(0)
ROWS = [
    f"{'Zürich' if i < 30 else 'Aarau'},{a:.2f},{b:.2f},{a - b:.2f}"
    for i, (a, b) in enumerate(RNG.normal(size=(60, 2)))
]
CLEAN = "\n".join(["site,a,wind speed,y", *ROWS, ""])


def table(tmp_path, content, **settings):
    """Write `content` to a file, and return a `Table` on it, by default with the target y and the task site."""
    path = tmp_path / "data.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Table(str(path), **{"target": "y", "task": "site"} | settings)


def with_row(row):
    """Return the clean table with its fifth data row, which is row 6 of the file, replaced."""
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
def test_other_delimiters_encodings_and_layouts_give_the_same_data(tmp_path, content):
    expected = table(tmp_path, CLEAN).load(tmp_path).digest()
    assert table(tmp_path, content).load(tmp_path).digest() == expected


def test_parquet_reads_like_csv(tmp_path):
    as_csv = table(tmp_path, CLEAN)
    path = tmp_path / "data.parquet"
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(as_csv.path), path)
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
        (CLEAN, {"target": ""}, "unknown column ''"),
        (CLEAN, {"task": None}, "row 2, column 'site': 'Zürich' is not a number"),
        (CLEAN.replace("wind speed", "A"), {}, "two columns named"),
        ("site,a,y\n", {}, "no rows"),
        ("", {}, "no header"),
        (b"PK\x03\x04", {}, "Save it again"),
        (with_row('"Zürich,1,1,1'), {}, "line 6: a quote opens"),
        (with_row('Zürich,1,1,"1').replace(ROWS[9], 'Zürich,1,1,"2'), {}, "line 6: a quote opens"),
        ("0.5,3,1,7\n0.1,4,2,8\n", {"target": "3"}, "has no header"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", {"target": "setosa"}, "has no header"),
        *(
            (f'a,y\n1,"{cell}"\n2,"{cell}"\n', {"task": None}, "separator or a sign")
            for cell in ("9,800.00", "$5", "7 €", "12%")
        ),
        ("a,y\n1.5,1\n2,0\n4,1\n7.5,2\n", {"task": None}, "row 5, column 'a': '7.5' is its column's sum"),
        ("a;y\n762;1\n2.175;0\n", {"task": None}, "'2.175' could be thousands.*decimal"),
        (with_row("NA,1,1,1"), {}, "row 6, column 'site': 'NA' has no value.*not_missing"),
        ("a,y\n" + "".join(f"{i},name {i}\n" for i in range(30)), {"task": None}, "class of their own"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else "",
)
def test_the_error_for_a_bad_table_names_the_cause_and_its_location(tmp_path, content, settings, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path, content, **settings).load(tmp_path)


@pytest.mark.parametrize(
    ("settings", "note", "shape"),
    [
        ({"missing": "drop"}, "60 rows read, and 1 dropped for a missing value in a.", (59, 2)),
        ({"missing": "mean"}, "1 empty cell filled", (60, 2)),
        ({"ignore": ("a",)}, "Features: wind speed.", (60, 1)),
        ({"missing": "mean", "task": None, "categorical": ("site",)}, "site (one-hot)", (60, 4)),
    ],
)
def test_the_notes_report_missing_values_and_the_features_used(tmp_path, settings, note, shape):
    data = table(tmp_path, with_row("Zürich,NA,1,1"), **settings).load(tmp_path)
    x = np.concatenate([data.test["x"], data.test["held_x"]])
    assert note in " ".join(data.notes)
    assert x.shape == shape
    assert np.isfinite(x).all()


def test_the_task_column_makes_tasks_in_order_and_is_not_a_feature(tmp_path):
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
    assert finished(test).score == pytest.approx(float(test.online.by_step[30:].mean()))
    assert test.result().score > 0.9


def test_data_above_the_size_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "MAX_BYTES", 1000)
    np.savez_compressed(tmp_path / "bomb.npz", x=np.zeros(5000))
    packed = tmp_path / "bomb.csv.gz"
    packed.write_bytes(gzip.compress(b"a,y\n" + b"1,2\n" * 5000))
    for benchmark in (table(tmp_path, CLEAN), Table(str(packed), target="y"), NpzArrays(str(tmp_path / "bomb.npz"))):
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
def test_a_scenario_makes_distinct_tasks_with_the_right_outputs_and_labels(tmp_path, settings, outputs, labels):
    path = tmp_path / "data.npz"
    np.savez(path, x=RNG.normal(size=(120, 2, 3)), y=np.arange(120) % 6)
    benchmark = NpzArrays(str(path), tasks=3, **settings)
    problem = benchmark.build(0, "test", benchmark.load(tmp_path).test)
    assert problem.network[-1].out_features == outputs
    assert [len(task.held_out.y.unique()) for task in problem.tasks] == [labels] * 3
    assert len({(task.train.x.numpy().tobytes(), task.train.y.numpy().tobytes()) for task in problem.tasks}) == 3
    contracts.check_benchmark(benchmark)


def test_an_npz_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "unpickled"), "w")

    path = tmp_path / "data.npz"
    np.savez(path, x=np.array([Trap()]), y=[0])
    with pytest.raises(InputError, match="numbers or text"):
        NpzArrays(str(path)).load(tmp_path)
    assert not (tmp_path / "unpickled").exists()


IMAGE_SETTINGS = {"scenario": "permute_labels", "tasks": 1, "size": 12, "iterations": 20}


@pytest.fixture
def image_folder(tmp_path):
    """A folder of dark and light images in several sizes and formats, and one file that is not an image."""
    for index in range(40):
        label = index % 2
        folder = tmp_path / ["dark", "light"][label]
        folder.mkdir(exist_ok=True)
        pixels = RNG.integers(100, size=(20 + index, 30, 3), dtype=np.uint8) + 150 * label
        suffix = "JPG" if index % 3 == 0 else "png"
        Image.fromarray(pixels).save(folder / f"{index}.{suffix}")
    (tmp_path / "dark" / "notes.txt").write_text("")
    return tmp_path


def test_class_folders_of_images_are_learned(image_folder):
    assert finished(new_run("adam", {"name": "images", "path": str(image_folder), **IMAGE_SETTINGS})).score == 1


def test_the_notes_name_a_skipped_file(image_folder):
    assert "notes.txt" in " ".join(Images(str(image_folder), **IMAGE_SETTINGS).load(image_folder).notes)


def test_the_error_for_a_damaged_image_names_the_file(image_folder):
    (image_folder / "dark" / "0.JPG").write_bytes(b"broken")
    with pytest.raises(InputError, match=r"0\.JPG"):
        Images(str(image_folder), **IMAGE_SETTINGS).load(image_folder)


def test_numbers_with_thousands_are_read_once_the_decimal_mark_is_set(tmp_path):
    for content, decimal in [
        ("a;y\n762;1,5\n2.175;9.800,25\n", "comma"),
        ('a,y\n762,1.5\n"2,175","9,800.25"\n', "point"),
    ]:
        parsed = table(tmp_path, content, task=None, decimal=decimal).read()
        assert (parsed.x.tolist(), parsed.y.tolist()) == ([[762], [2175]], [1.5, 9800.25])


def test_na_can_be_a_label_and_a_question_mark_is_a_missing_value(tmp_path):
    content = "site,a,y\nNA,1,yes\nEU,?,no\nEU,3,NA\nEU,4,None\n"
    assert table(tmp_path, content, missing="drop").read().x.tolist() == [[4]]
    assert table(tmp_path, content, missing="drop", not_missing=("NA",)).read().y.tolist() == ["yes", "NA", "None"]


def warnings_for(tmp_path, content):
    return [note for note in table(tmp_path, content).load(tmp_path).notes if note.startswith("Warning")]


def test_a_clean_table_causes_no_warning(tmp_path):
    assert warnings_for(tmp_path, CLEAN) == []


def test_duplicate_rows_cause_a_warning(tmp_path):
    (warning,) = warnings_for(tmp_path, CLEAN + "\n".join(ROWS * 9))
    assert "120 of the 120 test rows" in warning


def test_a_column_of_row_numbers_causes_a_warning(tmp_path):
    header, *rows = CLEAN.splitlines()
    lines = [f"{header},row", *(f"{row},{number}" for number, row in enumerate(rows, 1))]
    (warning,) = warnings_for(tmp_path, "\n".join(lines))
    assert "'row' looks like a row number" in warning


def test_a_users_own_split_is_the_test_set(tmp_path):
    x = np.arange(50.0)[:, None]
    y = np.arange(50) % 2
    is_test = np.arange(50) % 5 == 3
    lines = np.array([f"{a},{b},{'Test' if c else 'train'}\n" for a, b, c in zip(x[:, 0], y, is_test, strict=True)])
    for name, rows in {"all": lines, "train": lines[~is_test], "test": lines[is_test]}.items():
        (tmp_path / name).write_text("a,y,part\n" + "".join(rows))
    np.savez(
        tmp_path / "keras.npz",
        X_train=x[~is_test],
        y_train=np.eye(2)[y[~is_test]],
        X_test=x[is_test],
        y_test=np.eye(2)[y[is_test]],
    )
    for benchmark in (
        Table(str(tmp_path / "all"), scaling="none", target="y", split="part"),
        Table(str(tmp_path / "train"), scaling="none", target="y", test_path=str(tmp_path / "test"), ignore=("part",)),
        NpzArrays(str(tmp_path / "keras.npz"), scaling="none"),
    ):
        data = benchmark.load(tmp_path)
        assert data.test["held_x"].tolist() == x[is_test].tolist()
        assert data.test["held_y"].tolist() == y[is_test].tolist()
        assert sorted([*data.validation["x"], *data.validation["held_x"]]) == list(x[~is_test])
        contracts.check_benchmark(benchmark)


def test_images_are_read_from_split_folders_and_links_with_16_bit_and_float_values(tmp_path):
    root = tmp_path / "images"
    for folder, values in {"train/a": range(1, 8), "train/b": range(11, 18), "val/a": [100], "../far": [0.25]}.items():
        (root / folder).mkdir(parents=True)
        for value in values:
            image = Image.fromarray(np.full((12, 12), value, np.float32 if value < 1 else np.uint16))
            image.save(root / folder / f"{value}.{'tif' if value < 1 else 'png'}")
    (root / "val" / "b").symlink_to(tmp_path / "far")
    (root / "val" / "a" / "circle").symlink_to(root)
    data = Images(str(root), scenario="permute_labels", size=12, scaling="none").load(tmp_path).test
    assert data["held_x"][:, 0, 0, 0] == pytest.approx([100 / 65535, 0.25])
    assert (data["held_y"].tolist(), len(np.unique(data["x"]))) == ([0, 1], 14)


def test_indices_reach_an_embedding_as_integers(tmp_path):
    path = tmp_path / "tokens.npz"
    tokens = RNG.integers(5, size=(50, 3))
    np.savez(path, x=tokens, y=tokens[:, 0] % 2)
    network = torch.nn.Sequential(torch.nn.Embedding(5, 2), torch.nn.Flatten())

    def first_batch(**settings):
        benchmark = NpzArrays(str(path), **settings)
        return benchmark.build(0, "test", benchmark.load(tmp_path).test).tasks[0].train.x

    with pytest.raises(InputError, match="set `inputs: indices`"):
        probe(Model(network, "cross_entropy"), first_batch())
    assert torch.equal(first_batch(inputs="indices"), torch.tensor(tokens[:15]))
