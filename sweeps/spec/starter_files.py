"""Editable copies of the shipped files."""

import json
import re
from importlib import metadata
from pathlib import Path

from tacl.core import InputError, unknown

TEMPLATES = ["sine", "mnist", "omniglot", "cluster"]
_PACKAGE = Path(__file__).parents[1]
_REQUIREMENTS = Path("cluster-requirements.txt")


def write_template(name: str) -> list[Path]:
    """The files written, the template's own first."""
    if name not in TEMPLATES:
        raise InputError(unknown("template", name, TEMPLATES))
    target = Path(f"{name}.yaml")
    files = {target: (_PACKAGE / "templates" / target.name).read_text(encoding="utf-8")}
    if name == "cluster" and not Path("sweeps/node.sh").exists():
        files = {target: _mounting_the_installed_package(files[target]), _REQUIREMENTS: _installed_requirements()}
    for path in files:
        if path.exists():
            raise InputError(f"{path} exists already. Rename or remove it first.")
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")
    return list(files)


def _mounting_the_installed_package(cluster_file: str) -> str:
    mounts = {"tacl": _PACKAGE.parent / "tacl", "sweeps": _PACKAGE, "requirements.txt": _REQUIREMENTS}
    mounts |= {path.name: path for path in sorted(Path().glob("*.yaml"))}
    lines = "".join(
        f"  {json.dumps(f'~/tacl-sweeps/{name}')}: {json.dumps(str(path))}\n" for name, path in mounts.items()
    )
    hint = "  # Add a line for each further file of yours that a sweep reads.\n"
    return re.sub(r"(?m)^file_mounts:\n(  .*\n)+", lambda _: f"file_mounts:\n{hint}{lines}", cluster_file)


def _installed_requirements() -> str:
    """The versions on this machine, so that the cluster computes what the laptop does."""
    needed = [line for line in metadata.requires("tacl-sweeps") or [] if "extra ==" not in line]
    names = [re.split(r"[^\w.-]", line)[0] for line in needed]
    pins = [f"{name}{'[default,tune]' * (name == 'ray')}=={metadata.version(name).partition('+')[0]}" for name in names]
    return "\n".join([*pins, "boto3", ""])
