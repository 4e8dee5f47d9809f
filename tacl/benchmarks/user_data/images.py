from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tacl.benchmarks.user_data.examples import Examples, refuse_if_too_large
from tacl.benchmarks.user_data.own_data import OwnData
from tacl.benchmarks.user_data.preparation import Scaling
from tacl.core import Count, InputError, SettingError, networks


@dataclass(frozen=True)
class Images(OwnData):
    """A folder with one folder of images for each class."""

    hidden: tuple[Count, ...] = (64,)
    scaling: Scaling = "overall"
    size: Count = 28
    color: bool = False
    channels: tuple[Count, ...] = (16, 16)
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
        found = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
        files = sorted(file for file in found if not any(part.startswith((".", "__MACOSX")) for part in file.parts))
        images = [f for f in files if len(f.parts) > 1 and suffixes.get(f.suffix.lower()) in Image.OPEN]
        if len({image.parts[0] for image in images}) < 2:
            raise InputError(f"{root} must hold a folder of images for each of two or more classes, as in cat/1.png.")
        refuse_if_too_large(root, len(images) * 4 * self.size**2 * (3 if self.color else 1))
        notes = [f"Images are resized to {self.size}×{self.size}, in {'colour' if self.color else 'grey'}."]
        if others := sorted(set(files) - set(images)):
            notes.append(f"{len(others)} files are no images in a class folder and are skipped, such as {others[0]}.")
        x = np.stack([self._pixels(root / image) for image in images])
        return Examples(x, np.array([image.parts[0] for image in images]), None, notes)

    def _pixels(self, path: Path) -> np.ndarray:
        try:
            with Image.open(path) as opened:
                image = ImageOps.exif_transpose(opened)
                if image.mode.startswith("I"):  # converting 16 bits would clip them at 255
                    image = image.convert("F").point(lambda value: value / 257)
                if image.has_transparency_data:
                    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
                image = image.convert("RGB" if self.color else "L").resize((self.size, self.size))
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(f"Can't read {path}: {error}. Replace or remove it.") from None
        return np.atleast_3d(np.asarray(image, np.float32) / 255).transpose(2, 0, 1)
