"""Installs the package in each documented way, and runs a sweep with it.

The long form starts from an empty environment. The short form avoids installing 6 GB: its environment starts with links
to the dependencies that pyproject.toml declares, and to nothing else, so an undeclared one still fails.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from sweeps.spec import document
from tests.helpers import ROOT, cli

SMALL = ["--profile=quick", "--set=configs=2", "--set=seeds=1", "--set=final_seeds=1", "--set=benchmark.iterations=15"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

LONG_FORM_ONLY = pytest.mark.parametrize("prepare", [pytest.param("empty", marks=pytest.mark.long)], indirect=True)


def all_dependencies(requirements):
    """Return the names of the installed packages that `requirements` need, directly or not."""
    seen = set()
    waiting = [Requirement(line) for line in requirements]
    while waiting:
        requirement = waiting.pop()
        for extra in {"", *requirement.extras}:
            if (requirement.name, extra) not in seen:
                seen.add((requirement.name, extra))
                for line in metadata.requires(requirement.name) or []:
                    dependency = Requirement(line)
                    if not dependency.marker or dependency.marker.evaluate({"extra": extra}):
                        waiting.append(dependency)
    return {name for name, _ in seen}


def link_packages(requirements, environment):
    """Link this environment's copies of `requirements` and their dependencies into another environment."""
    (packages,) = environment.glob("lib/*/site-packages")
    top_level_names = {file.parts[0] for name in all_dependencies(requirements) for file in metadata.files(name)}
    for name in top_level_names - {"..", "__pycache__", *(path.name for path in packages.iterdir())}:
        (packages / name).symlink_to(Path(sysconfig.get_path("purelib"), name))


@pytest.fixture(params=[pytest.param("linked", marks=pytest.mark.slow), pytest.param("empty", marks=pytest.mark.long)])
def prepare(request, tmp_path):
    """Return a function that prepares a virtual environment and returns its Python.

    With `create=False`, the long form leaves creating the environment to the script under test.
    """

    def prepare(environment, extras=(), create=True):
        if request.param == "linked" or create:
            subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        if request.param == "linked":
            optional = [line for extra in extras for line in PROJECT["optional-dependencies"][extra]]
            link_packages([*PROJECT["dependencies"], *optional], environment)
        return environment / "bin" / "python"

    yield prepare
    shutil.rmtree(tmp_path)


@pytest.fixture
def repository(tmp_path):
    """Return a copy of the checkout's sources."""

    def unwanted(folder, names):
        patterns = [".*", "*.egg-info", "__pycache__"]
        if Path(folder) == ROOT:  # Only at the top, since sweeps/results is a package.
            patterns += ["results", "build", "tests"]
        return shutil.ignore_patterns(*patterns)(folder, names)

    return Path(shutil.copytree(ROOT, tmp_path / "repository", symlinks=True, ignore=unwanted))


def install(python, target):
    cli("pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt", target, python=python, timeout=3000)


def sweep_sine(python, folder, file, **options):
    cli("sweeps.run", file, "--learner=metabgd", *SMALL, python=python, cwd=folder, **options)
    assert (folder / "results" / "sine-quick" / "report" / "index.html").exists()


def set_up_a_node(cluster_folder, home, prepare):
    """Do what `ray up` does before it starts Ray: copy the mounts, and run the last setup command.

    Return the node's Python, and its folder of sources.
    """
    cluster = document.read(cluster_folder / "cluster.yaml").plain()
    node = home / "tacl-sweeps"
    node.mkdir(parents=True)
    for target, source in cluster["file_mounts"].items():
        subprocess.run(["cp", "-R", cluster_folder / source, home / target.removeprefix("~/")], check=True)
    python = prepare(node / ".venv", ["cluster"], create=False)
    env = {name: value for name, value in os.environ.items() if name != "TACL_VENV"}
    env["PATH"] = f"{Path(sys.base_prefix) / 'bin'}:{env['PATH']}"
    command = cluster["setup_commands"][-1].replace("~", str(home))
    subprocess.run(["bash", "-c", f"HOME={home} {command}"], env=env, check=True)
    probe = ". ~/.bashrc; command -v python; python -c 'import boto3, ray.dashboard.optional_deps, sweeps.driver'"
    check = subprocess.run(
        ["bash", "-ec", probe], env=env | {"HOME": str(home)}, cwd=home, capture_output=True, text=True
    )
    assert (check.returncode, check.stdout.strip()) == (0, str(python)), check.stderr
    return python, node


def test_installing_the_wheel_and_then_a_node_from_the_cluster_file_that_it_writes(tmp_path, repository, prepare):
    cli("build", "--no-isolation", "--outdir", tmp_path, repository)
    shutil.rmtree(repository)
    (wheel,) = tmp_path.glob("*.whl")
    assert {"tacl/py.typed", "sweeps/py.typed", "sweeps/node.sh"} <= set(zipfile.ZipFile(wheel).namelist())
    python = prepare(tmp_path / "env")
    install(python, wheel)
    assert "No module named pytest" in cli("pytest", python=python, cwd=tmp_path, expect=1)

    work = tmp_path / "work"
    work.mkdir()
    cli("sweeps", "init", "sine", python=python, cwd=work)
    assert (work / "sine.yaml").read_text() == (ROOT / "search_spaces" / "sine.yaml").read_text()
    assert "exists already" in cli("sweeps", "init", "sine", python=python, cwd=work, expect=2)
    sweep_sine(python, work, "sine.yaml")

    cli("sweeps", "init", "cluster", python=python, cwd=work)
    python, node = set_up_a_node(work, tmp_path / "node", prepare)
    sweep_sine(python, node, "sine.yaml", env={"PYTHONPATH": str(node)})


@LONG_FORM_ONLY
def test_installing_from_a_git_url(tmp_path, repository, prepare):
    for command in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "all"],
    ):
        subprocess.run(["git", *command], cwd=repository, check=True)
    python = prepare(tmp_path / "env")
    install(python, f"git+{repository.as_uri()}")
    shutil.rmtree(repository)
    cli("sweeps", "init", "sine", python=python, cwd=tmp_path)
    sweep_sine(python, tmp_path, "sine.yaml")


@LONG_FORM_ONLY
def test_installing_a_node_from_a_checkouts_cluster_file(tmp_path, repository, prepare):
    python, node = set_up_a_node(repository, tmp_path / "node", prepare)
    shutil.rmtree(repository)
    sweep_sine(python, node, "search_spaces/sine.yaml")
