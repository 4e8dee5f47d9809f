"""Tests that the code in the manual runs, and prints what the manual shows."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from sweeps.spec import document
from sweeps.tracking.mlflow_store import MlflowStore
from tacl.catalog import LEARNERS, Method
from tacl.catalog.paper import PUBLISHED_VALUES
from tacl.what_how import WHAT_HOWS
from tests.helpers import ROOT, mlflow_runs, mlflow_ui, spec_of

DOCS = ROOT / "docs"
METHOD_PAGES = sorted((DOCS / "methods").glob("*.md"))
NUMBER = r"<?\d+(?:\.\d+)?"
POINTS_OF_TOLERANCE = 4  # Another processor rounds differently, and the search may then choose other values.


class Block(NamedTuple):
    language: str
    file: str
    text: str


def blocks_of(page):
    found = re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', page.read_text(encoding="utf-8"), re.M | re.S)
    return [Block(*block) for block in found]


def code_of(text):
    """Return a module's syntax tree without its docstring."""
    module = ast.parse(text)
    return [ast.dump(node) for node in module.body[1 if ast.get_docstring(module) else 0 :]]


def assert_shows(printed, expected):
    """Assert that each expected line was printed. Of a table's row, the name and roughly the score must match."""
    for line in expected.splitlines():
        if row := re.match(rf"(\S+) .*?({NUMBER}) ±", line):
            actual = re.search(rf"^{row[1]} .*?({NUMBER}) ±", printed, re.M)
            assert actual, printed
            assert float(actual[1]) == pytest.approx(float(row[2]), abs=POINTS_OF_TOLERANCE), printed
        else:
            assert re.sub(r"[ ─]+", " ", line) in re.sub(r"[ ─]+", " ", printed)


@pytest.mark.slow
def test_the_tutorial_from_an_empty_folder(tmp_path, mnist_dir, program):
    program("pdflatex")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    printed, links = "", {}
    for block in blocks_of(DOCS / "tutorial.md"):
        if block.file:
            with (tmp_path / block.file).open("a", encoding="utf-8") as file:
                file.write(block.text)
        elif block.language == "text":
            assert_shows(printed, block.text)
        elif block.text == "python -m sweeps ui\n":
            with mlflow_ui(tmp_path / "results") as links:
                pass
        else:
            done = subprocess.run(
                block.text, shell=True, cwd=tmp_path, env=environment, input="", capture_output=True, text=True
            )
            printed = done.stdout + done.stderr
            assert done.returncode == 0, printed

    assert list(links) == ["lamaml-full"]
    _, runs = mlflow_runs(MlflowStore(tmp_path / "results").prepared_uri(), "lamaml-full")
    (result,) = (run for run in runs if run.info.run_name == "La-MAML")
    assert {"diagnostics/rate/0.weight", "diagnostics/frozen_share"} <= result.data.metrics.keys()
    assert (tmp_path / "paper.pdf").exists()


@pytest.mark.parametrize(("page", "example"), [("tutorial.md", "lamaml"), ("own-method.md", "metasgd")])
def test_a_page_shows_the_files_of_its_example(page, example):
    def shown(file):
        return "".join(block.text for block in blocks_of(DOCS / page) if block.file == file)

    code, space = (ROOT / "examples" / example / f"{example}.{suffix}" for suffix in ("py", "yaml"))
    assert code_of(shown(code.name)) == code_of(code.read_text(encoding="utf-8"))
    assert document.parse(shown(space.name), page).plain() == document.read(space).plain()


def test_the_usage_on_the_method_pages_is_valid_and_covers_every_method():
    methods = set()
    for page in [DOCS / "methods.md", *METHOD_PAGES]:
        for block in blocks_of(page):
            methods |= {learner.method for learner in spec_of(f"benchmark: omniglot\n{block.text}").learners.values()}
    assert set(LEARNERS) - methods == {"majority", "persistence"}  # These have no hyperparameters to show.
    assert {Method.named(name).what_how.name for name in methods - {"slda"}} == WHAT_HOWS.keys()


@pytest.mark.parametrize("name", [*LEARNERS, "cavia+bgd", "cnp+bgd", "leo+bgd"])
def test_the_method_pages_name_every_hyperparameter(name):
    text = "".join(page.read_text(encoding="utf-8") for page in [DOCS / "methods.md", *METHOD_PAGES])
    assert [key for key in Method.named(name).settings if f"`{key}`" not in text] == []


def test_the_table_of_published_values_has_those_of_the_code():
    rows = re.findall(
        r"^\| `(\w+)` \| `(\w+)` \| ([\d.e |-]+) \|$", (DOCS / "methods.md").read_text(encoding="utf-8"), re.M
    )
    assert len(rows) == sum(map(len, PUBLISHED_VALUES["sine"].values()))
    for learner, key, cells in rows:
        expected = [values[learner][key] for values in PUBLISHED_VALUES.values()]
        assert [float(cell) for cell in cells.split("|")] == pytest.approx(expected, rel=0.005)


def test_the_three_small_examples_of_own_code_run(tmp_path, local_sweep):
    for block in blocks_of(DOCS / "own-code.md"):
        if block.file:
            (tmp_path / block.file).write_text(block.text, encoding="utf-8")
    computed = local_sweep("mine.yaml", "configs=2", "seeds=1", "final_seeds=1").computed
    assert [run.status for run in computed] == ["ok"] * 4
