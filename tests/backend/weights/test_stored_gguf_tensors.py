"""A GGUF file's tensors have exactly the values that the gguf package finds in them."""

import gguf
import numpy as np
import pytest
import torch

from backend.refusal import CannotRunError
from backend.weights.formats.blocks import BLOCK_FORMATS
from backend.weights.formats.choice import NATIVE_FORMATS
from backend.weights.gguf.header import TensorPlace
from backend.weights.gguf.stored import open_tensor
from backend.weights.gguf.types import GGML_TYPES
from backend.weights.panels import whole_panels
from backend.weights.tensor_file import QuantisedTensor
from tests.support.blocks import random_gguf_bytes, random_rows

KINDS = gguf.GGMLQuantizationType
START = 6  # bytes before the tensor
SHAPE = (3, 5, 512)


def place_of(stored, name, shape, folder):
    path = folder / "model.gguf"
    path.write_bytes(bytes(START) + stored.tobytes())
    return TensorPlace(path, shape, KINDS[name], START)


def unpacked_by_package(stored, name):
    with np.errstate(all="ignore"):
        return torch.from_numpy(gguf.dequantize(stored, KINDS[name]).copy())


def random_blocks(name, count):
    """Any bytes at all, tiny and huge scales among them."""
    return np.random.default_rng(0).integers(
        256, size=(count, GGML_TYPES[KINDS[name]].block_bytes), dtype="u1"
    )


def test_the_sizes_of_the_types_are_those_of_the_package():
    for kind, ours in GGML_TYPES.items():
        assert ours == (KINDS(kind).name, *gguf.GGML_QUANT_SIZES[KINDS(kind)])


@pytest.mark.parametrize("name", [*NATIVE_FORMATS, "IQ3_S", "TQ2_0"])
def test_random_bytes_give_the_values_that_the_package_finds(name, tmp_path):
    blocks = random_blocks(name, 2000)
    is_sound = unpacked_by_package(blocks, name).isfinite().all(1).numpy()
    if name == "MXFP4":
        is_sound &= blocks[:, 0] < 253  # a larger scale is refused, whatever the codes
    stored = blocks[is_sound][:1500].reshape(500, -1)
    expected = unpacked_by_package(stored, name)

    tensor = open_tensor(place_of(stored, name, tuple(expected.shape), tmp_path))
    assert torch.equal(tensor[:], expected)
    assert isinstance(tensor, QuantisedTensor) == (name in NATIVE_FORMATS)


@pytest.mark.parametrize("name", [*BLOCK_FORMATS, "IQ3_S"])
def test_a_block_is_refused_exactly_if_its_weights_are_not_finite(name, tmp_path):
    blocks = random_blocks(name, 200)
    expected = unpacked_by_package(blocks, name)
    tensor = open_tensor(place_of(blocks, name, tuple(expected.shape), tmp_path))
    assert not expected.isfinite().all()
    for row, weights in enumerate(expected):
        if weights.isfinite().all():
            assert torch.equal(tensor[row : row + 1][0], weights)
        else:
            with pytest.raises(CannotRunError, match=r"model\.gguf .* infinite or not a number; download"):
                tensor[row : row + 1]


@pytest.mark.parametrize(
    ("name", "bad"), [("F32", np.nan), ("F16", np.inf), ("F16", -np.inf), ("MXFP4", 255)]
)
def test_other_numbers_that_are_not_finite_are_refused(name, bad, tmp_path):
    stored = random_gguf_bytes(name, SHAPE)
    stored[1, 2, 0] = bad
    with pytest.raises(CannotRunError, match="infinite or not a number"):
        open_tensor(place_of(stored, name, SHAPE, tmp_path))[1, :]


@pytest.mark.parametrize("name", ["F32", "F16", "BF16", "Q4_K", "MXFP4", "TQ2_0"])
def test_rows_are_found_by_expert_and_in_another_order(name, tmp_path):
    stored = random_gguf_bytes(name, SHAPE)
    expected = unpacked_by_package(stored, name)
    place = place_of(stored, name, SHAPE, tmp_path)
    order = torch.tensor([0, 3, 1, 4, 2])
    assert torch.equal(open_tensor(place)[:].float(), expected)
    assert torch.equal(open_tensor(place)[2, 1:4].float(), expected[2, 1:4])
    assert torch.equal(open_tensor(place, order)[1, 1:4].float(), expected[1, order[1:4]])


@pytest.mark.parametrize("name", ["F32", "BF16", "Q8_0"])
def test_a_vector_is_read_by_its_numbers(name, tmp_path):
    stored = random_gguf_bytes(name, (1, 64))
    expected = unpacked_by_package(stored, name)[0]
    place = place_of(stored, name, (64,), tmp_path)
    assert torch.equal(open_tensor(place)[3:40].float(), expected[3:40])
    assert torch.equal(open_tensor(place, torch.arange(64).flip(0))[:].float(), expected.flip(0))


def test_the_biases_of_experts_are_read_by_expert(tmp_path):
    stored = random_gguf_bytes("F32", (3, 7))
    assert np.array_equal(open_tensor(place_of(stored, "F32", (3, 7), tmp_path))[2, 1:5], stored[2, 1:5])


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        ({"start": START + 1}, "cut short; download it again"),
        ({"shape": (3, 5, 500)}, "not whole blocks of Q4_K; download it again"),
        ({"kind": 137}, r"cannot read \(type 137\); choose"),
        ({"kind": KINDS.I8, "shape": (2, 2)}, r"cannot read \(I8\); choose"),
    ],
)
def test_a_tensor_that_cannot_be_read_gets_a_sentence(changes, sentence, tmp_path):
    place = place_of(random_gguf_bytes("Q4_K", SHAPE), "Q4_K", SHAPE, tmp_path)
    with pytest.raises(CannotRunError, match=sentence):
        open_tensor(place._replace(**changes))[:]


@pytest.mark.parametrize("format", NATIVE_FORMATS.values(), ids=NATIVE_FORMATS)
def test_a_native_format_takes_about_the_bytes_of_its_file(format):
    rows = random_rows(format, 37, 1024)
    assert format.pack_panels(rows).nbytes == whole_panels(37) * format.panel_row_bytes(1024)
    assert format.panel_row_bytes(1024) <= 1.05 * format.row_bytes(1024)

    weights = format.decode(rows, 1024)  # which other tests rely on to be plausible
    assert 0.07 < weights.std() < 0.14
    assert abs(weights.mean()) < 0.005
