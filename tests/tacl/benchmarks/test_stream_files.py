"""Encodings, workbooks with several sheets, labels in a file of their own, LIBSVM, and what comes late in a stream."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tacl import InputError, Learner
from tacl.benchmarks import Table
from tests.helpers import finished, new_run

X = [[0.5, 1.5], [-2.0, 0.0], [0.0, 4.25], [3.0, 1.0]]
LABELS = [1, 0, 1, 1]


def written(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(folder / name)


def saved_raw(tmp_path, settings):
    """Return the raw view of a learner that has been trained on a table, saved and loaded."""
    run = new_run("sgd", {"name": "table"} | settings)
    finished(run)
    (tmp_path / "saved").write_bytes(run.saved_learner(Table(**settings).load(None).raw_form))
    return Learner.load(tmp_path / "saved").raw


@pytest.mark.parametrize(
    ("encoding", "column", "labels"),
    [("cp1250", "výška", ["Győr", "Kraków"]), ("koi8_r", "рост", ["зима", "лето"]), ("cp932", "温度", ["、冬", "夏"])],
)
def test_a_code_page_is_read_if_it_is_set_and_is_asked_for_if_not(tmp_path, encoding, column, labels):
    text = f"{column};y\r\n" + "".join(f"{row},5;{labels[row % 2]}\r\n" for row in range(12))
    settings = {"path": written(tmp_path, "data.csv", text.encode(encoding)), "target": "y"}
    raw = saved_raw(tmp_path, settings | {"encoding": encoding})
    assert (raw.features, raw.classes) == ([column], labels)
    assert len(raw.predict(settings["path"])) == 12
    try:
        said = "\n".join(Table(**settings).read().notes)
        assert f"1252 is assumed, which gives {column.encode(encoding).decode('cp1252')!r}" in said
    except InputError as error:  # Some bytes mean nothing in Windows-1252.
        said = str(error)
    assert "set `encoding`" in said


@pytest.mark.parametrize("encoding", [None, "utf8"])
def test_unicode_needs_no_word_about_its_encoding(tmp_path, encoding):
    path = written(tmp_path, "data.csv", "y,a\nŁódź,1\nдождь,2\n".encode("utf-8-sig"))
    examples = Table(path, target="y", encoding=encoding).read()
    assert examples.y.tolist() == ["Łódź", "дождь"]
    assert "encoding" not in " ".join(examples.notes)


@pytest.mark.parametrize("encoding", ["ansi-ish", "hex"])
def test_an_unknown_encoding_is_rejected_before_any_file_is_read(encoding):
    with pytest.raises(InputError, match=r"encoding: .* is unknown"):
        Table("data.csv", target="y", encoding=encoding)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_cover_and_a_hidden_sheet_are_named_and_not_read(tmp_path, state):
    book = openpyxl.Workbook()
    cover = book.create_sheet("cover")
    for row in [["column", "meaning"], ["y", "the target"]]:
        cover.append(row)
    for name, value in [("lookup", 1), ("data", 2)]:
        sheet = book.create_sheet(name)
        sheet.append(["a", "y"])
        sheet.append([value, "up"])
    book["lookup"].sheet_state = state
    book.save(tmp_path / "book.xlsx")
    examples = Table(str(tmp_path / "book.xlsx"), target="y").read()
    assert examples.x.tolist() == [[2]]
    assert "Not used: cover, lookup (hidden)." in examples.notes[0]


@pytest.mark.parametrize(
    ("features", "labels"),
    [
        ("0.5 1.5\n-2 0\n0 4.25\n3 1\n", "1\n0\n1\n1\n"),
        ("  0.5   1.5 \r\n -2 0\r\n\r\n0 4.25\r\n3 1\r\n\r\n", "1\r\n0\r\n1\r\n1\r\n\r\n".encode("utf-16")),
        ("0,5;1,5\n-2;0\n0;4,25\n3;1", gzip.compress(b"1e+00\n0\n1\n1")),
        ("0.5,1.5,\n-2,0,\n0,4.25,\n3,1,\n", '"class"\n"1"\n"0"\n"1"\n"1"\n'),
        ("a\tb\n0.5\t1.5\n-2\t0\n0\t4.25\n3\t1\n", "1\n0\n1\n1\n"),
        (pd.DataFrame(X).to_csv(), pd.Series(LABELS).to_csv(index=False)),
        (pd.DataFrame(X, columns=["a", "b"]).to_parquet(), "1\n0\n1\n1\n"),
    ],
    ids=range(7),
)
def test_labels_may_be_in_a_file_of_their_own(tmp_path, features, labels):
    examples = Table(written(tmp_path, "x", features), labels_path=written(tmp_path, "y", labels)).read()
    assert (examples.x.tolist(), examples.y.tolist()) == (X, LABELS)


@pytest.mark.parametrize("labels", ["1\n0\n", "7.5\n1.5\n0.5\n2.5\n", "a\nb\na\nb\n"])
def test_labels_that_do_not_match_the_rows_are_never_shifted(tmp_path, labels):
    with pytest.raises(InputError, match=r"lines, but .* has 3 rows"):
        Table(written(tmp_path, "x", "5 1\n6 2\n7 9\n"), labels_path=written(tmp_path, "y", labels)).read()


@pytest.mark.parametrize(
    ("labels", "message"), [("id,label\n0,1\n1,0\n2,1\n", "several cells"), ("class\nup\nup\n", "heading 'class'")]
)
def test_an_id_or_a_heading_is_never_taken_for_a_label(tmp_path, labels, message):
    with pytest.raises(InputError, match=message):
        Table(written(tmp_path, "x", "400,410\n6,2\n7,9\n"), labels_path=written(tmp_path, "y", labels)).read()


def test_a_saved_learner_takes_a_file_with_no_header_only_if_it_was_trained_on_one(tmp_path):
    rows = "".join(f"{row % 5},{row % 3}.5,{row % 7}\n" for row in range(12))
    bare, labels = written(tmp_path, "bare", rows), written(tmp_path, "y", "0.5\n2\n" * 6)
    raw = saved_raw(tmp_path, {"path": bare, "labels_path": labels, "ignore": ("x1",)})
    assert raw.predict(bare)[1] == pytest.approx(raw.predict([[1.5, 1]])[0])
    raw = saved_raw(tmp_path, {"path": written(tmp_path, "named", f"y,x1,x2\n{rows}"), "target": "y"})
    with pytest.raises(InputError, match="has no header"):
        raw.predict(bare)


def test_a_bad_label_is_blamed_on_its_own_file(tmp_path):
    with pytest.raises(InputError, match=r"labels.txt, row 2, .*'l' is text among numbers"):
        Table(written(tmp_path, "x", "5 1\n6 2\n7 9\n"), labels_path=written(tmp_path, "labels.txt", "0\nl\n1")).read()


@pytest.mark.parametrize(
    "text",
    [
        "+1 1:0.5 2:1.5\n0 1:-2\n1 2:4.25\n1 1:3 2:1\n",
        "# from 0\r\n1 qid:4 0:.5 1:1.5 \r\n0 qid:4 0:-2 # a remark\r\n1 qid:5 1:425e-2\r\n1 qid:5 0:3 1:1".encode(
            "utf-8-sig"
        ),
        "1\t7:0.5\t900000000:1.5\r0\t7:-2\r1\t900000000:4.25\r1\t7:3\t900000000:1\r",
    ],
    ids=range(3),
)
def test_libsvm_is_read(tmp_path, text):
    examples = Table(written(tmp_path, "data", text), target="label").read()
    assert (examples.x.tolist(), examples.y.tolist()) == (X, LABELS)


def test_an_index_means_the_same_in_a_libsvm_file_that_lacks_others(tmp_path):
    train = written(tmp_path, "train", "0\n" + "".join(f"{row % 2} 0:{row} 3:1 5:{row % 3}\n" for row in range(12)))
    test = written(tmp_path, "test", "1 3:8\n")
    assert Table(train, target="label", test_path=test).read().x[-1].tolist() == [0, 8, 0]
    raw = saved_raw(tmp_path, {"path": train, "target": "label", "problem": "regression"})
    assert raw.predict(test) == raw.predict([[0, 8, 0]])


def test_libsvm_test_rows_must_have_the_training_datas_columns(tmp_path):
    test = written(tmp_path, "test", "1 0:8 1:2\n")
    with pytest.raises(InputError, match="lacks the column 'wind'"):
        Table(written(tmp_path, "train", "wind,y\n1,0\n"), target="y", test_path=test).read()
    notes = Table(written(tmp_path, "train", "0 1:3 2:4\n"), target="label", test_path=test).read().notes
    assert "which are left out: x0." in " ".join(notes)


def test_libsvm_with_several_labels_in_a_row_is_told_the_format(tmp_path):
    with pytest.raises(InputError, match=r"as LIBSVM.*one label"):
        Table(written(tmp_path, "data", "1,3 1:2\n2 2:1\n"), target="label").read()


def stream(tmp_path, missing="error", **columns):
    pd.DataFrame(columns).to_csv(tmp_path / "stream.csv", index=False)
    return Table(str(tmp_path / "stream.csv"), target="y", tuning_share=0.5, missing=missing).load(None)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e6])
def test_a_feature_that_first_varies_after_tuning_is_scaled_by_its_past_alone(tmp_path, unit):
    pump = unit * np.array([5, 5, 5, 5, 5, 5, 7, 6, 1, 7])
    dataset = stream(tmp_path, pump=pump, level=[3, 1, 4, 1, 5, 9, 2, 6, 5, 3], y=[0, 1] * 5)
    assert dataset.test["held_x"][:, 0] == pytest.approx([0, 1, 0.5, -1, 0.5], abs=1e-5)
    assert dataset.raw_form["scales"]["x"]["spread"][0] == pytest.approx(4 * unit)
    assert not any("Warning" in note for note in dataset.notes)


def test_filling_in_a_constant_does_not_make_it_vary(tmp_path):
    dataset = stream(tmp_path, "mean", pump=[0.1, 0.1, None, 0.1, 0.1, 2.1, None, 1.1], y=[0, 1] * 4)
    assert dataset.test["held_x"][:, 0] == pytest.approx([0, 1, 0, 0.5])


def test_a_feature_that_grows_far_beyond_its_scale_is_named(tmp_path):
    dataset = stream(tmp_path, level=[3, 1, 4, 1, 5, 9], pump=[0, 0.01, 0, 40, 80, 60], y=[0, 1] * 3)
    assert any(note.startswith("Warning: 'pump' varies") for note in dataset.notes)


def test_a_quantity_that_is_constant_while_tuning_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"tuning_share: .* constant"):
        stream(tmp_path, a=[3, 1, 4, 1, 5, 9], y=[0, 0, 0, 0.5, 700, 2])


def test_a_class_that_comes_late_is_noted_and_not_suspected(tmp_path):
    notes = "\n".join(stream(tmp_path, a=[3, 1, 4, 1, 5, 9], y=list("abaccb")).notes)
    assert "first appear after the tuning rows, unseen by the search: c." in notes
    assert "spelling" not in notes
