"""Settings of user code that name a file or a folder, such as pretrained weights."""

import os
from pathlib import Path
from typing import Any

from tacl.core import Setting

_PATH_WORDS = ("path", "paths", "file", "files", "dir", "dirs", "directory", "folder", "root")


def named_path(setting: Setting, text: str, folder: Path) -> Path | None:
    """Return the existing file or folder that user code gets if it opens this value of a setting, or None."""
    return _absolute_path(setting, text, folder) or _existing_path(text, [Path.cwd(), folder])


def with_absolute_paths(setting: Setting, value: Any, folder: Path) -> Any:
    """Return a setting's value with the paths in it made absolute, so that they work from any current folder."""
    if isinstance(value, list):
        return [with_absolute_paths(setting, item, folder) for item in value]
    path = _absolute_path(setting, value, folder) if isinstance(value, str) else None
    if path is None:
        return value
    return f"{path}/" if value.endswith("/") else str(path)


def _absolute_path(setting: Setting, text: str, folder: Path) -> Path | None:
    """Return the path to pass in place of `text`, looking in `folder` and then in the current folder.

    A bare word such as `fast` may be an option that happens to be a folder's name too. It counts as that folder only
    if the setting's type or name says that it is a path.
    """
    path = _existing_path(text, [folder, Path.cwd()])
    is_path_setting = setting.base_type is Path or setting.name.lower().rpartition("_")[2] in _PATH_WORDS
    if path and (is_path_setting or "/" in text or "." in text or path.is_file()):
        return path
    return None


def _existing_path(text: str, folders: list[Path]) -> Path | None:
    if not text.strip("./"):
        return None
    for folder in folders:
        path = folder / os.path.expanduser(text)  # noqa: PTH111  (pathlib raises for an unknown user)
        if os.path.exists(path):  # noqa: PTH110  (pathlib raises for text that is too long to be a path)
            return path
    return None
