"""A project or a sweep's folder works from another place, and a sweep's folder carries the user's code."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import TINY_SINE, cli
from tests.local_sweeps import command, scores
from tests.sweeps.store.projects import CONSTANT, LEARNER, TABLE, WITH_NETWORK, edit, write_project

LEARNERS = {"mine": CONSTANT | {"level": {"choices": [0, 1]}}, "net": WITH_NETWORK}


@pytest.fixture
def project(local_sweep):
    """A finished sweep on a table, which was run from outside the project's folder."""
    local_sweep(write_project("project", LEARNERS, benchmark=TABLE), output="project/results")
    return Path("project")


@pytest.fixture
def copied(project):
    """The sweep's folder alone, as on another machine. The project's data is in `data`."""
    folder = shutil.copytree(project / "results" / "sweep-full", Path("other", "results", "sweep-full"))
    Path("data").mkdir()
    for name in ("rows.csv", "bias.txt"):
        shutil.copy(project / name, "data")
    shutil.rmtree(project)
    return folder


def winners(folder):
    return {(job[0], job[3]): score for job, score in scores(folder).items() if job[1] != "search"}


def test_no_file_of_a_sweep_names_where_the_project_was(project, tmp_path):
    files = [file for file in (project / "results").rglob("*") if file.is_file()]
    assert [file for file in files if str(tmp_path).encode() in file.read_bytes()] == []


def test_a_renamed_project_resumes_reruns_and_runs_its_best_yaml(project, local_sweep):
    folder = project.rename("renamed") / "results" / "sweep-full"
    assert local_sweep("renamed/sweep.yaml", output="renamed/results").computed == []
    assert "the same as recorded" in command("rerun", folder, "net")
    assert "saved copy" not in local_sweep(folder / "best.yaml").printed
    assert winners("results/sweep-full-best-full") == winners(folder)


def test_a_copied_folder_asks_for_its_data_by_name(copied, local_sweep):
    assert "needs bias.txt, rows.csv" in command("rerun", copied, "net", expect=2)
    assert "rows.csv" in local_sweep(copied / "best.yaml", expect=2).printed


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_copied_folder_reruns_with_its_saved_code(copied, learner):
    printed = command("rerun", copied, learner, "--data-dir", "data")
    assert "comes from the saved copy" in printed
    assert "differs" not in printed
    assert "the same as recorded" in printed


def test_a_copied_folder_runs_its_best_yaml_with_its_saved_code(copied, local_sweep):
    local_sweep(copied / "best.yaml", f"base_dir={Path('data').resolve()}")
    assert winners("results/sweep-full-best-full") == winners(copied)


def test_best_yaml_runs_each_learner_with_its_own_version_of_a_shared_class(local_sweep):
    local_sweep(write_project(".", {"edited": CONSTANT, "left": CONSTANT | {"level": 0.25}}))
    edit("constant_helper.py", "0", "1")
    local_sweep("sweep.yaml", "--learner=edited")
    Path("constant.py").unlink()
    local_sweep("results/sweep-full/best.yaml", output="again")
    assert winners("again/sweep-full-best-full") == winners("results/sweep-full")


@pytest.mark.parametrize("path", ["tables/rows.csv", "../rows.csv", "{absolute}/rows.csv"])
def test_rerun_finds_a_data_file_by_its_name(local_sweep, tmp_path, path):
    path = path.format(absolute=tmp_path)
    write_project("project", {"adam": {}}, benchmark=TABLE | {"path": path})
    Path("project/tables").mkdir()
    Path("project/rows.csv").rename(Path("project", path))
    local_sweep("project/sweep.yaml")
    Path("data").mkdir()
    Path("project", path).rename("data/rows.csv")
    shutil.rmtree("project")
    assert str(Path("project", path).resolve()) in command("rerun", "results/sweep-full", "adam", expect=2)
    assert "the same as recorded" in command("rerun", "results/sweep-full", "adam", "--data-dir=data")


def test_code_that_extends_the_import_path_is_the_same_in_a_new_process(local_sweep, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_project(".", {"mine": CONSTANT})
    Path("lib").mkdir()
    Path("constant_helper.py").rename("lib/helper_in_lib.py")
    edit("constant.py", "from constant_helper", "import sys\nsys.path.insert(0, 'lib')\nfrom helper_in_lib")
    local_sweep("sweep.yaml")
    printed = cli("sweeps", "rerun", "results/sweep-full", "mine")
    assert "differs" not in printed


def test_rerun_names_data_that_differs(copied):
    edit("data/rows.csv", "1.5", "9.5")
    assert "the data has changed" in command("rerun", copied, "mine", "--data-dir", "data", expect=1)


def test_the_folder_keeps_each_version_of_the_code_and_a_stale_run_is_repeated_with_its_own(project, local_sweep):
    edit(project / "constant.py", "+ OFFSET", "+ OFFSET + 2")
    local_sweep(project / "sweep.yaml", output=project / "results")
    folder = project / "results" / "sweep-full"
    saved = {file.read_text() for file in folder.glob("code/*/constant.py")}
    assert saved == {LEARNER, (project / "constant.py").read_text()}
    assert "the same as recorded" in command("rerun", folder, "mine", "--config=0")


def test_status_report_and_compare_import_no_user_code(project):
    folder = project / "results" / "sweep-full"
    for file in project.rglob("constant.py"):
        file.write_text("open('imported', 'w')")
    program = f"""
from pathlib import Path
from sweeps.__main__ import app
from sweeps.store import SweepFolder
with SweepFolder(Path({str(folder)!r})).locked():  # so that MLflow is left alone
    for name in ("status", "report", "compare"):
        assert not app([name, {str(folder)!r}], standalone_mode=False)
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    assert (folder / "report" / "index.html").exists()
    assert not Path("imported").exists()


def test_a_class_from_a_script_is_rerun_from_its_saved_copy_in_another_process(local_sweep, monkeypatch):
    Path("lab").mkdir()
    Path("lab/constant_helper.py").write_text("OFFSET = 0")
    Path("lab/script.py").write_text(LEARNER)
    monkeypatch.syspath_prepend("lab")
    monkeypatch.delitem(sys.modules, "constant_helper", raising=False)
    script = {"__name__": "__main__"}
    exec(
        compile(
            LEARNER.replace("from constant_helper import OFFSET", "import constant_helper").replace(
                "+ OFFSET", "+ constant_helper.OFFSET"
            ),
            "lab/script.py",
            "exec",
        ),
        script,
    )
    monkeypatch.setattr(sys.modules["__main__"], "Constant", script["Constant"], raising=False)
    Path("sweep.yaml").write_text(
        f"benchmark: {TINY_SINE}\nfinal_seeds: 1\nlearners: {{mine: {{method: '__main__:Constant'}}}}"
    )
    local_sweep("sweep.yaml")
    shutil.rmtree("lab")
    assert [file.name for file in Path("results").glob("*/code/*/defined-in/*")] == ["script.py"]
    done = subprocess.run(
        [sys.executable, "-m", "sweeps", "rerun", "results/sweep-full", "mine"], capture_output=True, text=True
    )
    assert "the same as recorded" in done.stdout, done.stdout + done.stderr
    assert "differs" not in done.stdout
