"""The folders of an image say its class, and may say its task and its part of the split."""

from itertools import product

import pytest
from PIL import Image

from tacl import InputError
from tacl.benchmarks import Images

STYLES, ANIMALS, PARTS = ["photo", "sketch"], ["ant", "bee", "cow"], ["train", "test"]


def write_images(root, pattern):
    """Write an image for each combination. Its grey level encodes the style, the animal and the part."""
    for (s, style), (a, animal), (p, part) in product(*map(enumerate, (STYLES, ANIMALS, PARTS))):
        folder = root / pattern.format(style=style, animal=animal, part=part)
        folder.mkdir(parents=True, exist_ok=True)
        Image.new("L", (12, 12), 100 * s + 10 * a + p).save(folder / f"{s}{a}{p}.png")
    return str(root)


def decoded(examples):
    levels = [round(float(image[0, 0, 0]) * 255) for image in examples.x]
    return [STYLES[v // 100] for v in levels], [ANIMALS[v // 10 % 10] for v in levels], [2 * (v % 10) for v in levels]


@pytest.mark.parametrize("pattern", ["{style}/{animal}", "{part}/{style}/{animal}", "{style}/{part}/{animal}"])
def test_without_a_scenario_the_outer_folders_are_the_tasks(tmp_path, pattern):
    examples = Images(write_images(tmp_path, pattern)).read()
    styles, animals, parts = decoded(examples)
    assert (len(examples.y), examples.task.tolist(), examples.y.tolist()) == (12, styles, animals)
    assert examples.part.tolist() == parts if "part" in pattern else examples.part is None
    assert "Warning" not in " ".join(examples.notes)


@pytest.mark.parametrize("pattern", ["{part}/{animal}/images", "{animal}/{part}"])
def test_with_a_scenario_a_split_or_a_single_inner_folder_needs_no_warning(tmp_path, pattern):
    examples = Images(write_images(tmp_path, pattern), scenario="permute_labels").read()
    _, animals, parts = decoded(examples)
    assert (examples.y.tolist(), examples.part.tolist()) == (animals, parts)
    assert "Warning" not in " ".join(examples.notes)


@pytest.mark.parametrize(("pattern", "scenario"), [("{style}/{animal}", "rotate"), ("all/{style}/{animal}", None)])
def test_inner_folders_that_are_merged_are_named(tmp_path, pattern, scenario):
    notes = Images(write_images(tmp_path, pattern), scenario=scenario).read().notes
    assert "are merged: ant, bee, cow" in notes[-1]


def test_class_folders_alone_need_a_scenario(tmp_path):
    with pytest.raises(InputError, match=r"scenario: is required .* ant/000.png"):
        Images(write_images(tmp_path, "{animal}")).read()


def test_a_split_that_is_partial_or_oddly_named_is_rejected(tmp_path):
    with pytest.raises(InputError, match="names suggest a split"):
        Images(write_images(tmp_path / "odd", "seg_{part}/{animal}")).read()
    write_images(tmp_path / "partial", "{style}/{part}/{animal}")
    with pytest.raises(InputError, match="give art `train` and `test` too"):
        Images(write_images(tmp_path / "partial", "art/{animal}")).read()
