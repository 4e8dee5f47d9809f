"""Works out the class, the task and the part of the split of each image from the folders that it is in."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tacl.benchmarks.user_data.examples import PART_BY_NAME, TRAIN
from tacl.core import InputError, SettingError, listed

_SPLIT_DEPTHS = (0, 1)  # as in train/cat/1.png, and in photo/train/cat/1.png


class FolderLayout(NamedTuple):
    """What the folders say about the images that are used. Each array has one entry for each of those."""

    images: list[Path]
    classes: np.ndarray
    tasks: np.ndarray | None
    parts: np.ndarray | None
    notes: list[str]


def layout_of(images: Sequence[Path], names_tasks: bool) -> FolderLayout:
    """Return the layout of images, which are given relative to the data's folder.

    Args:
        images: The image files. Those outside a class folder, or outside the folders of a split, are left out.
        names_tasks: Whether the outer folders are tasks, with the class folders inside them.

    Raises:
        InputError: If the folders should name tasks and don't, or if only some of them hold a split.
    """
    folders = {image: image.parts[:-1] for image in images}
    parts = {}
    depth = next((depth for depth in _SPLIT_DEPTHS if _is_split_at(depth, list(folders.values()))), None)
    if depth is not None:
        parts = {image: _part_at(depth, names) for image, names in folders.items()}
        _check_all_are_split(depth, parts)
        folders = {
            image: names[:depth] + names[depth + 1 :] for image, names in folders.items() if parts[image] is not None
        }
    folders = {image: names for image, names in folders.items() if names}

    class_depth = 1 if names_tasks else 0
    if shallow := [image for image, names in folders.items() if len(names) <= class_depth]:
        raise SettingError(
            "scenario",
            f"is required to make tasks of images such as {shallow[0]}. Use split_classes, permute_labels, "
            "permute_inputs or rotate. Or put the class folders into a folder for each task, as in photo/cat/1.png.",
        )
    if names_tasks:
        _check_tasks_are_no_split({names[0] for names in folders.values()})
    return FolderLayout(
        images=list(folders),
        classes=np.array([names[class_depth] for names in folders.values()]),
        tasks=np.array([names[0] for names in folders.values()]) if names_tasks else None,
        parts=np.array([parts[image] for image in folders]) if parts else None,
        notes=_inner_folder_warnings(list(folders.values()), class_depth),
    )


def _part_at(depth: int, names: Sequence[str]) -> int | None:
    return PART_BY_NAME.get(names[depth].lower()) if len(names) > depth else None


def _is_split_at(depth: int, folders: Sequence[Sequence[str]]) -> bool:
    """Return whether the folders at `depth` are the parts of a split: one for training, and at least one more."""
    parts = {_part_at(depth, names) for names in folders} - {None}
    return TRAIN in parts and len(parts) > 1


def _check_all_are_split(depth: int, parts: Mapping[Path, int | None]) -> None:
    """Raise an InputError if the split is one level down, and leaves out a whole class or task."""
    outer = {image.parts[0] for image in parts if len(image.parts) > 1}
    if depth and (unsplit := outer - {image.parts[0] for image, part in parts.items() if part is not None}):
        raise InputError(f"The other folders hold a split, so give {listed(sorted(unsplit))} `train` and `test` too.")


def _check_tasks_are_no_split(tasks: Collection[str]) -> None:
    """Raise an InputError if the outer folders have names such as seg_train and seg_test."""
    parts = {PART_BY_NAME.get(word) for task in tasks for word in re.findall("[a-z]+", task.lower())} - {None}
    if TRAIN in parts and len(parts) > 1:
        raise InputError(
            f"The folders {listed(sorted(tasks))} would be tasks, but their names suggest a split. Call them `train` "
            "and `test`, or take those words out of their names."
        )


def _inner_folder_warnings(folders: Sequence[Sequence[str]], class_depth: int) -> list[str]:
    """Warn if a class folder has several folders inside it, since those may be the real classes."""
    inner_by_class: dict[Sequence[str], set[str]] = {}
    for names in folders:
        inner_by_class.setdefault(names[: class_depth + 1], set()).update(names[class_depth + 1 : class_depth + 2])
    merged = sorted({name for inner in inner_by_class.values() if len(inner) > 1 for name in inner})
    if not merged:
        return []
    fix = "point `path` one folder deeper" if class_depth else "remove `scenario`, which makes the outer folders tasks"
    return [f"Warning: the folders inside each class are merged: {listed(merged)}. If those are the classes, {fix}."]
