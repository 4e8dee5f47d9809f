from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tacl import networks
from tacl.benchmarks.user_data.examples import PARTS, TRAIN, Examples, refuse_if_too_large
from tacl.benchmarks.user_data.own_data import OwnData
from tacl.benchmarks.user_data.preparation import Scaling
from tacl.core import Count, InputError, SettingError, Width, counted


@dataclass(frozen=True)
class Images(OwnData):
    """A folder with one folder of images for each class, or such a folder for each of train, val and test."""

    hidden: tuple[Width, ...] = (64,)
    scaling: Scaling = "overall"
    size: Width = 28
    color: bool = False
    channels: tuple[Width, ...] = (16, 16)
    kernel: Count = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scenario is None:
            raise SettingError(
                "scenario", "images need one for their tasks: split_classes, permute_labels, permute_inputs or rotate."
            )
        self.architecture((1, self.size, self.size), 1)

    def architecture(self, shape: tuple[int, ...], outputs: int) -> networks.Architecture:
        return networks.cnn(shape, self.channels, self.kernel, self.hidden, outputs, self.activation)

    def read(self) -> Examples:
        root, suffixes = Path(self.path), Image.registered_extensions()
        files = sorted(_files_under(root, root, frozenset()))
        hidden = {file for file in files if any(part.startswith((".", "__MACOSX")) for part in file.parts)}
        images = [
            f for f in files if f not in hidden and len(f.parts) > 1 and suffixes.get(f.suffix.lower()) in Image.OPEN
        ]
        tops = {image.parts[0].lower() for image in images}
        has_parts = any(PARTS.get(top) == TRAIN for top in tops) and len(tops & PARTS.keys()) > 1
        if has_parts:
            images = [image for image in images if image.parts[0].lower() in PARTS and len(image.parts) > 2]
        classes = np.array([image.parts[has_parts] for image in images])
        if len(set(classes)) < 2:
            raise InputError(f"{root} must hold a folder of images for each of two or more classes, as in cat/1.png.")
        refuse_if_too_large(root, len(images) * 4 * self.size**2 * (3 if self.color else 1))
        shade = "colour" if self.color else "grey"
        notes = [f"{counted(len(images), 'image')} read, and resized to {self.size}×{self.size} in {shade}."]
        for reason, skipped in {
            "hidden": hidden,
            "no image in a class folder": set(files) - set(images) - hidden,
        }.items():
            notes += (
                [f"{counted(len(skipped), 'file')} skipped as {reason}, such as {min(skipped)}."] if skipped else []
            )
        x = np.stack([pixels(root / image, self.size, self.color) for image in images])
        part = np.array([PARTS[image.parts[0].lower()] for image in images]) if has_parts else None
        return Examples(x, classes, None, notes, part, {"images": [self.size, self.color]})


def pixels(path: Path, size: int, color: bool) -> np.ndarray:
    """With channels first. Whole numbers go to [0, 1] by their type's range, and floats stay as they are."""
    try:
        with Image.open(path) as opened:
            if opened.mode.startswith(("RGB", "LA")) and ";16" in str(getattr(opened, "tile", "")):
                raise ValueError("it has 16 bits in each of several channels, and only 8 would be read")
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith(("I", "F")):
                values = np.asarray(image.convert("F").resize((size, size))) / (1 if image.mode == "F" else 65535)
                if not np.isfinite(values).all():
                    raise ValueError("it holds NaN or infinity")
                return np.repeat(values[None], 3 if color else 1, 0)
            if image.has_transparency_data:
                image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
            image = image.convert("RGB" if color else "L").resize((size, size))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"Can't read {path}: {error}. Replace or remove it.") from None
    return np.atleast_3d(np.asarray(image, np.float32) / 255).transpose(2, 0, 1)


def _files_under(root: Path, folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Links are followed, but not in a circle."""
    if folder.is_dir() and folder.resolve() not in above:
        for path in folder.iterdir():
            yield from (
                _files_under(root, path, above | {folder.resolve()}) if path.is_dir() else [path.relative_to(root)]
            )
