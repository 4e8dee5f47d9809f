"""Writes editable copies of the shipped search spaces and cluster file, for `python -m sweeps init`."""

import json
import re
from importlib import metadata
from pathlib import Path

from tacl.core import InputError, unknown

TEMPLATES = ["sine", "mnist", "omniglot", "cluster"]
_PACKAGE = Path(__file__).parents[1]
_REQUIREMENTS = Path("cluster-requirements.txt")


def write_template(name: str) -> list[Path]:
    """Write a template into the current folder, and return the paths of the new files, with the template's first."""
    if name not in TEMPLATES:
        raise InputError(unknown("template", name, TEMPLATES))
    target = Path(f"{name}.yaml")
    files = {target: (_PACKAGE / "templates" / target.name).read_text(encoding="utf-8")}
    is_in_checkout = Path("sweeps/node.sh").exists()
    if name == "cluster" and not is_in_checkout:
        files[target] = _with_installed_package_mounted(files[target])
        files[_REQUIREMENTS] = _pinned_requirements()
    for path in files:
        if path.exists():
            raise InputError(f"{path} exists already. Rename or remove it first.")
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")
    return list(files)


def _with_installed_package_mounted(cluster_file: str) -> str:
    """Return the cluster file with `file_mounts` for the installed package and this folder's YAML files."""
    mounts = {"tacl": _PACKAGE.parent / "tacl", "sweeps": _PACKAGE, "requirements.txt": _REQUIREMENTS}
    mounts |= {path.name: path for path in sorted(Path().glob("*.yaml"))}
    lines = "".join(  # A JSON string is valid YAML, whatever characters a path has.
        f"  {json.dumps(f'~/tacl-sweeps/{name}')}: {json.dumps(str(path))}\n" for name, path in mounts.items()
    )
    hint = "  # Add a line for each further file of yours that a sweep reads.\n"
    return re.sub(r"(?m)^file_mounts:\n(  .*\n)+", lambda _: f"file_mounts:\n{hint}{lines}", cluster_file)


def _pinned_requirements() -> str:
    """Return a requirements file with this machine's versions, so that the cluster computes the same results."""
    lines = []
    for requirement in metadata.requires("tacl-sweeps") or []:
        if "extra ==" in requirement:
            continue
        name = re.split(r"[^\w.-]", requirement)[0]
        extras = "[default,tune]" if name == "ray" else ""
        version = metadata.version(name).partition("+")[0]  # without a local part such as +cpu
        lines.append(f"{name}{extras}=={version}")
    lines.append("boto3")
    return "\n".join(lines) + "\n"
