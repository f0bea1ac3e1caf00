"""Pictures of any size and kind, with the settings of the published models."""

import io
from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image as Pillow
from transformers import AutoConfig

from backend.architectures.towers import TOWERS
from backend.vision import pixels
from backend.vision.layouts import LAYOUTS
from backend.vision.layouts.layout import Size
from tests.support.errors import refused
from tests.support.seeing import as_image
from tests.support.tokenizers import byte_tokenizer

# For each kind: fields of its config, the settings of its processor, and the most tokens of a picture.
PUBLISHED = {
    "idefics3": (
        {"scale_factor": 4, "vision_config": {"image_size": 512, "patch_size": 16}},
        {"size": {"longest_edge": 2048}, "max_image_size": {"longest_edge": 512}},
        320,
    ),
    "gemma4": ({}, {"max_soft_tokens": 1120}, 280),
    "mistral3": ({}, {"size": {"longest_edge": 1540}, "patch_size": 14}, 1024),
    "qwen3_vl": ({}, {"size": {"shortest_edge": 65536, "longest_edge": 1 << 24}, "patch_size": 16}, 1024),
}
_TOKENS_IN = {
    "idefics3": lambda inputs: 64,
    "gemma4": lambda inputs: int((inputs["image_position_ids"][0, :, 0] >= 0).sum()) // 9,
    "mistral3": lambda inputs: int((inputs["image_sizes"] // 28).prod()),
    "qwen3_vl": lambda inputs: int(inputs["image_grid_thw"].prod()) // 4,
}


@cache
def layout_of(kind):
    fields, processor_settings, _ = PUBLISHED[kind]
    config = AutoConfig.for_model(kind, **fields)
    return LAYOUTS[TOWERS[kind].layout](config, processor_settings, byte_tokenizer())


@pytest.mark.parametrize("kind", PUBLISHED)
@pytest.mark.parametrize("size", [(1, 1), (3000, 1), (2, 2500), (1300, 811)])
def test_the_header_tells_the_tokens_that_the_processor_gives(kind, size):
    data = as_image(Pillow.new("RGB", size)).data
    cut = layout_of(kind).cut(pixels.size_of("it", data))
    inputs = layout_of(kind).inputs(pixels.decoded("it", data))
    assert list(map(_TOKENS_IN[kind], inputs)) == [cut.tile_length] * cut.tiles


@pytest.mark.parametrize("kind", PUBLISHED)
@settings(max_examples=60)
@given(st.integers(80, 8000), st.integers(80, 8000))
@example(8000, 80)
def test_the_tokens_of_a_picture_are_bounded(kind, width, height):
    cut = layout_of(kind).cut(Size(width, height))
    assert 0 < cut.tiles * cut.tile_length <= PUBLISHED[kind][2]


@pytest.mark.parametrize(
    ("size", "tiles"), [((100, 80), 1), ((767, 700), 1), ((800, 400), 3), ((4000, 3000), 5)]
)
def test_smolvlm_does_not_blow_a_picture_up(size, tiles):
    assert layout_of("idefics3").cut(Size(*size)).tiles == tiles


@pytest.mark.parametrize(
    ("picture", "colour"),
    [
        (Pillow.new("RGBA", (4, 4), (0, 0, 0, 0)), (255, 255, 255)),
        (Pillow.new("L", (4, 4), 90), (90, 90, 90)),
        (Pillow.new("RGB", (4, 4), "red").convert("P"), (255, 0, 0)),
        (Pillow.fromarray(np.full((4, 4), 90 * 257, np.uint16)), (90, 90, 90)),
    ],
)
def test_any_kind_of_pixel_becomes_rgb_on_white(picture, colour):
    assert pixels.decoded("it", as_image(picture).data).getpixel((1, 1)) == colour


def test_what_cannot_be_decoded_is_named():
    whole = as_image(Pillow.effect_noise((64, 64), 50)).data
    bitmap = io.BytesIO()
    Pillow.new("RGB", (4, 4)).save(bitmap, "BMP")
    for data in (b"", whole[:200], bitmap.getvalue()):
        with refused("cat.png is damaged, or is no PNG"):
            pixels.decoded("cat.png", data)
    with refused("has over 80,000,000 pixels"):
        pixels.size_of("cat.png", as_image(Pillow.new("1", (100_000, 1))).data)
