"""A path in a setting of user code is relative to the search-space file, from whichever folder the sweep is run."""

from pathlib import Path

import pytest

from tacl.catalog.named_paths import named_path, with_absolute_paths
from tacl.core import Setting


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "fast").mkdir()
    (tmp_path / "weights.pt").touch()
    (tmp_path / "weights").touch()
    return tmp_path


@pytest.mark.parametrize(
    ("setting", "text", "name"),
    [
        (Setting("init", str), "weights.pt", "weights.pt"),
        (Setting("init", str), "weights", "weights"),
        (Setting("init", str), "./fast", "fast"),
        (Setting("image_dir", str), "fast", "fast"),
        (Setting("images", Path | None), "fast", "fast"),
    ],
)
def test_a_path_beside_the_file_becomes_absolute(folder, setting, text, name):
    assert with_absolute_paths(setting, text, folder) == str(folder / name)


def test_so_does_each_path_in_a_list(folder):
    assert with_absolute_paths(Setting("inits", list[str]), ["weights.pt"], folder) == [str(folder / "weights.pt")]


@pytest.mark.parametrize("text", ["fast", "org/model", "0.5", "", ".", "~nobody_at_all/x", "a\0b.pt", "x." * 5000])
def test_other_text_stays_as_it_is(folder, text):
    assert with_absolute_paths(Setting("mode", str), text, folder) == text


@pytest.mark.parametrize("text", ["fast", "./fast", "weights"])
def test_the_path_that_is_digested_is_the_one_that_the_code_opens(folder, monkeypatch, text):
    (folder / "elsewhere" / "fast").mkdir(parents=True)
    (folder / "elsewhere" / "weights").touch()
    monkeypatch.chdir(folder / "elsewhere")
    setting = Setting("init", str)
    assert named_path(setting, text, folder).samefile(with_absolute_paths(setting, text, folder))
