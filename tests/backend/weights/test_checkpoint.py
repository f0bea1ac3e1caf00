import os

import pytest
import torch
from safetensors.torch import save_file

from backend.architectures.tensors import (
    EXPERT,
    NO_TENSOR,
    Interleaving,
    Matrix,
    Part,
    Tap,
    TensorName,
    Vector,
    stored_shapes,
)
from backend.errors import CaesuraError
from backend.weights.checkpoint import open_safetensors
from backend.weights.panels import LANES

A = TensorName("a", "")
B = TensorName("b", "")
APART = TensorName(f"experts.{EXPERT}.weight", "")
EVERY_OTHER = Interleaving(1, 2)

# Each with how to take its rows from the tensors, by their names.
WEIGHTS = {
    "parts of two tensors": (
        Matrix((Part(A, 37), Part(B, 5)), 6),
        lambda t: torch.cat([t["a"], t["b"]]),
    ),
    "one tensor twice": (
        Matrix((Part(A, 21), Part(A, 21)), 6),
        lambda t: torch.cat([t["a"], t["a"]]),
    ),
    "runs": (
        Matrix((Part(A, 21, 2, Interleaving(3, 5)), Part(A, 14, 0, Interleaving(2, 5))), 6),
        lambda t: torch.cat([half.flatten(0, 1) for half in t["a"].view(7, 5, 6).split([2, 3], 1)[::-1]]),
    ),
    "runs in another order": (
        Matrix((Part(A, 42, 0, Interleaving(6, 6, (0, 2, 4, 1, 3, 5))),), 6),
        lambda t: t["a"].view(7, 3, 2, 6).transpose(1, 2).flatten(0, 2),
    ),
    "repeated rows": (
        Matrix((Part(A, 35, 0, Interleaving(5, 1, (0,) * 5)),), 6),
        lambda t: t["a"].repeat_interleave(5, 0),
    ),
    "experts apart": (
        Matrix((Part(APART, 19),), 6, experts=3),
        lambda t: torch.cat([t[f"experts.{expert}.weight"] for expert in range(3)]),
    ),
    "experts stacked": (
        Matrix((Part(A, 19), Part(A, 19, 19)), 6, experts=3),
        lambda t: t["a"].flatten(0, 1),
    ),
    "experts transposed and interleaved": (
        Matrix((Part(A, 19, 0, EVERY_OTHER, True), Part(A, 19, 1, EVERY_OTHER, True)), 6, experts=3),
        lambda t: torch.cat([t["a"][..., ::2], t["a"][..., 1::2]], 2).mT.flatten(0, 1),
    ),
    "biases of experts": (
        Vector((Part(A, 19, 0, EVERY_OTHER), Part(A, 19, 1, EVERY_OTHER)), experts=3),
        lambda t: torch.cat([t["a"][:, ::2], t["a"][:, 1::2]], 1).flatten(),
    ),
    "a vector stored as a row": (Vector((Part(A, 19, transposed=True),)), lambda t: t["a"][0]),
    "a tap": (
        Vector((Part(A, 20, tap=Tap(2, 4)), Part(A, 17, 20, tap=Tap(2, 4)))),
        lambda t: t["a"][:, 0, 2],
    ),
    "a vector with zeros": (
        Vector((Part(NO_TENSOR, 18), Part(A, 3))),
        lambda t: torch.cat([torch.zeros(18), t["a"]]),
    ),
    "a matrix with zeros": (
        Matrix((Part(A, 3), Part(NO_TENSOR, 18)), 6),
        lambda t: torch.cat([t["a"], torch.zeros(18, 6)]),
    ),
}


@pytest.mark.parametrize("elements", [1, 1 << 20])
@pytest.mark.parametrize(("weight", "rows_in"), WEIGHTS.values(), ids=WEIGHTS)
def test_slabs_add_up_to_the_weight(tmp_path, weight, rows_in, elements):
    torch.manual_seed(0)
    tensors = {name: torch.randn(shape) for name, shape in stored_shapes([weight]).items()}
    save_file(tensors, tmp_path / "model.safetensors")

    with open_safetensors([tmp_path / "model.safetensors"]) as checkpoint:
        slabs = list(checkpoint.slabs(weight, elements))

    assert torch.cat(slabs).equal(rows_in(tensors))


@pytest.mark.parametrize("experts", [None, 3])
def test_a_slab_is_read_only_when_it_is_wanted(tmp_path, experts):
    matrix = Matrix((Part(A, 32),), 6, experts)
    file = tmp_path / "model.safetensors"
    save_file({"a": torch.ones(stored_shapes([matrix])["a"])}, file)

    with open_safetensors([file]) as checkpoint:
        os.truncate(file, file.stat().st_size - 1)
        slabs = checkpoint.slabs(matrix, elements=1)
        for _ in range(matrix.rows // LANES - 1):
            assert next(slabs).equal(torch.ones(LANES, 6))
        with pytest.raises(CaesuraError, match="cut short"):
            next(slabs)
