"""Settings of user code that name a file or a folder, such as pretrained weights."""

import os
from pathlib import Path
from typing import Any

from tacl.core import Setting

_PATH_WORDS = ("path", "paths", "file", "files", "dir", "dirs", "directory", "folder", "root")


def existing_path(text: str, folder: Path) -> Path | None:
    """Return the file or folder that `text` names, looking in `folder` and then in the current folder."""
    if not text.strip("./"):
        return None
    for start in (folder, Path.cwd()):
        path = start / os.path.expanduser(text)  # noqa: PTH111  (pathlib raises for an unknown user)
        if os.path.exists(path):  # noqa: PTH110  (pathlib raises for text that is too long to be a path)
            return path
    return None


def with_absolute_paths(setting: Setting, value: Any, folder: Path) -> Any:
    """Return a setting's value with the paths in it made absolute, so that they work from any current folder.

    A bare word such as `fast` may be an option that happens to be a folder's name too, so it is changed only if the
    setting's type or name says that it is a path.
    """
    if isinstance(value, list):
        return [with_absolute_paths(setting, item, folder) for item in value]
    if not isinstance(value, str):
        return value
    is_path_setting = setting.base_type is Path or setting.name.lower().rpartition("_")[2] in _PATH_WORDS
    if not (is_path_setting or "/" in value or "." in value):
        return value
    path = existing_path(value, folder)
    if path is None:
        return value
    return f"{path}/" if value.endswith("/") else str(path)
