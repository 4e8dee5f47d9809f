"""The benchmark on the user's images, read from one folder per class."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tacl import networks
from tacl.benchmarks.user_data.base import UserDataBenchmark
from tacl.benchmarks.user_data.examples import Examples, check_size
from tacl.benchmarks.user_data.folder_layout import layout_of
from tacl.benchmarks.user_data.scaling import Scaling
from tacl.core import Count, InputError, Width, counted

_BYTES_PER_VALUE = 4  # float32
_MAX_8_BIT = 255
_MAX_16_BIT = 65535


@dataclass(frozen=True)
class Images(UserDataBenchmark):
    """A classification benchmark on a folder of images, with a CNN (`name: images`).

    With a `scenario`, `path` holds one folder per class, as in `cat/1.png`. Without one, it holds a folder per task,
    with the class folders inside, as in `photo/cat/1.png`. To provide your own split, add the folders `train`, `val`
    and `test` at the top or one level down, as in `train/cat/1.png` or `photo/train/cat/1.png`.

    The other settings are documented on the base class, `tacl.benchmarks.user_data.base.UserDataBenchmark`.

    Args:
        hidden: The widths of the hidden layers after the convolutions.
        scaling: How to standardise the pixels: "overall", "per_feature" or "none".
        size: The height and width that every image is resized to.
        color: Read the images as RGB, of shape `[3, size, size]`. By default they are grey, `[1, size, size]`.
        channels: The output channels of each convolution. Each is followed by a ReLU and a 2×2 max pool.
        kernel: The kernel size of the convolutions, which are unpadded.

    Examples:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     for name in ("red", "blue"):
        ...         Path(folder, name).mkdir()
        ...         Image.new("RGB", (64, 48), name).save(Path(folder, name, "1.png"))
        ...     examples = Images(folder, scenario="permute_labels", size=16, color=True).read()
        >>> examples.x.shape, examples.y.tolist()
        ((2, 3, 16, 16), ['blue', 'red'])
    """

    hidden: tuple[Width, ...] = (64,)
    scaling: Scaling = "overall"
    size: Width = 28
    color: bool = False
    channels: tuple[Width, ...] = (16, 16)
    kernel: Count = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        self.architecture((1, self.size, self.size), 1)  # raises if the convolutions don't fit the images

    def architecture(self, shape: tuple[int, ...], outputs: int) -> networks.Architecture:
        """Return the layers of the network: convolutions, and then an MLP.

        Args:
            shape: The shape of one image, `[channels, height, width]`.
            outputs: The number of network outputs.
        """
        return networks.cnn(shape, self.channels, self.kernel, self.hidden, outputs, self.activation)

    def read(self) -> Examples:
        """Read and resize the images, without splitting or standardising them. The notes count the skipped files.

        Raises:
            InputError: If an image is unreadable, there are fewer than two classes, or nothing makes the tasks.
        """
        root = Path(self.path)
        files = sorted(path.relative_to(root) for path in _walk_files(root))
        hidden = {file for file in files if _is_hidden(file)}
        candidates = [file for file in files if file not in hidden and _has_image_suffix(file)]
        images, classes, tasks, parts, warnings = layout_of(candidates, names_tasks=self.scenario is None)
        if len(set(classes)) < 2:
            raise InputError(f"{root} must hold a folder of images for each of two or more classes, as in cat/1.png.")
        channels = 3 if self.color else 1
        check_size(root, len(images) * channels * self.size**2 * _BYTES_PER_VALUE)

        mode = "colour" if self.color else "grey"
        notes = [f"{counted(len(images), 'image')} read, and resized to {self.size}×{self.size} in {mode}."]
        if hidden:
            notes.append(f"{counted(len(hidden), 'hidden file')} skipped, such as {min(hidden)}.")
        if others := set(files) - set(images) - hidden:
            notes.append(
                f"{counted(len(others), 'file')} skipped, such as {min(others)}: only images in class folders are read."
            )
        x = np.stack([read_image(root / image, self.size, self.color) for image in images])
        return Examples(x, classes, tasks, notes + warnings, parts, form={"images": [self.size, self.color]})


def read_image(path: Path, size: int, color: bool) -> np.ndarray:
    """Read an image as floats of shape `[3, size, size]` if `color` is set, and `[1, size, size]` otherwise.

    Integer pixels are scaled to [0, 1] by the range of their type, and float pixels keep their values. The EXIF
    orientation is applied, and transparent areas become white.
    """
    try:
        with Image.open(path) as opened:
            # Pillow opens such a file in an 8-bit mode. Only the raw mode in `tile`, such as "RGB;16B", reveals it.
            if opened.mode.startswith(("RGB", "LA")) and ";16" in str(getattr(opened, "tile", "")):
                raise ValueError("it has 16 bits in each of several channels, and only 8 would be read")
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith(("I", "F")):
                return _high_precision_pixels(image, size, color)
            if image.has_transparency_data:
                image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
            image = image.convert("RGB" if color else "L").resize((size, size))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"Can't read {path}: {error}. Replace or remove it.") from None
    return np.atleast_3d(np.asarray(image, np.float32) / _MAX_8_BIT).transpose(2, 0, 1)


def _high_precision_pixels(image: Image.Image, size: int, color: bool) -> np.ndarray:
    """Resize a 16-bit or float grey image without reducing it to 8 bits, and return it with its channels first."""
    white = 1 if image.mode == "F" else _MAX_16_BIT
    values = np.asarray(image.convert("F").resize((size, size))) / white
    if not np.isfinite(values).all():
        raise ValueError("it holds NaN or infinity")
    return np.repeat(values[None], 3 if color else 1, axis=0)


def _walk_files(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield every file under `folder`. Symbolic links are followed, except those that lead back to an ancestor."""
    if not folder.is_dir() or folder.resolve() in ancestors:
        return
    for path in folder.iterdir():
        if path.is_dir():
            yield from _walk_files(path, ancestors | {folder.resolve()})
        else:
            yield path


def _is_hidden(file: Path) -> bool:
    return any(name.startswith((".", "__MACOSX")) for name in file.parts)


def _has_image_suffix(file: Path) -> bool:
    """Return whether the file's suffix is that of a format that Pillow can open."""
    return Image.registered_extensions().get(file.suffix.lower()) in Image.OPEN
